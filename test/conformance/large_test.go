//go:build !race && linux

// The race detector would need several times the memory, and makes allocations of its own.

package conformance

import (
	"runtime"
	"runtime/debug"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func beyondTwoGiB(c *skein.Comm) {
	const n, stride = (1<<31 + 8) / 8, 1 << 16 // the last value is marked too
	mark := func(buf []uint64, with uint64) {
		for i := 0; i < n; i += stride {
			buf[i] = with + uint64(i)
		}
	}
	expect := func(buf []uint64, with uint64) {
		for i := 0; i < n; i += stride {
			equal(buf[i], with+uint64(i))
		}
	}
	// Pages that are only read take no memory, while make might clear them all.
	pages := must(unix.Mmap(-1, 0, 8*n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	defer debug.FreeOSMemory() // The MPI jobs that follow need the memory.
	defer func() { check(unix.Munmap(pages)) }()
	src := memory.View[uint64](pages)
	mark(src, uint64(c.Rank()+1))
	_ = unix.Madvise(pages, unix.MADV_POPULATE_READ) // The advice only spares a fault for each page.
	if c.Rank() == 0 {
		check(skein.Send(c, src, 1, 0))
		return
	}
	dst := make([]uint64, n)
	_ = unix.Madvise(memory.Bytes(dst), unix.MADV_HUGEPAGE)
	dst, status, err := skein.RecvAppend(c, dst[:0], skein.AnySource, skein.AnyTag)
	check(err)
	equal(status.Count, n)
	expect(dst, 1)
	equal(must(skein.Sendrecv(c, dst, 1, 1, src, 1, 1)).Count, n)
	expect(dst, 2)
}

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
	// Pools, and the runtime's own, grow now and then as timing varies.
	const rounds = 100
	var start, end runtime.MemStats
	for i := range 2 * rounds {
		if i == rounds {
			runtime.ReadMemStats(&start)
		}
		round()
	}
	runtime.ReadMemStats(&end)
	assert(end.Mallocs-start.Mallocs < rounds/2, "%d allocations in %d rounds", end.Mallocs-start.Mallocs, rounds)
}

func TestLimits(t *testing.T) {
	ranktest.Everywhere(t, []int{2}, suite{{"no allocation", steadyLoopsDoNotAllocate}, {"beyond 2 GiB", beyondTwoGiB}}.cases())
}
