//go:build !race

// The race detector makes allocations of its own.

package phase_test

import (
	"runtime"
	"testing"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/phase"
)

func sixPartners(c *skein.Comm, x *phase.Messenger) {
	Check(x.Begin())
	for step := 1; step <= 6; step++ {
		Check(phase.Append(x.To((c.Rank()+step*step)%c.Size()), step))
	}
	Check(x.Send())
	sum := 0
	for m, err := range x.Unread() {
		Check(err)
		sum += Must(phase.Read[int](m))
	}
	if sum != 21 {
		panic(sum)
	}
}

// allocated is the bytes and the objects that all ranks allocate in work.
func allocated(c *skein.Comm, work func()) (bytes, objects uint64) {
	var stats [2]runtime.MemStats
	for i := range stats {
		Check(c.Barrier())
		if c.Rank() == 0 {
			runtime.ReadMemStats(&stats[i])
		}
		Check(c.Barrier())
		if i == 0 {
			work()
		}
	}
	return stats[1].TotalAlloc - stats[0].TotalAlloc, stats[1].Mallocs - stats[0].Mallocs
}

func TestMemoryDoesNotGrowWithTheRanks(t *testing.T) {
	perRank := map[int]uint64{}
	for _, ranks := range []int{64, 4096} {
		Check(skein.RunLocal(t.Context(), ranks, func(c *skein.Comm) error {
			bytes, _ := allocated(c, func() { Check(with(sixPartners)(c)) })
			if c.Rank() == 0 {
				perRank[ranks] = bytes / uint64(ranks)
			}
			return nil
		}))
	}
	t.Logf("bytes per rank, by rank count: %v", perRank)
	// The allocator's size classes, and how many requests overlap, vary a little.
	if perRank[4096] > perRank[64]+perRank[64]/20 {
		t.Error("memory grows with the ranks")
	}
}

func TestSteadyPhasesDoNotAllocate(t *testing.T) {
	Everywhere(t, []int{2}, []Case{{Name: "six partners", Run: with(func(c *skein.Comm, x *phase.Messenger) {
		const rounds = 200
		loop := func() {
			for range rounds {
				sixPartners(c, x)
			}
		}
		loop()
		_, objects := allocated(c, loop)
		Assert(objects < rounds/2, "%d allocations in %d phases", objects, rounds)
	})}})
}
