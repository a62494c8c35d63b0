//go:build linux

package dropin

import (
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestLossIsAskedForByName(t *testing.T) {
	const bound = "SKEIN_BOUND=abs:1e-3 "
	everything := slices.Concat(blocking, nonBlocking)
	without := func(calls []string, names ...string) []string {
		return slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return slices.Contains(names, call) })
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "loss")
		for _, c := range []struct {
			settings string
			lossy    []string
		}{
			{bound, without(blocking, "bcast")},
			{bound + allLossy, blocking},
			{bound + "SKEIN_LOSSY_CALLS=allreduce,alltoall", []string{"allreduce", "alltoall", "alltoallv"}},
			{bound + "SKEIN_LOSSY_CALLS=iallreduce", []string{"iallreduce"}},
			{bound + "SKEIN_LOSSY_CALLS=reduce,ibcast,igather", []string{"reduce", "ibcast", "igather", "igatherv"}},
			{bound + everythingLossy, everything},
			{everythingLossy, nil},
			{"SKEIN_BOUND_IALLTOALL=pointwise:1e-3 SKEIN_BOUND_SCATTERV=rel:1e-4", []string{"ialltoall", "scatterv"}},
			// The program holds each call to its own bound, so the tighter one must win here.
			{
				bound + everythingLossy + " SKEIN_BOUND_IREDUCE=exact SKEIN_BOUND_GATHER=exact SKEIN_BOUND_IALLREDUCE=abs:1e-5",
				without(everything, "ireduce", "gather"),
			},
		} {
			t.Run(c.settings, func(t *testing.T) {
				o := run(t, m, on(2, append(strings.Fields(c.settings), always, minBytes)...), program, "bip")
				for _, call := range everything {
					if slices.Contains(blocking, call) || slices.Contains(c.lossy, call) || slices.Contains(nonBlocking[:3], call) {
						o.wantAllCompressed(t, []string{call})
					} else {
						o.wantLeft(t, "sockets", call)
					}
				}
				got, want := slices.Sorted(strings.FieldsSeq(o.Stdout)), slices.Sorted(slices.Values(c.lossy))
				if !slices.Equal(got, want) {
					t.Errorf("the lossy calls are %v, not %v", got, want)
				}
			})
		}
		t.Run("AdaComp's rules", func(t *testing.T) {
			if o := run(t, m, on(2, "ADACOMP_MODE=2"), program, "ip"); o.Stdout != "" {
				t.Errorf("these calls are lossy: %s", o.Stdout)
			}
		})
	})
}
