// Command mesh times package mesh's calls on goroutine ranks, each beside what a program would do without it.
package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/bench/internal/ratio"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
)

func main() {
	for _, size := range []struct{ ranks, values int }{{2, 16}, {2, 100_000}, {32, 4096}, {1024, 16}} {
		ratio.Heading(fmt.Sprintf("%d ranks of %d values", size.ranks, size.values), "plain, ns")
		check(skein.RunLocal(context.Background(), size.ranks, func(c *skein.Comm) error {
			m := must(phase.New(c))
			timeCalls(m, size.values)
			return m.Close()
		}))
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// byAlltoallv is the obvious migration: a counting sort and an Alltoallv.
func byAlltoallv[T any](c *skein.Comm, items []T, owners []int) (got skein.Parts[T]) {
	parts, next := skein.Parts[T]{Values: make([]T, len(items)), Counts: make([]int, c.Size())}, make([]int, c.Size()+1)
	for _, owner := range owners {
		parts.Counts[owner]++
	}
	for rank, count := range parts.Counts {
		next[rank+1] = next[rank] + count
	}
	for i, owner := range owners {
		parts.Values[next[owner]] = items[i]
		next[owner]++
	}
	check(skein.Alltoallv(c, &got, parts))
	return got
}

// bySorting is the obvious partition: rank 0 gathers the points, sorts them along one axis and scatters the owners.
func bySorting(c *skein.Comm, xyz []float64) {
	var all skein.Parts[float64]
	check(skein.Gatherv(c, &all, xyz, 0))
	order := make([]int, len(all.Values)/3)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(all.Values[3*i], all.Values[3*j]) })
	owners := make([]int, len(order))
	for place, i := range order {
		owners[i] = place * c.Size() / len(order)
	}
	check(skein.Scatter(c, make([]int, len(xyz)/3), owners, 0))
}

// timeCalls times each call where a rank has count values, and needs as many of the next rank's, at random.
func timeCalls(m *phase.Messenger, count int) {
	c := m.Comm()
	random, repeats := rand.New(rand.NewPCG(1, uint64(c.Rank()))), max(1, 10_000/count/c.Size())
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	owned, needed, owners, xyz := make([]int, count), make([]int, count), make([]int, count), make([]float64, 3*count)
	for i := range count {
		owned[i], needed[i], owners[i] = c.Rank()*count+i, next*count+random.IntN(count), (c.Rank()+random.IntN(2))%c.Size()
	}
	for i := range xyz {
		xyz[i] = random.Float64()
	}
	var asked []int
	byGathering := func() { // Every rank learns every range, and tells the owners what it needs.
		ends, from := must(skein.AllgatherValue(c, (c.Rank()+1)*count)), make([]int, count)
		for i, index := range needed {
			from[i], _ = slices.BinarySearch(ends, index+1)
		}
		asked = byAlltoallv(c, needed, from).Values
		check(must(c.Dup()).Close())
	}
	versus := func(name string, calls int, ours, peer func()) {
		if times := ratio.CompareBetween(func() { check(c.Barrier()) }, 9, calls, ours, peer); c.Rank() == 0 {
			ratio.Row(name, times)
		}
	}
	versus("NewGhosts", repeats, func() { check(must(mesh.NewGhosts(m, owned, needed)).Close()) }, byGathering)
	versus("NewContiguousGhosts", repeats, func() { check(must(mesh.NewContiguousGhosts(m, count, needed)).Close()) }, byGathering)
	versus("Migrate", repeats, func() { must(mesh.Migrate(m, nil, owned, owners)) }, func() { byAlltoallv(c, owned, owners) })
	versus("Partition", repeats, func() { must(mesh.Partition(m, xyz, 3, nil)) }, func() { bySorting(c, xyz) })

	g, first := must(mesh.NewGhosts(m, owned, needed)), owned[0]
	fill, add := must(mesh.NewFill[float64](g, 1)), must(mesh.NewAdd[float64](g, 1))
	values, ghosts, packed := xyz[:count], xyz[count:2*count], xyz[2*count:]
	versus("fill", 5*repeats, func() { check(fill.Run(ghosts, values)) }, func() {
		for i, index := range asked {
			packed[i] = values[index-first]
		}
		must(skein.Sendrecv(c, ghosts, next, 0, packed, previous, 0))
	})
	versus("add", 5*repeats, func() { check(add.Run(values, ghosts)) }, func() {
		must(skein.Sendrecv(c, packed, previous, 0, ghosts, next, 0))
		for i, index := range asked {
			values[index-first] += packed[i]
		}
	})
	check(g.Close())
}
