//go:build linux

package dropin

import (
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// wantLeft checks that the engine took none of these kinds of call, and that some were left to MPI for the reason.
func (o *outcome) wantLeft(t *testing.T, reason string, calls ...string) {
	t.Helper()
	for _, call := range calls {
		if c := o.report.Calls[call]; c.Compressed.Calls > 0 || c.NotCompressed[reason].Calls == 0 {
			t.Errorf("%s was not left to MPI as %s\n%s", call, reason, o.report.Table())
		}
	}
}

func TestSumsHaveMPIsBitsUnlessAnyOrderIsAllowed(t *testing.T) {
	sums := slices.Concat(blocking[:3], nonBlocking[:3])
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "same_as_mpi")
		for _, ranks := range []int{2, 3} {
			o := run(t, m, testenv.Job{Ranks: ranks, Env: []string{always}}, program)
			if o.wantLeft(t, "sum_order", sums...); o.sum(t) != 0 {
				t.Errorf("on %d ranks %d sums differ from MPI's", ranks, o.sum(t))
			}
		}
		// This shows that the program notices the engine's sums, which always round to nearest.
		o := run(t, m, on(2, always, anyOrder), program)
		if o.wantCompressed(t, sums...); o.sum(t) == 0 {
			t.Error("the engine's sums cannot be told from MPI's")
		}
	})
}

func TestABoundAllowsAnyOrderInItsOwnCallAlone(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always, mpiOrder, minBytes, "SKEIN_BOUND_REDUCE=abs:1e-3"), compile(t, m, "loss"), "bip")
		o.wantAllCompressed(t, []string{"reduce"})
		o.wantLeft(t, "sum_order", "allreduce", "reduce_scatter", "iallreduce", "ireduce", "ireduce_scatter")
		o.wantLeft(t, "sockets", nonBlocking[3:]...)
	})
}

func TestExactNonBlockingCallsAlongEdgesGoToMPI(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		run(t, m, on(2, always, minBytes), compile(t, m, "edges"), "1", "30", "i").wantLeft(t, "sockets", alongEdges...)
	})
}
