package selector

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

func TestCallsThatTheDropInOffersToTheEngine(t *testing.T) {
	const (
		gathering  = "bcast allgather allgatherv "
		straight   = "alltoall alltoallv gather gatherv scatter scatterv alltoallw neighbor "
		transposes = "alltoall alltoallv alltoallw "
		sums       = "allreduce reduce reduce_scatter iallreduce ireduce ireduce_scatter "
	)
	for _, c := range []struct {
		settings string
		sockets  bool
		ranks    int
		want     string
	}{
		{"", false, 2, gathering + straight},
		{"", true, 2, transposes},
		{"", true, 3, gathering + transposes},
		{"SKEIN_MODE=always", true, 2, gathering + straight},
		{"SKEIN_SUM_ORDER=any", true, 2, sums + transposes},
		{"ADACOMP_MODE=1", true, 2, sums + transposes},
		{"SKEIN_BOUND_REDUCE=abs:1 SKEIN_BOUND_IGATHER=abs:1 SKEIN_BOUND_NEIGHBOR=abs:1", true, 2, transposes + "reduce igather neighbor ineighbor"},
	} {
		env := map[string]string{}
		for setting := range strings.FieldsSeq(c.settings) {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
		settings, err := config.LoadDropIn(func(name string) string { return env[name] }, false)
		if err != nil {
			t.Fatal(err)
		}
		s := New(&settings)
		s.SetGuess(Guess{Link: 2 * slowLink}, 1)
		s.SetSocketsCompress(c.sockets)
		var got []string
		for call := range config.Send {
			for blocking, name := range map[bool]string{true: call.String(), false: "i" + call.Blocking().String()} {
				if why, left := s.LeftToMPI(call, blocking, c.ranks); !left && call.HasForm(blocking) {
					got = append(got, name)
				} else if left && why != map[bool]report.Reason{true: report.SumOrder, false: report.Sockets}[call.IsSum()] {
					t.Errorf("%q: %v is left to MPI as %v", c.settings, call, why)
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(strings.FieldsSeq(c.want))) {
			t.Errorf("%q on %d ranks, sockets %v: the engine is offered %v, not %s", c.settings, c.ranks, c.sockets, got, c.want)
		}
		s.SetGuess(Guess{Link: slowLink / 2}, 1)
		if _, left := s.LeftToMPI(config.Alltoallw, true, c.ranks); left != (c.sockets && settings.Mode == config.Auto) {
			t.Errorf("%q, sockets %v: that a quick link leaves a transpose to MPI is %v", c.settings, c.sockets, left)
		}
	}
}

func TestSocketsServeAnExactBcastOnlyBetweenTwoRanks(t *testing.T) {
	s := onLink(0.1, config.Auto)
	s.SetSocketsCompress(true)
	for _, c := range []struct {
		ranks int
		bound codec.Bound
		left  bool
	}{{2, codec.Bound{}, true}, {3, codec.Bound{}, false}, {2, lossy, false}} {
		route := newPlayer(s, topology.Even(c.ranks, 1)).route(t, Request{Call: config.Bcast, Bytes: 4 << 20, Bound: c.bound})
		if route.Compress == c.left || c.left && (route.Why != report.Sockets || route.Skip == 0) {
			t.Errorf("on %d ranks within %v the route is %+v", c.ranks, c.bound, route)
		}
	}
}

func TestSocketsServeOnlyTheShortPartsOfATranspose(t *testing.T) {
	s := onLink(0.1, config.Auto)
	s.SetSocketsCompress(true)
	if exact, bounded := s.Threshold(config.Alltoallw, codec.Bound{}), s.Threshold(config.Alltoallw, lossy); exact != cutPart || bounded >= cutPart {
		t.Errorf("the thresholds of a pair are %d when exact, and %d within a bound", exact, bounded)
	}
	for part, left := range map[int]bool{cutPart / 2: true, cutPart: false} {
		route := newPlayer(s, topology.Even(4, 1)).route(t, Request{Call: config.Alltoall, Bytes: 4 * part})
		if (route.Why == report.Sockets) != left {
			t.Errorf("with parts of %d bytes the route is %+v", part, route)
		}
	}
}

func TestNoLinkKeepsAnExactSumFromTheEngine(t *testing.T) {
	s := onLink(400, config.Auto)
	if exact, bounded := s.Threshold(config.Allreduce, codec.Bound{}), s.Threshold(config.Allreduce, lossy); exact != 8<<10 || bounded != math.MaxInt {
		t.Errorf("the thresholds are %d when exact, and %d within a bound", exact, bounded)
	}
}
