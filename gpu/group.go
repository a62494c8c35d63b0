package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/memory"
)

// Group joins one device on each rank of a communicator, through NCCL. After a failure of NCCL, or once the
// communicator's context has ended, the group's transfers are abandoned and it can only be closed. The same then
// holds for every other group on its device, since NCCL cannot abort one group while another's transfers wait.
//
// NCCL runs a group's batches in the order in which they were queued, whatever their streams.
type Group struct {
	device     *Device
	rank, size int
	last       *Event      // recorded after the latest batch, so it happens once all transfers are complete
	stop       func() bool // stops watching the communicator's context

	// callMu is held by Exchange and Close, which may wait in NCCL for other ranks.
	// They do not hold mu there, since every wait on the device takes it.
	callMu  sync.Mutex
	mu      sync.Mutex
	comm    *cuda.Comm // nil while borrowed, and once closed or abandoned
	failure error
	aborted chan struct{} // closed when an abort is over; nil before one begins
	calling bool          // comm is borrowed for a call into NCCL
}

// NewGroup makes a group of the ranks of c. It is collective. Each rank needs a device of its own, or else a
// process with an NCCL_HOSTID of its own. If any rank fails, all do.
func NewGroup(c *skein.Comm, d *Device) (*Group, error) {
	g := &Group{device: d, rank: c.Rank(), size: c.Size()}
	if err := g.join(c); err != nil {
		if g.last != nil {
			err = errors.Join(err, g.release())
		}
		return nil, failed("NewGroup", err)
	}
	ctx := c.Context()
	g.stop = context.AfterFunc(ctx, func() { _ = g.fail(context.Cause(ctx)) })
	return g, nil
}

// join makes the NCCL communicator. The ranks first agree that none has failed, since in NCCL a missing rank would
// hang the others.
func (g *Group) join(c *skein.Comm) error {
	id, err := g.prepare()
	var first handshake
	if err == nil && g.size%2 == 0 {
		err = first.prepare(g.device)
	}
	defer first.close()
	if err := c.Agree(err); err != nil {
		return err
	}
	if err := skein.Bcast(c, id[:], 0); err != nil {
		return err
	}
	g.comm, err = g.device.nccl.Join(g.device.context, id, g.rank, g.size)
	g.device.shared.add(g)
	if err = c.Agree(err); err == nil && g.size%2 == 0 {
		err = c.Agree(first.exchange(g))
	}
	return g.fail(err)
}

// A handshake connects two ranks that are half the group apart, by exchanging a byte each way. NCCL sets up both
// directions of such a pair in one message, which is garbled unless both ranks' first batches have both directions
// alike.
type handshake struct {
	stream *Stream
	bytes  Buffer[byte]
}

func (h *handshake) prepare(d *Device) (err error) {
	if h.stream, err = NewStream(d); err == nil {
		h.bytes, err = NewBuffer[byte](d, 2)
	}
	return err
}

func (h *handshake) exchange(g *Group) error {
	peer := (g.rank + g.size/2) % g.size
	if err := Exchange(g, h.stream, []Transfer[byte]{{peer, h.bytes.Slice(0, 1)}}, []Transfer[byte]{{peer, h.bytes.Slice(1, 2)}}); err != nil {
		return err
	}
	return h.stream.synchronize()
}

// close ignores errors, since the next use of the device will report them.
func (h *handshake) close() {
	if h.stream != nil {
		_, _ = h.bytes.Close(), h.stream.Close()
	}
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

// fail abandons all groups of the device, unless cause is nil, and returns this group's failure.
func (g *Group) fail(cause error) error {
	if cause != nil {
		g.device.shared.abandon(g, cause)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.failure
}

// startAbort records the first cause of failure, and starts to abort the group's transfers, which would otherwise
// block their streams for ever. If the group is in a call into NCCL, the abort is left until that returns, and
// startAbort reports false.
func (g *Group) startAbort(cause error) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failure = cmp.Or(g.failure, cause)
	if comm := g.comm; comm != nil {
		aborted := make(chan struct{})
		g.comm, g.aborted = nil, aborted
		go func() {
			defer close(aborted)
			err := comm.Abort()
			g.mu.Lock()
			defer g.mu.Unlock()
			g.failure = errors.Join(g.failure, err)
		}()
	}
	return !g.calling
}

func (g *Group) awaitAbort() {
	g.mu.Lock()
	aborted := g.aborted
	g.mu.Unlock()
	if aborted != nil {
		<-aborted
	}
}

// borrow takes the communicator, unless the group has failed, so that nothing
// aborts it in the middle of a call. The caller holds g.callMu.
func (g *Group) borrow() (comm *cuda.Comm, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	comm, g.comm, g.calling = g.comm, nil, g.comm != nil
	return comm, g.failure
}

// restore undoes borrow, and abandons the transfers if the call, or anything
// else in the meantime, has failed.
func (g *Group) restore(comm *cuda.Comm, result error) error {
	g.mu.Lock()
	g.comm, g.calling, result = comm, false, cmp.Or(g.failure, result)
	g.mu.Unlock()
	if comm == nil {
		return result
	}
	return g.fail(result)
}

func (g *Group) poll() (err error) {
	g.mu.Lock()
	if g.comm != nil {
		err = g.comm.Failure()
	}
	g.mu.Unlock()
	return g.fail(err)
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

// Close releases the group. It is collective, and may be repeated. It does not wait for transfers: if any are still
// in flight, it abandons them and those of the device's other groups, and returns an error.
func (g *Group) Close() error {
	g.callMu.Lock()
	defer g.callMu.Unlock()
	if g.last.closed.Load() {
		return nil
	}
	g.stop()
	return failed("Close", errors.Join(g.leave(), g.release()))
}

func (g *Group) leave() error {
	if err := g.poll(); err != nil {
		return err
	}
	comm, err := g.borrow()
	switch {
	case err != nil:
		return g.restore(comm, nil)
	case g.inFlight():
		return g.restore(comm, errors.New("transfers were still in flight, and have been abandoned"))
	}
	g.device.shared.remove(g)
	return g.device.shared.free(deferredFree{g.device.context, comm.Destroy})
}

func (g *Group) release() error {
	g.awaitAbort()
	g.device.shared.remove(g)
	return errors.Join(g.device.shared.free(), g.last.Close())
}

// Transfer is one message from or to a rank of a group.
type Transfer[T any] struct {
	Rank int
	Buf  Buffer[T]
}

// Exchange queues receives and sends on a stream, as one batch whose transfers
// progress together. It is not collective. There are no tags: the messages from
// one rank to another match in the order queued, and both ends must give the
// same length.
//
// NCCL connects two ranks at their first transfer in each direction. An Exchange with such a transfer blocks, as
// does the peer's, until both have been called. So order the ranks' first batches so that they would not deadlock
// if Exchange waited for its transfers.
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
	g.callMu.Lock()
	defer g.callMu.Unlock()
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
