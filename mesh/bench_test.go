package mesh_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
)

// ratio is the least time of a call over that of its alternative, between barriers.
func ratio(c *skein.Comm, repeats int, call, alternative func()) float64 {
	least := []time.Duration{time.Hour, time.Hour}
	for range 3 {
		for i, f := range []func(){call, alternative} {
			Check(c.Barrier())
			start := time.Now()
			for range repeats {
				f()
			}
			Check(c.Barrier())
			least[i] = min(least[i], time.Since(start))
		}
	}
	return least[0].Seconds() / least[1].Seconds()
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
	Check(skein.Alltoallv(c, &got, parts))
	return got
}

// bySorting is the obvious partition: rank 0 gathers the points, sorts them along one axis and scatters the owners.
func bySorting(c *skein.Comm, xyz []float64) {
	var all skein.Parts[float64]
	Check(skein.Gatherv(c, &all, xyz, 0))
	order := make([]int, len(all.Values)/3)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(all.Values[3*i], all.Values[3*j]) })
	owners := make([]int, len(order))
	for place, i := range order {
		owners[i] = place * c.Size() / len(order)
	}
	Check(skein.Scatter(c, make([]int, len(xyz)/3), owners, 0))
}

// ratios times each call where a rank has count values, and needs as many of the next rank's, at random.
func ratios(m *phase.Messenger, count int) map[string]float64 {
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
		ends, from := Must(skein.AllgatherValue(c, (c.Rank()+1)*count)), make([]int, count)
		for i, index := range needed {
			from[i], _ = slices.BinarySearch(ends, index+1)
		}
		asked = byAlltoallv(c, needed, from).Values
		Check(Must(c.Dup()).Close())
	}
	r := map[string]float64{}
	r["NewGhosts"] = ratio(c, repeats, func() { Check(Must(mesh.NewGhosts(m, owned, needed)).Close()) }, byGathering)
	r["NewContiguousGhosts"] = ratio(c, repeats, func() { Check(Must(mesh.NewContiguousGhosts(m, count, needed)).Close()) }, byGathering)
	r["Migrate"] = ratio(c, repeats, func() { Must(mesh.Migrate(m, nil, owned, owners)) }, func() { byAlltoallv(c, owned, owners) })
	r["Partition"] = ratio(c, repeats, func() { Must(mesh.Partition(m, xyz, 3, nil)) }, func() { bySorting(c, xyz) })

	g, first := Must(mesh.NewGhosts(m, owned, needed)), owned[0]
	fill, add := Must(mesh.NewFill[float64](g, 1)), Must(mesh.NewAdd[float64](g, 1))
	values, ghosts, packed := xyz[:count], xyz[count:2*count], xyz[2*count:]
	r["fill"] = ratio(c, 5*repeats, func() { Check(fill.Run(ghosts, values)) }, func() {
		for i, index := range asked {
			packed[i] = values[index-first]
		}
		Must(skein.Sendrecv(c, ghosts, next, 0, packed, previous, 0))
	})
	r["add"] = ratio(c, 5*repeats, func() { Check(add.Run(values, ghosts)) }, func() {
		Must(skein.Sendrecv(c, packed, previous, 0, ghosts, next, 0))
		for i, index := range asked {
			values[index-first] += packed[i]
		}
	})
	Check(g.Close())
	return r
}

// BenchmarkRatios gives each call's time over that of the obvious alternative, on goroutine ranks.
func BenchmarkRatios(b *testing.B) {
	for _, size := range [][2]int{{2, 16}, {2, 100_000}, {32, 4096}, {1024, 16}} {
		b.Run(fmt.Sprintf("ranks=%d/values=%d", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				Check(skein.RunLocal(b.Context(), size[0], withMessenger(func(m *phase.Messenger) {
					for name, r := range ratios(m, size[1]) {
						if m.Comm().Rank() == 0 {
							b.ReportMetric(r, name)
						}
					}
				}), skein.WithCheck(false)))
			}
		})
	}
}
