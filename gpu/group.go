package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/memory"
)

// Group joins one device on each rank of a communicator, through NCCL. After a
// failure of NCCL, or once the communicator's context has ended, its transfers
// are abandoned and it can only be closed.
type Group struct {
	device     *Device
	rank, size int
	last       *Event      // follows the latest transfers
	stop       func() bool // ends the watch on the context

	// turn is held by Exchange and Close, which may wait in NCCL for other ranks.
	// They do not hold mu there, since every wait on the device takes it.
	turn    sync.Mutex
	mu      sync.Mutex
	comm    *cuda.Comm // nil while borrowed, and once closed or abandoned
	failure error
}

// NewGroup is collective. Each rank needs a device of its own, or else a
// process with an NCCL_HOSTID of its own. If any rank fails, all do.
func NewGroup(c *skein.Comm, d *Device) (*Group, error) {
	g := &Group{device: d, rank: c.Rank(), size: c.Size()}
	if err := g.join(c); err != nil {
		if g.last != nil {
			err = errors.Join(err, g.last.Close())
		}
		return nil, failed("NewGroup", err)
	}
	d.traffic.add(g)
	ctx := c.Context()
	g.stop = context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.abandon(context.Cause(ctx))
	})
	return g, nil
}

// join agrees before it calls NCCL, where a missing rank would hang the others.
func (g *Group) join(c *skein.Comm) error {
	id, err := g.prepare()
	if err := c.Agree(err); err != nil {
		return err
	}
	if err := skein.Bcast(c, id[:], 0); err != nil {
		return err
	}
	g.comm, err = g.device.nccl.Join(g.device.context, id, g.rank, g.size)
	g.abandon(c.Agree(err))
	return g.failure
}

func (g *Group) prepare() (id cuda.ID, err error) {
	if g.device == nil {
		return id, errors.New("the device is nil")
	}
	if g.last, err = NewEvent(g.device); err != nil || g.rank != 0 {
		return id, err
	}
	return g.device.nccl.NewID(g.device.context)
}

// abandon keeps the first cause that is not nil, and ends the transfers that
// would otherwise hold their streams for ever. The caller holds g.mu.
func (g *Group) abandon(cause error) {
	if g.failure == nil {
		g.failure = cause
	}
	if g.failure != nil && g.comm != nil {
		g.failure, g.comm = errors.Join(g.failure, g.comm.Abort()), nil
	}
}

// borrow takes the communicator, unless the group has failed, so that nothing
// aborts it in the middle of a call. The caller holds g.turn.
func (g *Group) borrow() (comm *cuda.Comm, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	comm, g.comm = g.comm, nil
	return comm, g.failure
}

// restore undoes borrow, and abandons the transfers if the call, or anything
// else in the meantime, has failed.
func (g *Group) restore(comm *cuda.Comm, result error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.comm = comm
	g.abandon(result)
	return g.failure
}

func (g *Group) poll() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.comm != nil {
		g.abandon(g.comm.Failure())
	}
	return g.failure
}

// Rank is this rank's number, as in the communicator.
func (g *Group) Rank() int { return g.rank }

// Size is the number of ranks.
func (g *Group) Size() int { return g.size }

// Device is this rank's device.
func (g *Group) Device() *Device { return g.device }

// inFlight reports whether transfers may be waiting for another rank.
func (g *Group) inFlight() bool {
	done, err := g.last.Done()
	return err == nil && !done
}

// Close is collective, and may be repeated. It does not wait for transfers: any
// that are still in flight are abandoned, which is an error.
func (g *Group) Close() error {
	g.turn.Lock()
	defer g.turn.Unlock()
	if g.last.closed.Load() {
		return nil
	}
	g.stop()
	err := g.leave()
	g.device.traffic.remove(g)
	return errors.Join(failed("Close", errors.Join(err, g.device.traffic.free())), g.last.Close())
}

func (g *Group) leave() error {
	if err := g.poll(); err != nil {
		return err
	}
	comm, err := g.borrow()
	switch {
	case err != nil:
		return err
	case g.inFlight():
		return g.restore(comm, errors.New("transfers were still in flight, and have been abandoned"))
	}
	return comm.Destroy()
}

// Transfer is one message from or to a rank of a group.
type Transfer[T any] struct {
	Rank int
	Buf  Buffer[T]
}

// Exchange queues receives and sends on a stream, as one batch whose transfers
// progress together. It is not collective. There are no tags: the messages from
// one rank to another match in the order queued, and both ends must give the
// same length. The first transfer between two ranks blocks until both have queued it.
func Exchange[T any](g *Group, s *Stream, recvs, sends []Transfer[T]) error {
	in, inErr := describe(g, recvs)
	out, outErr := describe(g, sends)
	if err := errors.Join(g.device.usable(s.object), inErr, outErr); err != nil {
		return failed("Exchange", err)
	}
	return failed("Exchange", g.queue(in, out, s))
}

func describe[T any](g *Group, transfers []Transfer[T]) ([]cuda.Transfer, error) {
	described := make([]cuda.Transfer, 0, len(transfers))
	for _, t := range transfers {
		if t.Rank < 0 || t.Rank >= g.size {
			return nil, fmt.Errorf("rank %d is outside the group's ranks 0 to %d", t.Rank, g.size-1)
		}
		if t.Buf.length == 0 {
			continue
		}
		if err := g.device.usable(t.Buf.memory); err != nil {
			return nil, err
		}
		described = append(described, cuda.Transfer{Rank: t.Rank, Address: t.Buf.Pointer(), Bytes: t.Buf.length * memory.SizeOf[T]()})
	}
	return described, nil
}

func (g *Group) queue(recvs, sends []cuda.Transfer, s *Stream) error {
	g.turn.Lock()
	defer g.turn.Unlock()
	if g.last.closed.Load() {
		return fmt.Errorf("the group: %w", skein.ErrClosed)
	}
	comm, err := g.borrow()
	if err != nil || len(recvs)+len(sends) == 0 {
		return g.restore(comm, nil)
	}
	if err := g.restore(comm, comm.Exchange(recvs, sends, s.handle)); err != nil {
		return err
	}
	return g.device.context.Record(g.last.handle, s.handle)
}
