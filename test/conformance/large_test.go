//go:build slow && !race && linux

// The race detector would need several times the memory.

package conformance

import (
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

func TestMessagesBeyondTwoGiB(t *testing.T) {
	ranktest.Everywhere(t, []int{2}, suite{{"send and sendrecv", beyondTwoGiB}}.cases())
}
