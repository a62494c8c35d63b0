//go:build linux && slow

package dropin

import (
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestRankWithoutTheLibraryEndsTheJobWithAMessage(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "guest", "-rdynamic")
		for _, firstCall := range []string{"sum", "dup", "iallreduce", "ibarrier"} {
			r := guest(t, m, program, "unset LD_PRELOAD", firstCall, "HASTY=1")
			if wantOnce(t, r.Stderr, "probably not preloaded"); r.Status == 0 {
				t.Errorf("with %s first, the job succeeded", firstCall)
			}
		}
	})
}

func TestRankThatWaitsForOneThatWentRoundSaysSo(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		r := m.Run(t, bounded(preload(t)), compile(t, m, "mixed_bindings", "-rdynamic"))
		wantOnce(t, r.Stdout, "skein: warning: rank 0 has waited over 60 s")
	})
}
