package skein

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Request is a call in progress. It owns the call's buffers, and keeps them alive, until Wait, Test, Cancel, Done
// or a function that waits for several has reported that the call is over. After that Wait and Test repeat the
// outcome, on every copy of the Request. The zero Request is over. One goroutine uses a Request and its copies at a
// time.
type Request struct {
	op         *operation
	generation uint64
	record     *record
	outcome    // the expected outcome, until the call is over
}

type outcome struct {
	status Status
	err    error
}

// record holds an outcome other than the expected one, for the copies of a Request whose operation has been
// recycled. A record that has been written is never reused.
type record struct {
	of atomic.Uint64 // the generation of the operation that wrote it, plus 1
	outcome
}

// operation is the state behind a Request. It is recycled, so that a steady
// loop allocates nothing.
type operation struct {
	generation atomic.Uint64
	comm       *Comm
	name       string
	record     *record
	checked    check.Request // stands for the call in checking mode
	awaited    bool          // a wait for it is under way, which began before any Close
	watch      *watch        // nil until Done is called

	transfer transport.Request // nil for a collective that runs in the background
	receives *element          // for a receive, the type of its values
	pattern  check.Pattern     // of a receive
	sends    bool
	short    bool             // it is a transfer that a poll can finish without delay
	polled   bool             // it has begun the communicator's background progress
	overdue  lifetime.Backoff // times the wait for a receive after Close

	queued *queuedCall // made for the first collective that runs in the background, and then kept
}

// queuedCall is a non-blocking collective, and its place in the communicator's queue.
type queuedCall struct {
	call call
	task lifetime.Task
}

// recordPool hands out records from batches, so that few requests pay for an allocation.
type recordPool struct {
	mu     sync.Mutex
	unused []record
}

func (p *recordPool) take() (r *record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unused) == 0 {
		p.unused = make([]record, 64)
	}
	r, p.unused = &p.unused[0], p.unused[1:]
	return r
}

func (c *Comm) newOperation(name string) *operation {
	op := c.operations.Take(func() *operation { return &operation{comm: c} })
	if op.name = name; op.record == nil {
		op.record = c.records.take()
	}
	return op
}

// request returns the Request of a collective.
func (op *operation) request() Request {
	op.begin(NoRank, AnyTag)
	return op.expecting(fromNoRank)
}

// begin tells checking mode of the call.
func (op *operation) begin(peer, tag int) {
	if checker := op.comm.job.checker; checker != nil {
		checker.Begin(&op.checked, check.Call{Name: op.name, HasPeer: peer != NoRank, Peer: peer, Tag: tag})
	}
}

// expecting returns op's Request, given the status that it will most likely end with.
func (op *operation) expecting(s Status) Request {
	return Request{op: op, generation: op.generation.Load(), record: op.record, outcome: outcome{status: s}}
}

func (op *operation) recycle() {
	op.comm.job.checker.Finish(&op.checked)
	op.generation.Add(1)
	if op.polled {
		op.polled = false
		op.comm.progress.End()
	}
	if op.transfer == nil {
		op.queued.call = call{}
	}
	op.transfer, op.receives, op.watch, op.overdue = nil, nil, nil, lifetime.Backoff{}
	op.sends, op.short, op.awaited = false, false, false
	op.comm.operations.Put(op)
}

// keepMoving has op's transfer polled in the background, if it needs that.
func (op *operation) keepMoving(bytes, peer int) {
	op.short = bytes <= eagerBytes
	if op.polled = op.comm.needsProgress(bytes, peer); op.polled {
		op.comm.progress.Begin()
	}
}

// track makes a Request of a collective that the transport has started.
func (c *Comm) track(name string, transfer transport.Request, err error) (Request, error) {
	if err != nil {
		return Request{}, failed(name, err)
	}
	op := c.newOperation(name)
	op.transfer = transfer
	return op.request(), nil
}

// Isend starts a [Send]. Any compression is done before it returns.
func Isend[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) (Request, error) {
	return c.isend("Isend", memory.Bytes(buf), to, tag, elementOf[T](), opts, standard)
}

// Issend starts an [Ssend].
func Issend[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) (Request, error) {
	return c.isend("Issend", memory.Bytes(buf), to, tag, elementOf[T](), opts, synchronous)
}

func (c *Comm) isend(name string, buf []byte, to, tag int, e *element, opts []CallOption, mode sendMode) (Request, error) {
	if err := c.checkSend(e, to, tag, opts); err != nil || to == NoRank {
		return Request{}, failed(name, err)
	}
	entry, err := c.life.Enter()
	if err != nil {
		return Request{}, failed(name, err)
	}
	defer entry.Leave()
	transfer, err := c.startSend(buf, to, tag, e, opts, mode)
	if err != nil {
		return Request{}, failed(name, err)
	}
	op := c.newOperation(name)
	op.transfer, op.sends = transfer, true
	op.keepMoving(len(buf), to)
	op.begin(to, tag)
	return op.expecting(fromNoRank), nil
}

// Irecv starts a [Recv].
func Irecv[T any](c *Comm, buf []T, from, tag int, opts ...CallOption) (Request, error) {
	const name = "Irecv"
	e, p := elementOf[T](), check.Pattern{From: from, Tag: tag}
	if err := c.checkRecv(e, from, tag, opts); err != nil || from == NoRank {
		return Request{outcome: outcome{status: fromNoRank}}, failed(name, err)
	}
	entry, err := c.life.Enter()
	if err != nil {
		return Request{}, failed(name, err)
	}
	defer entry.Leave()
	c.checker.Expect(p)
	transfer, err := transport.IrecvGuarded(c.user, memory.Bytes(buf), from, tag)
	if err != nil {
		return Request{}, failed(name, c.checker.Received(p, e.id, nil, err))
	}
	op := c.newOperation(name)
	op.transfer, op.receives, op.pattern = transfer, e, p
	op.keepMoving(len(buf)*e.size, from)
	op.begin(from, tag)
	return op.expecting(Status{Source: from, Tag: tag, Count: len(buf)}), nil
}

// Wait blocks until the call is over. The Status is that of a receive.
func (r *Request) Wait() (Status, error) {
	r.advance(block)
	return r.status, r.err
}

// Test is [Request.Wait], but reports false at once if the call is not over.
func (r *Request) Test() (Status, bool, error) {
	if !r.advance(poll) {
		return Status{}, false, nil
	}
	return r.status, true, r.err
}

var errCancelled = fmt.Errorf("the receive was cancelled: %w", context.Canceled)

// Cancel ends a receive, and reports whether it was in time. If so, the receive has taken no message, and Wait
// fails with [context.Canceled]. If not, Cancel has finished it, and Wait gives its outcome. Sends and collectives
// cannot be cancelled: Cancel reports false, and they go on.
func (r *Request) Cancel() bool {
	if !r.active() || r.op.receives != nil {
		r.advance(cancel)
	}
	return errors.Is(r.err, errCancelled)
}

func (r *Request) active() bool { return r.op != nil && r.op.generation.Load() == r.generation }

// setAwaited records whether a goroutine is waiting for r. After Done, r counts as awaited for good.
func (r *Request) setAwaited(now bool) {
	if op := r.op; r.active() && op.watch == nil {
		op.awaited = now && (op.awaited || !op.comm.life.Closed())
		op.comm.job.checker.SetAwaited(&op.checked, now)
	}
}

// waitMode says what to do about a call that is not over.
type waitMode uint8

const (
	poll waitMode = iota
	block
	cancel
)

// advance polls, waits for or cancels r, and reports whether it is over. If so, r holds the outcome.
func (r *Request) advance(m waitMode) (over bool) {
	if !r.active() {
		if r.op != nil && r.record.of.Load() == r.generation+1 {
			r.outcome = r.record.outcome
		}
		r.op, r.record = nil, nil
		return true
	}
	if m != poll {
		r.setAwaited(true)
	}
	var got outcome
	op := r.op
	if op.watch != nil {
		got, over = op.watch.advance(m)
	} else {
		got, over = op.advance(m)
	}
	if !over {
		return false
	}
	if got.status != r.status || got.err != nil {
		op.record.outcome = got
		op.record.of.Store(r.generation + 1)
		op.record, r.outcome = nil, got
	}
	op.recycle()
	r.op, r.record = nil, nil
	return true
}

// advance polls, waits for or cancels op. It must not be called again once it has reported that op is over.
func (op *operation) advance(m waitMode) (outcome, bool) {
	c := op.comm
	if op.transfer == nil {
		if m != poll {
			c.life.Queue.Finish(&op.queued.task)
		} else if !op.queued.task.Done() {
			runtime.Gosched() // The background goroutine may share this core.
			return outcome{}, false
		}
		return outcome{fromNoRank, failed(op.name, op.queued.task.Err())}, true
	}
	if _, over := op.transfer.(transport.Completed); over {
		return outcome{status: fromNoRank}, true
	}
	entry, err := c.life.Reenter()
	if err != nil {
		return outcome{fromNoRank, failed(op.name, err)}, true
	}
	if m == block {
		entry = entry.Timed()
	}
	defer entry.Leave()
	var s transport.Status
	over := true
	switch {
	case m == cancel:
		if s, err = transport.Cancel(op.transfer); errors.Is(err, transport.ErrInterrupted) {
			err = errCancelled
		}
	case entry.AfterClose() && (op.awaited || op.receives != nil):
		s, over, err = op.finishAfterClose(m)
	case m == block:
		s, err = op.transfer.Wait()
	default:
		s, over, err = op.transfer.Test()
	}
	if !over && err == nil {
		return outcome{}, false
	}
	return op.conclude(s, err), true
}

// finishAfterClose ends a transfer on a closed communicator. One that was being waited for at the Close is
// cancelled at once. Any other gets [lifetime.Grace] to finish.
func (op *operation) finishAfterClose(m waitMode) (transport.Status, bool, error) {
	for ; !op.awaited && op.overdue.Waited() < lifetime.Grace && !op.comm.job.life.Ended(); op.overdue.Pause() {
		if s, over, err := op.transfer.Test(); over || err != nil || m == poll {
			return s, over, err
		}
	}
	s, err := transport.Cancel(op.transfer)
	return s, true, err
}

func (op *operation) conclude(s transport.Status, err error) (got outcome) {
	if e := op.receives; e != nil {
		got.status, got.err = e.received(op.name, s, op.comm.checker.Finished(op.pattern, e.id, s, err))
		return got
	}
	if err != nil && op.sends {
		op.comm.checker.GiveUp()
	}
	return outcome{fromNoRank, failed(op.name, err)}
}

// canSleep reports whether a [transport.Sleeper] may be given op's transfer.
func (op *operation) canSleep() bool {
	return op.transfer != nil && op.watch == nil && !op.comm.life.Closed()
}
