//go:build linux

package dropin

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestWarningsAboutBounds(t *testing.T) {
	const warning, rel = "skein: warning: ", "SKEIN_BOUND=rel:1e-4"
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "spectrum")
		t.Run("of losses on other ranks", func(t *testing.T) {
			for how, ranks := range map[string]int{"reduce": 2, "send": 2, "elsewhere": 3} {
				o := runUncounted(t, m, on(ranks, always, everythingLossy, rel), program, how)
				wantOnce(t, o.Stderr, warning)
				wantOnce(t, o.Stderr, "pointwise")
				// Word of a loss travels in the engine's frames, and otherwise at the end of the job.
				if early := strings.Index(o.Stderr, warning) < strings.Index(o.Stderr, "all sent"); early != (how == "reduce") {
					t.Errorf("%s:\n%s", how, o.Stderr)
				}
			}
		})
		t.Run("are counted", func(t *testing.T) {
			for bound, lost := range map[string]bool{rel: true, "SKEIN_BOUND=pointwise:1e-4": false} {
				o := run(t, m, on(2, always, bound), program, "reduce")
				o.wantCompressed(t, "reduce")
				l := o.report.Losses
				if l.NonZero < 600_000 || l.NonZero > 700_000 || (2*l.BecameZero > l.NonZero) != lost || strings.Contains(o.Stderr, warning) != lost {
					t.Errorf("%s: %+v\n%s", bound, l, o.Stderr)
				}
			}
		})
		t.Run("that reach no call", func(t *testing.T) {
			o := runUncounted(t, m, on(2, always, rel, "SKEIN_BOUND_SEND=pointwise:1e-6", "SKEIN_BOUND_GATHER=abs:1"), program, "send")
			wantOnce(t, o.Stderr, warning)
			wantOnce(t, o.Stderr, warning+"SKEIN_BOUND and SKEIN_BOUND_GATHER reached no call")
		})
	})
}
