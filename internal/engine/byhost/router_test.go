package byhost

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// passesProbes reports whether a way of summing gives every probe's sum.
func passesProbes(ranks int, sum func(terms []float32) float32) bool {
	var terms [][]float32
	var sums []float32
	for rank := range ranks {
		i := 0
		for term, want := range probes(ranks, rank) {
			if rank == 0 {
				terms, sums = append(terms, nil), append(sums, float32(want))
			}
			terms[i] = append(terms[i], float32(term))
			i++
		}
	}
	return slices.EqualFunc(terms, sums, func(terms []float32, want float32) bool { return sum(terms) == want })
}

// node is a tree of sums, whose name does not depend on the order of any two operands.
type node struct {
	name string
	sum  func(terms []float32) float32
}

func join(a, b node) node {
	return node{"(" + min(a.name, b.name) + max(a.name, b.name) + ")", func(terms []float32) float32 { return a.sum(terms) + b.sum(terms) }}
}

func TestProbesPassOnlyRecursiveDoubling(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for ranks := 3; ranks <= 20; ranks++ {
		var leaves []node
		for rank := range ranks {
			leaves = append(leaves, node{string(rune('a' + rank)), func(terms []float32) float32 { return terms[rank] }})
		}
		right := doubling(leaves, join)
		if !passesProbes(ranks, right.sum) {
			t.Fatalf("recursive doubling fails on %d ranks", ranks)
		}
		for i := range 100 {
			nodes := slices.Clone(leaves)
			if i%2 == 0 { // the right shape, with two ranks swapped
				a, b := random.IntN(ranks), random.IntN(ranks)
				nodes[a], nodes[b] = nodes[b], nodes[a]
				nodes = []node{doubling(nodes, join)}
			}
			for len(nodes) > 1 { // the right order of ranks, in any shape
				at := random.IntN(len(nodes) - 1)
				nodes = slices.Replace(nodes, at, at+2, join(nodes[at], nodes[at+1]))
			}
			if passesProbes(ranks, nodes[0].sum) != (nodes[0].name == right.name) {
				t.Fatalf("the probes cannot tell %s from %s", nodes[0].name, right.name)
			}
		}
	}
}

// lonePeers stands for ranks that all find the same.
type lonePeers struct{ hasMemory, adds bool }

func (lonePeers) Sum([]int64) error                            { return nil }
func (p lonePeers) Reserve(int) bool                           { return p.hasMemory }
func (p lonePeers) Adds(Class, float64, float64) (bool, error) { return p.adds, nil }

func TestTrialsFindTheQuickerRoute(t *testing.T) {
	const calls = 20000
	for _, c := range []struct {
		name        string
		peers       lonePeers
		planTime    func(call int) time.Duration // the usual route takes 100
		least, most int
	}{
		{"quicker", lonePeers{true, true}, func(int) time.Duration { return 50 }, calls - shortCalls - calls/200, calls},
		{"slower", lonePeers{true, true}, func(int) time.Duration { return 200 }, 5, calls / 200},
		{"quicker later", lonePeers{true, true}, func(call int) time.Duration { return time.Duration(200 - 150*min(call/1000, 1)) }, calls - 2500, calls},
		{"no memory", lonePeers{false, true}, nil, 0, 0},
		{"another order", lonePeers{true, false}, nil, 0, 0},
	} {
		settings := config.Default()
		router := NewRouter(&settings, nil, topology.Even(2, 4), 0, c.peers)
		route := router.Route(Class{Pattern: Allreduce, Ordered: true, Size: 8, Width: 8, Unit: 8}, FirstCalls(&settings))
		planned, timed, left := 0, 0, route.Calls // The shim counts down its own copy.
		for call := range calls {
			if left == 0 {
				if err := router.Renew(route); err != nil {
					t.Fatal(err)
				}
				left = route.Calls
			}
			if left, route.Elapsed = left-1, 800; route.Planned {
				planned, route.Elapsed = planned+1, 8*c.planTime(call)
			}
			if route.Timed {
				timed++
			}
		}
		if planned < c.least || planned > c.most || timed > calls/100 {
			t.Errorf("%s: of %d calls, %d ran the plan and %d were timed", c.name, calls, planned, timed)
		}
	}
}
