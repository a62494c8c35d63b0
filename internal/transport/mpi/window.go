//go:build cgo && linux

package mpi

import (
	"runtime"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// countLimit is the most elements that we give to a call whose count is an int.
const countLimit = 1 << 30

// A rank that got no window gives refused in the place of its lead.
const refused = -1

type window struct {
	*family
	handle uintptr
	leads  []int // by rank, the bytes of the window that lie before the buffer
	pinner runtime.Pinner

	mu       sync.Mutex
	accesses runtime.Pinner // of the buffers used since the last fence
}

// windows keeps open windows reachable, and so pinned, if their owner drops them.
var windows sync.Map

func (c *comm) OpenWindow(buf []byte) (transport.Window, error) {
	if c.crowded() && c.Spins() {
		return nil, transport.ErrNoWindow // messages are quicker than a fence that spins
	}
	if c.RefusesThreadedWindows() && c.Concurrent() {
		return nil, transport.ErrNoWindow
	}
	w := &window{family: c.family, leads: make([]int, c.Size())}
	pin(&w.pinner, buf)
	windows.Store(w, nil)
	var err error
	lead := addressOf(buf) % libmpi.WindowAlignment
	if len(buf) == 0 {
		buf, lead = nil, 0
	}
	own := []int{int(lead)}
	w.handle, err = c.New(libmpi.WinCreate, addressOf(buf)-lead, lead+uintptr(len(buf)), 1, c.Handle(abi.InfoNull), c.handle)
	if err != nil {
		own[0] = refused
		w.release()
	}
	if err := c.allgather(memory.Bytes(w.leads), memory.Bytes(own)); err != nil {
		return nil, err
	}
	if slices.Contains(w.leads, refused) {
		// Freeing is collective, so a window that only some ranks got must stay.
		return nil, transport.ErrNoWindow
	}
	return w, c.Call(libmpi.WinSetErrhandler, w.handle, c.ErrorsReturn())
}

func (w *window) Get(dst []byte, rank, offset int) error {
	return w.access(libmpi.Get, dst, rank, offset)
}
func (w *window) Put(src []byte, rank, offset int) error {
	return w.access(libmpi.Put, src, rank, offset)
}

func (w *window) access(f libmpi.Function, buf []byte, rank, offset int) error {
	w.mu.Lock()
	pin(&w.accesses, buf)
	w.mu.Unlock()
	w.count(buf)
	for done := 0; done < len(buf); done += countLimit {
		if err := w.Access(f, w.handle, buf[done:min(done+countLimit, len(buf))], rank, w.leads[rank]+offset+done); err != nil {
			return err
		}
	}
	return nil
}

func (w *window) Fence() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.accesses.Unpin()
	return w.Port.Fence(w.handle)
}

func (w *window) Close() error {
	if _, open := windows.Load(w); !open {
		return nil
	}
	defer w.release()
	return w.Free(libmpi.WinFree, w.handle)
}

func (w *window) release() {
	w.accesses.Unpin()
	w.pinner.Unpin()
	windows.Delete(w)
}
