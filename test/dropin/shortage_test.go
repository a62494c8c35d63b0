//go:build linux && slow

package dropin

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestARankWithLittleAddressSpaceLeftFinishes(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program, cases := compile(t, m, "little_room"), []string{"sums", "exchanges", "gaps"}
		if m.Vendor() != "Intel(R) MPI" { // It copies a message that comes before its receive, and so crashes with no preload too.
			cases = append(cases, "messages")
		}
		for settings, compressed := range map[string]string{
			mpiOrder: "allgather scatterv",
			anyOrder + " SKEIN_THREADS=4 " + noHistory: "allgather scatterv allreduce iallreduce",
			everythingLossy + " SKEIN_BOUND=abs:1e-3":  "allgather scatterv allreduce iallreduce",
		} {
			t.Run(settings, func(t *testing.T) {
				o := run(t, m, on(2, append(strings.Fields(settings), always)...), program, cases...)
				o.wantCases(t, cases)
				o.wantCompressed(t, strings.Fields(compressed)...)
			})
		}
	})
}

func TestThousandsOfPendingSumsTakeLittleMemory(t *testing.T) {
	const limitMiB = 16 // The sums' results take 125.
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always, noHistory), compile(t, m, "many_pending"), "i", "4000", "8192")
		if o.wantAllCompressed(t, []string{"iallreduce"}); o.sum(t) > limitMiB {
			t.Errorf("a rank grew by %d MiB, which is more than %d", o.sum(t), limitMiB)
		}
	})
}

// wantSomeLeft checks that the engine took some calls of a kind, and that MPI took the rest.
func (o *outcome) wantSomeLeft(t *testing.T, call string) {
	t.Helper()
	if o.wantCompressed(t, call); o.report.Calls[call].NotCompressed["other"].Calls == 0 {
		t.Errorf("no %s was left to MPI\n%s", call, o.report.Table())
	}
}

func TestMPITakesThePersistentSumsBeyondTheCapOnMemory(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Vendor() != "Intel(R) MPI" { // 2021.17's own persistent collectives are unsound.
			run(t, m, on(2, always, noHistory), compile(t, m, "many_pending"), "p", "200", "131072").wantSomeLeft(t, "iallreduce")
		}
	})
}

func TestMPITakesTheCallsForWhichNoTagIsLeft(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		audit := "LD_AUDIT=" + compile(t, m, "few_tags", "-shared", "-fPIC", "-Wl,--as-needed")
		job, pending := on(2, always, noHistory, minBytes, audit), compile(t, m, "many_pending")
		// There are tags for about 1,800 communicators or persistent calls. Non-blocking calls share those of their communicator.
		run(t, m, job, pending, "i", "3000", "512").wantAllCompressed(t, []string{"iallreduce"})
		if m.Vendor() != "Intel(R) MPI" {
			run(t, m, job, pending, "p", "2000", "512").wantSomeLeft(t, "iallreduce")
		}
		o := run(t, m, job, compile(t, m, "communicators"))
		o.wantSomeLeft(t, "allreduce")
		o.wantSomeLeft(t, "iallreduce")
	})
}
