//go:build !race

// The race detector makes allocations of its own.

package conformance

import (
	"runtime"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func steadyLoopsDoNotAllocate(c *skein.Comm) {
	before, after := ring(c)
	small, large, other := make([]float64, 2), make([]float64, 40_000), make([]float64, 40_000)
	matrices, parts, exchange := make([]matrix, 4), new(skein.Parts[float64]), must(skein.NewExchange[float64](c))
	recvs, sends := []skein.Transfer[float64]{{Rank: before, Tag: 0, Buf: other}}, []skein.Transfer[float64]{{Rank: after, Tag: 0, Buf: large}}
	round := func() {
		check(skein.WaitAll(must(skein.Irecv(c, other, before, 0)), must(skein.Isend(c, large, after, 0))))
		must(skein.Sendrecv(c, small[:1], before, 0, small[1:], after, 0))
		check(c.Barrier())
		check(skein.Allreduce(c, small, small, skein.Sum))
		check(skein.Allreduce(c, other, large, skein.Sum, within))
		check(skein.Reduce(c, other, large, skein.Max, 0))
		check(skein.Bcast(c, large, 0))
		check(skein.Alltoall(c, other, large))
		check(skein.Allgatherv(c, parts, small))
		check(skein.AllreduceFunc(c, matrices, matrices, multiply))
		must(skein.ExscanValue(c, 1, skein.Sum))
		check(skein.WaitAll(must(c.Ibarrier()), must(skein.Iallreduce(c, small, small, skein.Sum))))
		check(exchange.Start(recvs, sends))
		check(exchange.Finish())
	}
	// Pools, and the runtime's own, grow now and then as timing varies, while a call that allocates does so in every window.
	const rounds = 100
	var counts []uint64
	for range 5 {
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		for range rounds {
			round()
		}
		runtime.ReadMemStats(&end)
		counts = append(counts, end.Mallocs-start.Mallocs)
	}
	assert(slices.Min(counts) < rounds/2, "%v allocations in windows of %d rounds", counts, rounds)
}

func TestSteadyLoopsDoNotAllocate(t *testing.T) {
	ranktest.Everywhere(t, []int{2}, suite{{"every call", steadyLoopsDoNotAllocate}}.cases())
}
