package report

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

const gigabyte = 1e9

// tenSeconds has 8 ranks on 4 hosts, whose links take a second for a gigabyte.
func tenSeconds() *Job {
	s := config.Default()
	return &Job{Settings: &s, Ranks: 8, Hosts: 4, Link: 1 / gigabyte, Elapsed: 10 * time.Second}
}

func TestAdviceFollowsFromTheFigures(t *testing.T) {
	tally := Tally{Calls: 8, Bytes: gigabyte}
	passed := func(why Reason, crossing int64) (c CallTotals) {
		c.Passed[why], c.Traffic = tally, Unchanged(crossing, 0)
		return c
	}
	compressed := func(sent int64, bound float64) CallTotals {
		return CallTotals{Compressed: Compressed{tally, gigabyte, sent, bound}, Traffic: Traffic{gigabyte, sent, 0}}
	}
	for _, c := range []struct {
		calls CallTotals
		inMPI time.Duration
		want  []string
	}{
		{compressed(gigabyte/4, 0), 5 * time.Second, nil},
		{compressed(0.9*gigabyte, 1e-6), 5 * time.Second, nil},
		{compressed(0.8*gigabyte, 0), 5 * time.Second, []string{"ratio of 1.25; skein tune"}},
		{compressed(0.8*gigabyte, 0), time.Second / 10, []string{"Only 1% of the run"}},
		{passed(OneHost, gigabyte/10), 5 * time.Second, []string{"Most bytes stay on one host"}},
		{passed(TooSmall, 0), 0, []string{"Only 0%", "Most bytes stay", "100% of the bytes are in calls too small"}},
	} {
		totals := Totals{InMPI: 8 * c.inMPI}
		totals.Calls[config.Alltoall] = c.calls
		got := New(tenSeconds(), &totals).Advice
		right := len(got) == len(c.want)
		for i := 0; right && i < len(got); i++ {
			right = strings.Contains(got[i], c.want[i])
		}
		if !right {
			t.Errorf("the advice is %q, want %q", got, c.want)
		}
	}
}

func TestTimeSavedGoesByTheBusiestLink(t *testing.T) {
	for call, want := range map[config.Call]float64{config.Alltoall: 2.5, config.Ibcast: 3.5, config.Gather: 11.5} {
		totals := Totals{InMPI: 8 * 5 * time.Second, Delay: 8 * time.Second, Detour: 8 * time.Second / 2}
		totals.Calls[call].Traffic = Traffic{Plain: 13 * gigabyte, Sent: gigabyte}
		if got := New(tenSeconds(), &totals).Time.Saved; math.Abs(got-want) > 1e-9 {
			t.Errorf("%v saved %v s, want %v", call, got, want)
		}
	}
}

func TestMessagesThatTravelDuringComputationSaveLess(t *testing.T) {
	for inMPI, want := range map[time.Duration]float64{0: 1, time.Second: 1.5, 2 * time.Second: 2, 5 * time.Second: 2} {
		totals := Totals{InMPI: 8 * inMPI}
		totals.Calls[config.Send].Traffic = Traffic{Plain: 16 * gigabyte, Sent: 8 * gigabyte}
		if got := New(tenSeconds(), &totals).Time.Saved; math.Abs(got-want) > 1e-9 {
			t.Errorf("with %v in MPI, %v s were saved, want %v", inMPI, got, want)
		}
	}
}
