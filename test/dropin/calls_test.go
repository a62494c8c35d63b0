//go:build linux

package dropin

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestRandomCallsMatchPlainMPI(t *testing.T) {
	jobs := []struct {
		ranks, steps int
		bound, level string
		openMPIOnly  bool // MPICH spins, and so crawls with more ranks than cores
	}{
		{2, 800, "exact", "fast", false},
		{2, 500, "abs:1e-4", "dense", false},
		{2, 500, "pointwise:1e-3", "fast", false},
		{2, 300, "abs:1e-3", "fastest", false},
		{3, 150, "rel:1e-4", "fastest", false},
		{3, 300, "exact", "dense", true},
		{4, 300, "pointwise:1e-4", "dense", true},
		{7, 200, "abs:1e-3", "fast", true},
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "differential")
		for seed, j := range jobs {
			if j.openMPIOnly && m.Family != testenv.OpenMPI {
				continue
			}
			t.Run(fmt.Sprintf("%d ranks, %s, %s", j.ranks, j.bound, j.level), func(t *testing.T) {
				job := on(j.ranks, always, allLossy, minBytes, "SKEIN_BOUND="+j.bound, "SKEIN_LEVEL="+j.level)
				o := run(t, m, job, program, strconv.Itoa(seed), strconv.Itoa(j.steps))
				o.wantCompressed(t, blocking...)
				o.wantChanged(t, j.bound)
			})
		}
	})
}

func TestPitfalls(t *testing.T) {
	everywhere := []string{
		"in_place", "lopsided", "bcast_types", "bcast_struct", "intercommunicator", "invalid_arguments", "mostly_zeros", "special_terms", "mixed_types",
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "pitfalls")
		most := map[testenv.Family]int{testenv.OpenMPI: 64, testenv.MPICH: 4}[m.Family]
		for _, j := range []struct {
			ranks int
			bound string
			cases []string
		}{
			{3, "exact", everywhere},
			{3, "abs:1e-4", everywhere},
			{5, "exact", []string{"cancellation"}},
			{5, "abs:1e-4", []string{"cancellation"}},
			{most, "abs:1e-4", []string{"doubling_ranks"}},
			{2, "abs:1e-4", []string{"last_communicator", "in_place"}},
		} {
			t.Run(fmt.Sprintf("%d ranks, %s", j.ranks, j.bound), func(t *testing.T) {
				o := run(t, m, on(j.ranks, always, everythingLossy, minBytes, "SKEIN_BOUND="+j.bound), program, j.cases...)
				o.wantCases(t, j.cases)
				o.wantCompressed(t, "allreduce")
				if len(j.cases) == len(everywhere) {
					o.wantCompressed(t, "reduce", "bcast", "alltoallv", "gatherv", "scatterv", "alltoallw")
				}
			})
		}
	})
}

func TestSpawnedProcessesAreLeftAlone(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI || !m.System() {
			return // The others cannot spawn over shared memory and the loopback interface.
		}
		o := run(t, m, on(2, always), compile(t, m, "spawn"))
		if got := o.report.Calls["allreduce"]; got.Calls != 2 || got.Compressed.Calls != 0 {
			t.Errorf("a sum that reaches outside the world:\n%s", o.report.Table())
		}
	})
}
