//go:build linux && slow

package dropin

import (
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// Those of these programs that need several hosts, or mode auto, run in test/netlab too.
// Those that measure memory do without history, which has a limit of its own.

func TestCallsWaitForNoMoreThanMPIs(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "waits")
		if m.Vendor() == "Intel(R) MPI" { // Its own tiny calls wait for every rank.
			run(t, m, on(2, always, minBytes), program, "pending_idup").wantCases(t, []string{"pending_idup"})
			return
		}
		o := run(t, m, on(2, always, minBytes), program, "tiny_calls", "pending_idup")
		o.wantCases(t, []string{"tiny_calls", "pending_idup"})
		// The other calls may pass through while a communicator is new.
		o.wantCompressed(t, "allreduce", "reduce", "reduce_scatter", "bcast", "allgather", "alltoall", "gather", "scatter")

		o = run(t, m, on(3, always, minBytes), program, "tiny_part")
		o.wantCases(t, []string{"tiny_part"})
		o.wantCompressed(t, "gatherv")
	})
}

func TestSlowReceiverHoldsItsSendersBack(t *testing.T) {
	const limitMiB = 48 // of the 100 that each call sends
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.MPICH {
			return // Open MPI sends fragments eagerly only over a network.
		}
		program := compile(t, m, "slow_receiver")
		for forms, calls := range map[string][]string{
			"b":  {"reduce", "bcast", "gather", "gatherv", "scatter", "scatterv"},
			"ip": {"ireduce", "ibcast", "igather", "igatherv", "iscatter", "iscatterv"},
		} {
			o := run(t, m, on(2, always, noHistory, everythingLossy, "SKEIN_BOUND="+finest, "UCX_RNDV_THRESH=512k"), program, forms)
			o.wantAllCompressed(t, calls)
			if growth := o.sum(t); growth > limitMiB {
				t.Errorf("in %v a rank grew by %d MiB, which is more than %d", calls, growth, limitMiB)
			}
		}
	})
}

func TestTypeOfManyPartsIsReadOnce(t *testing.T) {
	const slack = 2000 // a tenth of the parts of a type
	counter := "LD_AUDIT=" + cc(t, "inspections.so", "-shared", "-fPIC", "testdata/inspections.c")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "many_parts")
		questions := func(rounds string) int {
			o := run(t, m, on(2, always, everythingLossy, "SKEIN_BOUND=abs:1e-3", counter), program, rounds)
			o.wantAllCompressed(t, slices.Concat(blocking[3:], nonBlocking[3:])) // all but the sums
			return o.sum(t)
		}
		if once, twice := questions("1"), questions("2"); once == 0 || twice > once+slack {
			t.Errorf("MPI was asked %d questions about the types for one round of calls, and %d for two", once, twice)
		}
	})
}

func TestLongDerivedTypeIsNotCopiedWhole(t *testing.T) {
	const limitMiB = 32 // of the 64 that it sends
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		bound := map[testenv.Family]string{testenv.OpenMPI: "exact", testenv.MPICH: "abs:1e-3"}[m.Family]
		o := run(t, m, on(2, always, noHistory, allLossy, "SKEIN_BOUND="+bound), compile(t, m, "long_type"))
		o.wantAllCompressed(t, []string{"bcast"})
		if growth := o.sum(t); growth > limitMiB {
			t.Errorf("a rank grew by %d MiB, which is more than %d", growth, limitMiB)
		}
	})
}

func TestThousandsOfLiveCommunicators(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always, everythingLossy, "SKEIN_BOUND=abs:1e-3"), compile(t, m, "communicators"))
		o.wantAllCompressed(t, []string{"allreduce", "iallreduce"})
	})
}
