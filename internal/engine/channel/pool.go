package channel

import (
	"math/bits"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/memory/libc"
)

// Pool lends memory for messages, to any number of goroutines.
type Pool struct {
	offHeap   bool
	idle      [4 * bits.UintSize]memory.FreeList[Block] // by size class, of which each power of two has four
	idleBytes atomic.Int64
}

// A pool frees idle memory beyond these limits. The ranks of a process share a pool on Go's heap.
const offHeapIdleBytes, heapIdleBytes = 64 << 20, 256 << 20

// NewPool makes a pool on Go's heap, or one off it. MPI needs the latter: see package libc.
func NewPool(offHeap bool) *Pool { return &Pool{offHeap: offHeap} }

// Block is memory from a Pool. One goroutine uses it at a time.
type Block struct {
	Bytes []byte // at least as many as were asked for

	pool         *Pool
	class, users int
}

// sizeClass gives the smallest class whose blocks hold this many bytes, and the length of those blocks.
func sizeClass(bytes int) (class, length int) {
	last := max(bytes, 512) - 1
	shift := bits.Len(uint(last)) - 3
	return 4*shift + last>>shift&3, (last>>shift + 1) << shift
}

// Take gives a block with one user. Like make, it panics if there is no memory.
func (p *Pool) Take(bytes int) *Block {
	class, length := sizeClass(bytes)
	b := p.idle[class].Take(func() *Block { return &Block{pool: p, class: class} })
	if b.users = 1; b.Bytes == nil {
		b.Bytes = p.allocate(length)
	} else {
		p.idleBytes.Add(-int64(length))
	}
	return b
}

func (p *Pool) allocate(bytes int) []byte {
	if !p.offHeap {
		return memory.Bytes(make([]uint64, bytes/8))
	}
	b := libc.Alloc(bytes)
	if b == nil {
		panic("skein: there is no memory for a message")
	}
	return b
}

func (b *Block) retain() *Block {
	if b != nil {
		b.users++
	}
	return b
}

// Release ends one use of a block, which may be nil.
func (b *Block) Release() {
	if b == nil {
		return
	}
	if b.users--; b.users > 0 {
		return
	}
	p, length, limit := b.pool, int64(len(b.Bytes)), int64(heapIdleBytes)
	if p.offHeap {
		limit = offHeapIdleBytes
	}
	if p.idleBytes.Add(length) <= limit {
		p.idle[b.class].Put(b)
		return
	}
	if p.idleBytes.Add(-length); p.offHeap {
		libc.Free(b.Bytes)
	}
}
