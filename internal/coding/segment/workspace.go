package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/kernel/sliced"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// Coder holds scratch memory, which grows to what a segment needs. The zero value is ready to use.
type Coder struct {
	level  Level
	coder  plane.Coder
	slicer sliced.Coder
	planes [2]plane.Plane // a float32 uses one, a float64 both
	nested [maxDepth]struct {
		mask   []uint64
		values []uint64
	}
	rounded  []uint64 // one segment's values, rounded or decoded, before they are coded or added
	lastSeen []uint32 // by hash: where a value last occurred, for finding repeats
	sources  []byte   // the coded sources of repeats
	segment  []byte
	r        wire.Reader
}

// mask returns scratch memory for the flags of a node of n values at depth.
func (c *Coder) mask(depth, n int) kernel.Mask {
	return wire.Resize(&c.nested[depth].mask, kernel.MaskLen(n))
}

// words resizes buffer to hold n values and the slack that the kernels need,
// and returns the n values.
func words[W kernel.Word](buffer *[]uint64, n int) []W {
	size := (n+kernel.Slack)*memory.SizeOf[W]()/8 + 1
	return kernel.As[W](wire.Resize(buffer, size))[:n]
}

func wide[W kernel.Word]() bool { return memory.SizeOf[W]() == 8 }
