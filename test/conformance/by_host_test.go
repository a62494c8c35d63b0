package conformance

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/internal/transport/local"
)

// byHost runs the suites of moves and reductions, and compares the bits of sums with those of the usual route.
func byHost(c *skein.Comm) error {
	dealt := must(c.Split(0, c.Rank()%3))
	for _, one := range slices.Concat(moveSuite, reductionSuite) {
		one.body(c)
		one.body(dealt)
	}
	for _, n := range []int{1, 3, 100} {
		terms := fill(n, func(i int) float64 { return math.Tan(float64(100*c.Rank() + i)) })
		planned, usual := make([]float64, n), make([]float64, n)
		check(skein.Allreduce(dealt, planned, terms, skein.Sum))
		check(skein.WaitAll(must(skein.Iallreduce(dealt, usual, terms, skein.Sum))))
		same(planned, usual)
		check(c.Barrier())
	}
	part := func(from, to int) []int32 { return stamped(8*from+to, (from+2*to)%4) }
	var got skein.Parts[int32]
	check(skein.Alltoallv(c, &got, joined(c.Size(), func(to int) []int32 { return part(c.Rank(), to) })))
	same(got.Values, joined(c.Size(), func(from int) []int32 { return part(from, c.Rank()) }).Values)
	own := func(rank int) []int32 { return part(rank, 0) }
	all := joined(c.Size(), own)
	check(skein.Gatherv(c, &got, own(c.Rank()), 1))
	if c.Rank() == 1 {
		same(got.Values, all.Values)
	}
	same(must(skein.Scatterv(c, nil, all, 2)), own(c.Rank()))
	return dealt.Close()
}

// byHostSettings has plans make every call that they can, and write a report.
func byHostSettings(path string) [][2]string {
	return [][2]string{{"SKEIN_MODE", "always"}, {"SKEIN_MIN_BYTES", "64MiB"}, {"SKEIN_REPORT", path}}
}

func wantCallsByHost(t *testing.T, path string) {
	t.Helper()
	var d report.Document
	check(json.Unmarshal(must(os.ReadFile(path)), &d))
	for _, call := range []string{"allreduce", "reduce", "bcast", "allgather", "allgatherv", "alltoall", "alltoallv", "gather", "gatherv", "scatter", "scatterv"} {
		if d.Calls[call].NotCompressed[report.ByHost.String()].Calls == 0 {
			t.Errorf("no %s was made by host\n%s", call, d.Table())
		}
	}
}

func TestCallsByHost(t *testing.T) {
	if ranktest.IsRank(t) {
		check(skein.Run(t.Context(), byHost))
		return
	}
	path := filepath.Join(t.TempDir(), "report.json")
	for _, layout := range [][2]int{{8, 3}, {7, 2}} {
		t.Run(fmt.Sprint("goroutines", layout), func(t *testing.T) {
			for _, setting := range byHostSettings(path) {
				t.Setenv(setting[0], setting[1])
			}
			check(skein.RunLocal(local.WithNetwork(t.Context(), local.Network{RanksPerHost: layout[1]}), layout[0], byHost, skein.WithCheck(false)))
			wantCallsByHost(t, path)
		})
	}
	testenv.EachMPI(t, func(mt *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI {
			return // The others spin, and so crawl with more ranks than cores.
		}
		job := testenv.Job{Ranks: 3, PerHost: 2}
		for _, setting := range byHostSettings(path) {
			job.Env = append(job.Env, setting[0]+"="+setting[1])
		}
		check(os.RemoveAll(path))
		ranktest.Launch(mt, t, m, job).OK(mt)
		wantCallsByHost(mt, path)
	})
}
