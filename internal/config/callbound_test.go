package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
)

func TestReleasedSettingsLeaveOtherCallsExact(t *testing.T) {
	// Written out, so that the test does not follow a change to the calls or their order.
	released := strings.Fields("allreduce reduce reduce_scatter bcast allgather allgatherv alltoall alltoallv gather gatherv scatter scatterv")
	lists := []string{"", strings.Join(released, ","), "none;all"}
	for _, name := range append([]string{"all", "reduce_scatter_block"}, released...) {
		lists = append(lists, name, "MPI_"+strings.ToUpper(name), strings.ReplaceAll(name, "_", "-"))
	}
	for _, mode := range []string{"", "auto", "always"} {
		for _, list := range lists {
			s := mustLoad(t, "SKEIN_MODE="+mode, "SKEIN_BOUND=abs:1", "SKEIN_LOSSY_CALLS="+list)
			var lossy []string
			for c := range NumCalls {
				if s.BoundFor(c) != (codec.Bound{}) {
					lossy = append(lossy, c.String())
				}
			}
			if len(lossy) == 0 || slices.ContainsFunc(lossy, func(name string) bool { return !slices.Contains(released, name) }) {
				t.Errorf("in mode %q, the calls %q make %v lossy", mode, list, lossy)
			}
		}
	}
}

func TestACallsBoundAppliesToItAlone(t *testing.T) {
	for named := range NumCalls {
		name := "SKEIN_BOUND_" + strings.ToUpper(named.String())
		alone := mustLoad(t, name+"=abs:1", "SKEIN_LOSSY_CALLS=none")
		spared := mustLoad(t, name+"=exact", "SKEIN_LOSSY_CALLS=everything", "SKEIN_BOUND=abs:1")
		for c := range NumCalls {
			want := [2]codec.Bound{{}, codec.Abs(1)}
			if c == named {
				want = [2]codec.Bound{codec.Abs(1), {}}
			}
			if got := [2]codec.Bound{alone.BoundFor(c), spared.BoundFor(c)}; got != want {
				t.Errorf("with %s, the bounds of %v are %v, want %v", name, c, got, want)
			}
		}
	}
}

func TestCallBoundsInAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "f", "skein_bound_ibcast = Abs:2\nSKEIN_BOUND_SEND=abs:3\n")
	s := mustLoad(t, "SKEIN_CONFIG=f", "SKEIN_BOUND_SEND=exact")
	if s.BoundFor(Ibcast) != codec.Abs(2) || s.BoundFor(Send) != (codec.Bound{}) {
		t.Errorf("got %+v", s)
	}
	if got := fmt.Sprint(s.Shared()[len(mustLoad(t).Shared()):]); got != "[{SKEIN_BOUND_IBCAST abs:2 line 1 of f} {SKEIN_BOUND_SEND exact the environment}]" {
		t.Errorf("the shared settings end in %s", got)
	}
}

func TestNoticeShowsCallBounds(t *testing.T) {
	const on = "lossy compression is on: "
	for env, want := range map[string]string{
		"SKEIN_BOUND_SEND=exact":                "",
		"SKEIN_BOUND_SEND=abs:1 SKEIN_MODE=off": "",
		"SKEIN_BOUND_SEND=abs:1":                on + "SKEIN_BOUND_SEND is abs:1 (from the environment)",

		"SKEIN_BOUND=abs:1 SKEIN_LOSSY_CALLS=bcast SKEIN_BOUND_BCAST=exact": "",
		"SKEIN_BOUND=abs:1 SKEIN_LOSSY_CALLS=all SKEIN_BOUND_BCAST=exact": on +
			"bound abs:1 (from the environment) for calls: all; SKEIN_BOUND_BCAST is exact (from the environment)",
	} {
		if got := mustLoad(t, strings.Fields(env)...).Notice(); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", env, got, want)
		}
	}
}

func TestAMisspeltCallInTheEnvironmentIsAnError(t *testing.T) {
	for _, call := range []string{"ALREDUCE", "allreduce", "ALL", ""} {
		t.Run(call, func(t *testing.T) {
			t.Setenv("SKEIN_BOUND_"+call, "exact")
			want := fmt.Sprintf("SKEIN_BOUND_%s (from the environment): %q is not one of ALLREDUCE, ", call, call)
			if _, err := LoadDropIn(os.Getenv, false); !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}
