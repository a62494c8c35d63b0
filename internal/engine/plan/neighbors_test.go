package plan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/transport/topology"
)

const nobody = -2

// arrival is one source of a rank.
type arrival struct {
	rank, bytes int
	origin      uint64
}

type graph struct {
	destinations, sent [][]int
	arrivals           [][]arrival
}

func newGraph(ranks int) *graph {
	return &graph{make([][]int, ranks), make([][]int, ranks), make([][]arrival, ranks)}
}

func (g *graph) send(from, to, bytes int) {
	g.destinations[from], g.sent[from] = append(g.destinations[from], to), append(g.sent[from], bytes)
}

// prove leaves empty the parts that have no peer, as a front door does.
func (g *graph) prove(common Spec, m Matching) error {
	specs := slices.Repeat([]Spec{common}, len(g.sent))
	p := proof{origins: make([][]uint64, len(specs))}
	for rank := range specs {
		s := &specs[rank]
		var sources []int
		for _, a := range g.arrivals[rank] {
			sources, s.Out, p.origins[rank] = append(sources, a.rank), append(s.Out, a.bytes), append(p.origins[rank], a.origin)
		}
		s.Pattern, s.Rank, s.In = Neighbors, rank, g.sent[rank]
		s.Links = Links(rank, len(specs), g.destinations[rank], sources, m)
	}
	return p.prove(specs)
}

func randomGraph(rng *rand.Rand, ranks int, m Matching) *graph {
	g, most := newGraph(ranks), 1<<rng.IntN(22)
	for range rng.IntN(12 * ranks) {
		from, to, bytes := rng.IntN(ranks), rng.IntN(ranks), rng.IntN(most)>>(6*rng.IntN(3))
		if rng.IntN(8) == 0 {
			g.send(from, nobody, 0)
			g.arrivals[to] = append(g.arrivals[to], arrival{rank: nobody})
			continue
		}
		g.arrivals[to] = append(g.arrivals[to], arrival{from, bytes, key(from, len(g.sent[from]))})
		g.send(from, to, bytes)
	}
	for _, list := range g.arrivals {
		if m == Reversed {
			slices.Reverse(list)
		}
		for i := 1; i < len(list) && m == Opposite; i += 2 {
			list[i-1], list[i] = list[i], list[i-1]
		}
	}
	return g
}

func TestPlansAmongRandomNeighborsAreSound(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for trial := range 600 {
		labels, hosts := make([]int, 2+rng.IntN(1<<rng.IntN(5))), 1+rng.IntN(8)
		for rank := range labels {
			labels[rank] = rng.IntN(hosts)
		}
		s := Spec{Hosts: topology.New(labels).Compressing(), MinBytes: rng.IntN(9000), Direct: rng.IntN(4) == 0}
		m := Matching(trial % 3)
		if err := randomGraph(rng, len(labels), m).prove(s, m); err != nil {
			t.Fatalf("trial %d: %v", trial, err)
		}
	}
}

// torus sends along each axis down and then up, and what goes one way comes from the other.
func torus(extents []int, ranks, bytes int) *graph {
	g := newGraph(ranks)
	for rank := range ranks {
		stride := 1
		for _, extent := range extents {
			for _, step := range []int{extent - 1, 1} {
				at := rank / stride % extent
				peer := rank + ((at+step)%extent-at)*stride
				g.arrivals[rank] = append(g.arrivals[rank], arrival{peer, bytes, key(peer, len(g.sent[rank])^1)})
				g.send(rank, peer, bytes)
			}
			stride *= extent
		}
	}
	return g
}

func TestPlansOnToriAreSound(t *testing.T) {
	for _, extents := range [][]int{{2}, {1, 1, 2}, {2, 2, 2}, {3, 1, 2}, {16, 16, 16}} {
		ranks := 1
		for _, extent := range extents {
			ranks *= extent
		}
		if err := torus(extents, ranks, 300_000).prove(Spec{Hosts: topology.Even(ranks, 1)}, Opposite); err != nil {
			t.Errorf("on %v: %v", extents, err)
		}
	}
	err := torus([]int{2}, 2, 1000).prove(Spec{Hosts: topology.Even(2, 1)}, InOrder)
	if err == nil || !strings.Contains(err.Error(), "the wrong terms") {
		t.Errorf("of edges that are matched wrongly, the checker says: %v", err)
	}
}
