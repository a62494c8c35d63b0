package skein

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Window is a buffer on each rank that the other ranks read and write without
// its owner's taking part.
//
// [Window.Fence] divides time into epochs. A Get or Put takes effect at some
// moment of its epoch, and owns its slice until the epoch ends. Within one epoch,
// a value that anyone writes, its owner included, must not be read or written by
// anyone else. One goroutine uses a Window at a time.
type Window[T any] struct {
	own     transport.Comm // keeps the window's traffic apart from the caller's
	comm    *Comm
	window  transport.Window
	pending bool // there has been a Get or Put since the last Fence
	lengths []int
}

// NewWindow opens buf, whose length may differ between the ranks, to one-sided
// access, and starts the first epoch. It is collective. Where MPI refuses a
// window, Skein does the same with messages, at each Fence.
func NewWindow[T any](c *Comm, buf []T) (*Window[T], error) {
	var k call
	k.init(c, windowCall, elementOf[T](), 0, nil)
	w := &Window[T]{comm: c, lengths: make([]int, k.comm.size)}
	err := k.run(func() (err error) {
		if err := c.allgatherCounts(w.lengths, len(buf)); err != nil {
			return err
		}
		if w.own, err = c.private.Split(0, c.rank); err != nil {
			return err
		}
		if w.window, err = openWindow(w.own, memory.Bytes(buf)); err != nil {
			return cmp.Or(err, w.own.Close())
		}
		return w.window.Fence()
	})
	if err != nil {
		return nil, err
	}
	c.job.life.AddWindow(w)
	return w, nil
}

func openWindow(t transport.Comm, buf []byte) (transport.Window, error) {
	if opener, ok := t.(transport.WindowOpener); ok {
		if w, err := opener.OpenWindow(buf); !errors.Is(err, transport.ErrNoWindow) {
			return w, err
		}
	}
	return plain.NewMessageWindow(t, buf), nil
}

// Get fills dst from a rank's buffer, starting offset values into it. It is not collective.
func (w *Window[T]) Get(dst []T, rank, offset int) error {
	if err := w.check(len(dst), rank, offset); err != nil || rank == NoRank {
		return failed("Get", err)
	}
	w.pending = true
	return failed("Get", w.window.Get(memory.Bytes(dst), rank, offset*memory.SizeOf[T]()))
}

// Put writes src into a rank's buffer, starting offset values into it. It is not collective.
func (w *Window[T]) Put(src []T, rank, offset int) error {
	if err := w.check(len(src), rank, offset); err != nil || rank == NoRank {
		return failed("Put", err)
	}
	w.pending = true
	return failed("Put", w.window.Put(memory.Bytes(src), rank, offset*memory.SizeOf[T]()))
}

var errClosedWindow = fmt.Errorf("the window cannot be used: %w", ErrClosed)

func (w *Window[T]) check(n, rank, offset int) error {
	switch {
	case w.window == nil:
		return errClosedWindow
	case rank == NoRank:
		return nil
	case rank < 0 || rank >= len(w.lengths):
		return checkRank("rank", rank, len(w.lengths))
	case offset < 0 || offset > w.lengths[rank]-n:
		return fmt.Errorf("%d values at offset %d do not fit in rank %d's buffer of %d", n, offset, rank, w.lengths[rank])
	}
	return nil
}

// Fence completes the epoch's Gets and Puts, and starts the next. It is collective.
func (w *Window[T]) Fence() error {
	if w.window == nil {
		return failed("Fence", errClosedWindow)
	}
	w.pending = false
	return failed("Fence", w.window.Fence())
}

// Close gives the buffer back, and fails unless a Fence has followed this rank's
// last Get or Put. It is collective, but safe to defer: it waits for the other
// ranks for at most a second. It does nothing to a nil Window or a closed one.
func (w *Window[T]) Close() error {
	switch {
	case w == nil || w.window == nil:
		return nil
	case w.pending:
		return failed("Close", errors.New("the window has a Get or Put that no Fence has completed"))
	}
	window := w.window
	w.window = nil
	w.comm.job.life.RemoveWindow(w)
	return failed("Close", w.comm.job.life.Free(w.comm.life.Concurrent(), func() error { return cmp.Or(window.Close(), w.own.Close()) }))
}
