//go:build cgo && linux

package mpi

import (
	"os"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/memory/libc"
	"github.com/skein-hpc/skein/internal/transport"
)

// askForACache is the user's doing on rank 1 alone, on a host that has a device.
func askForACache() {
	registeringDevices = []string{os.DevNull}
	if os.Getenv("OMPI_COMM_WORLD_RANK")+os.Getenv("PMI_RANK") == "1" {
		ok(os.Setenv("UCX_RCACHE_ENABLE", "y")) // which UCX refuses if its events are off
	}
}

func theUsersSettingHolds(c transport.Comm) {
	s, is := c.(*staged)
	expect(is, "rank %d got a %T, though a rank asked for a cache", c.Rank(), c)
	caches := s.direct.CachesRegistrations()
	expect(caches == (c.Rank() == 1), "rank %d has a cache: %v", c.Rank(), caches)
}

func oneHostNeedsADevice(c transport.Comm) {
	registeringDevices = nil
	direct := c.(*staged).direct
	expect(must(protect(direct)) == transport.Comm(direct), "ranks that cannot register memory copy their buffers")
}

func onlyGosMemoryIsCopied(transport.Comm) {
	heap, foreign := make([]byte, 1<<20), libc.Alloc(1<<20)
	defer libc.Free(foreign)
	for _, buf := range [][]byte{heap, heap[len(heap)-1:], foreign, foreign[1:], nil} {
		p := must(filledBounce(buf))
		expect(p.copies() == memory.Overlap(buf, heap), "copying %d bytes at %p: %v", len(buf), buf, p.copies())
		p.free()
	}
}
