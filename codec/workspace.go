package codec

import (
	"runtime"
	"sync"

	"github.com/skein-hpc/skein/codec/internal/plane"
	"github.com/skein-hpc/skein/codec/internal/wire"
	"github.com/skein-hpc/skein/internal/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// workspace is the scratch memory of one call. It grows to what a segment needs.
type workspace struct {
	plane.Coder
	planes [2]plane.Plane // a float32 uses the first, a float64 both
	nested [maxDepth]struct {
		mask   []uint64
		values []uint64
	}
	rounded  []uint64
	lastSeen []uint32 // by hash, for finding repeats
	sources  []byte   // of repeats
	segment  []byte
	r        wire.Reader
}

// idle holds the workspaces not in use. A sync.Pool would lose them at every
// second garbage collection, and calls would allocate again.
var idle struct {
	sync.Mutex
	stack []*workspace
}

var maxIdle = 2*runtime.NumCPU() + 2

func acquire() *workspace {
	idle.Lock()
	defer idle.Unlock()
	last := len(idle.stack) - 1
	if last < 0 {
		return new(workspace)
	}
	w := idle.stack[last]
	idle.stack = idle.stack[:last]
	return w
}

func (w *workspace) release() {
	w.r, w.Ahead = wire.Reader{}, nil // lets go of the caller's memory
	idle.Lock()
	defer idle.Unlock()
	if len(idle.stack) < maxIdle {
		idle.stack = append(idle.stack, w)
	}
}

// mask is room for the flags of a node of n values at a depth.
func (w *workspace) mask(depth, n int) kernel.Mask {
	return wire.Resize(&w.nested[depth].mask, kernel.MaskLen(n))
}

// words is room in a buffer for n values and the slack that the kernels need.
func words[W kernel.Word](buffer *[]uint64, n int) []W {
	size := (n+kernel.Slack)*memory.SizeOf[W]()/8 + 1
	return kernel.As[W](wire.Resize(buffer, size))[:n]
}

func wide[W kernel.Word]() bool { return memory.SizeOf[W]() == 8 }
