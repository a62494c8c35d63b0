package local

import (
	"runtime"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/memory"
)

// chunkBytes is the least that one end of a transfer copies at a time.
const chunkBytes = 16 << 10

// transfer is the copy of a matched message, straight between the two buffers.
// Whichever ends are waiting share the work, so neither depends on the other
// calling in, and two cores halve the time.
type transfer struct {
	dst, src []byte
	chunk    int
	taken    atomic.Int64 // bytes that some end has undertaken to copy
	copied   atomic.Int64
	ends     atomic.Int32
	pool     *memory.FreeList[transfer]
}

// startTransfer returns a transfer of src to dst, which have the same length.
func (m *mailbox) startTransfer(dst, src []byte) *transfer {
	t := m.idleTransfers.Take(func() *transfer { return new(transfer) })
	*t = transfer{dst: dst, src: src, chunk: min(max(len(src)/4, chunkBytes), 16*chunkBytes), pool: &m.idleTransfers}
	t.ends.Store(2)
	return t
}

// work copies chunks until none is left, and returns once the whole message is
// copied.
func (t *transfer) work() {
	for {
		end := int(t.taken.Add(int64(t.chunk)))
		if end-t.chunk >= len(t.src) {
			break
		}
		t.copied.Add(int64(copy(t.dst[end-t.chunk:min(end, len(t.dst))], t.src[end-t.chunk:])))
	}
	for spins := 1; int(t.copied.Load()) < len(t.src); spins++ {
		if spins%spinsPerYield == 0 {
			runtime.Gosched()
		}
	}
}

// release is called once by each end. The second call recycles the transfer.
func (t *transfer) release() {
	if t.ends.Add(-1) > 0 {
		return
	}
	t.dst, t.src = nil, nil
	t.pool.Put(t)
}
