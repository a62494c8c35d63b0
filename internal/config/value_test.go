package config

import (
	"strconv"
	"strings"
	"testing"
)

func TestParseBytes(t *testing.T) {
	for text, want := range map[string]int{
		"0": 0, "65536": 65536, "065536": 65536, " 64KiB ": 65536, "64 kib": 65536, "64k": 65536, "64KB": 64000,
		"1e6": 1e6, "1D6": 1e6, "1.5MiB": 3 << 19, "1.1MB": 11e5, "1GiB": 1 << 30, "512B": 512,
	} {
		if got, err := ParseBytes(text); got != want || err != nil {
			t.Errorf("ParseBytes(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "KiB", "-1", "1.5", "65,536", "65.536", "64 bits", "1e30", "1e999", "nan", "inf"} {
		if got, err := ParseBytes(text); err == nil || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("ParseBytes(%q) = %d, %v; want an error that quotes it", text, got, err)
		}
	}
}

func TestCallNames(t *testing.T) {
	for text, want := range map[string]CallSet{
		"ALL":                      allCalls,
		"ibcast,all,send":          allCalls | 1<<Ibcast | 1<<Send,
		"everything":               everyCall,
		"MPI_Ialltoall":            1<<Ialltoall | 1<<Ialltoallv,
		"alltoall":                 1<<Alltoall | 1<<Alltoallv,
		"alltoallw neighbor":       1<<Alltoallw | 1<<Neighbor,
		"ireduce_scatter_block":    1 << IreduceScatter,
		"gather":                   1<<Gather | 1<<Gatherv,
		"gatherv":                  1 << Gatherv,
		"reduce":                   1 << Reduce,
		"MPI_Bcast reduce-scatter": 1<<Bcast | 1<<ReduceScatter,
		"reduce_scatter_block,":    1 << ReduceScatter,
	} {
		if got, err := parseCalls(text); got != want || err != nil {
			t.Errorf("parseCalls(%q) = %v, %v; want %v", text, got, err, want)
		}
		if again, err := parseCalls(want.String()); again != want || err != nil {
			t.Errorf("%v reads back as %v, %v", want, again, err)
		}
	}
}

func TestNonBlockingCallsMirrorTheBlocking(t *testing.T) {
	var sums, byPair CallSet
	for c := range NumCalls {
		name, nonBlocking := strings.CutPrefix(c.String(), "i")
		if c.NonBlocking() != nonBlocking || c.Blocking().String() != name {
			t.Errorf("%v: NonBlocking is %v, and Blocking is %v", c, c.NonBlocking(), c.Blocking())
		}
		if c.IsSum() {
			sums |= 1 << c
		}
		if c.SizedByPair() {
			byPair |= 1 << c
		}
	}
	if got := sums.String(); got != "allreduce,reduce,reduce_scatter,iallreduce,ireduce,ireduce_scatter" {
		t.Errorf("the sums are %s", got)
	}
	if got := byPair.String(); got != "alltoallv,gatherv,scatterv,ialltoallv,igatherv,iscatterv,alltoallw,neighbor,send" {
		t.Errorf("the calls sized by pair are %s", got)
	}
}

func TestObservedHostSize(t *testing.T) {
	for _, c := range []struct{ named, ranks, hosts, want int }{{0, 8, 1, 1}, {0, 8, 2, 0}, {4, 8, 1, 4}, {2, 8, 2, 2}, {8, 8, 1, 4}, {64, 5, 1, 3}, {64, 1, 1, 1}} {
		s := Settings{Mode: Observe, RanksPerHost: c.named}
		if got := s.ObservedHostSize(c.ranks, c.hosts); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
