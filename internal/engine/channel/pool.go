package channel

import (
	"math/bits"
	"sync"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/memory/libc"
)

// Pool lends memory for messages, to any number of goroutines.
type Pool struct {
	foreign bool

	mu        sync.Mutex
	idle      [4 * bits.UintSize]*Block // by size, four to each power of two
	idleBytes int
}

// Idle memory beyond this is given back. The ranks of a process share a pool on Go's heap.
const foreignIdleBytes, heapIdleBytes = 64 << 20, 256 << 20

// NewPool makes a pool on Go's heap, or a foreign one, which MPI needs: see package libc.
func NewPool(foreign bool) *Pool { return &Pool{foreign: foreign} }

// Block is memory from a Pool. One goroutine uses it at a time.
type Block struct {
	Bytes []byte // at least as many as were asked for

	pool        *Pool
	size, users int
	next        *Block
}

func roundUp(bytes int) (size, rounded int) {
	last := max(bytes, 512) - 1
	shift := bits.Len(uint(last)) - 3
	return 4*shift + last>>shift&3, (last>>shift + 1) << shift
}

// Take gives a block with one user. Like make, it panics if there is no memory.
func (p *Pool) Take(bytes int) *Block {
	size, bytes := roundUp(bytes)
	p.mu.Lock()
	b := p.idle[size]
	if b != nil {
		p.idle[size], p.idleBytes = b.next, p.idleBytes-bytes
	}
	p.mu.Unlock()
	if b == nil {
		b = &Block{Bytes: p.allocate(bytes), pool: p, size: size}
	}
	b.users, b.next = 1, nil
	return b
}

func (p *Pool) allocate(bytes int) []byte {
	if !p.foreign {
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
	p, limit := b.pool, heapIdleBytes
	if p.foreign {
		limit = foreignIdleBytes
	}
	p.mu.Lock()
	keep := p.idleBytes+len(b.Bytes) <= limit
	if keep {
		b.next, p.idle[b.size], p.idleBytes = p.idle[b.size], b, p.idleBytes+len(b.Bytes)
	}
	p.mu.Unlock()
	if !keep && p.foreign {
		libc.Free(b.Bytes)
	}
}
