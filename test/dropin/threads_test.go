//go:build linux

package dropin

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// Pieces that use history stay on the rank's own thread, so it is off.
func TestWorkerThreads(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		job := on(2, always, everythingLossy, minBytes, "SKEIN_BOUND=abs:1e-4", "SKEIN_THREADS=3", "SKEIN_HISTORY=0")
		run(t, m, job, compile(t, m, "progress"), "single", filepath.Join(t.TempDir(), "file"), "long_calls").wantCompressed(t, "iallreduce", "ibcast")
		run(t, m, job, compile(t, m, "process"), "traps", "flush_to_zero", "forks", "threads").wantCompressed(t, "allreduce")
	})
}

// The report makes the shim look at every send's datatype.
func TestHandlesMayBeFreedWhileAnotherThreadProgresses(t *testing.T) {
	cases := []string{"datatype", "communicator"}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		run(t, m, on(2, always), compile(t, m, "freed_in_flight"), cases...).wantCases(t, cases)
	})
}

func TestDescriptionsOfFreedDatatypesDoNotPileUp(t *testing.T) {
	const limitMiB = 30 // Keeping them all would take 57.
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always), compile(t, m, "reused_handles"))
		o.wantCompressed(t, "bcast")
		var growth int
		if _, err := fmt.Sscan(o.Stdout, &growth); err != nil || growth > limitMiB {
			t.Errorf("want at most %d MiB of growth:\n%s", limitMiB, o.Output())
		}
	})
}
