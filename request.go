package skein

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Request is a call in progress. It owns the call's buffers, and keeps them alive, until
// it has been reported over: by Wait, Test, Cancel, Done or a function that waits for several.
// After that Wait and Test repeat the outcome, on every copy. The zero Request is over.
// One goroutine uses it and its copies at a time.
type Request struct {
	op         *operation
	generation uint64
	record     *record
	outcome    // until it is over, the one that is expected
}

type outcome struct {
	status Status
	err    error
}

// record tells the copies of a Request an outcome that they did not expect. It is then never reused.
type record struct {
	of atomic.Uint64 // the generation that it is about, plus 1
	outcome
}

// operation is the state behind a Request. It is recycled, so that a steady
// loop allocates nothing.
type operation struct {
	generation atomic.Uint64
	comm       *Comm
	name       string
	record     *record
	attended   atomic.Bool // for the audit
	awaited    bool        // by a wait that began before any Close
	watch      *watch      // once Done has been called

	transfer transport.Request // nil for a collective that runs in the background
	receives *element          // for a receive, the type of its values
	pattern  pattern           // of a receive
	sends    bool
	overdue  patience // of a receive after Close

	call call
	done atomic.Bool
	err  error
	next *operation
}

// operations is a list of spare ones.
type operations struct {
	mu      sync.Mutex
	spare   *operation
	records []record // unused
}

func (c *Comm) newOperation(name string) *operation {
	pool := &c.operations
	pool.mu.Lock()
	defer pool.mu.Unlock()
	op := pool.spare
	if op == nil {
		op = &operation{comm: c}
	}
	pool.spare, op.next, op.name = op.next, nil, name
	if op.record == nil {
		if len(pool.records) == 0 {
			pool.records = make([]record, 64)
		}
		op.record, pool.records = &pool.records[0], pool.records[1:]
	}
	return op
}

// request hands out a collective.
func (op *operation) request() Request { return op.requestWith(NoRank, AnyTag) }

func (op *operation) requestWith(peer, tag int) Request {
	op.comm.job.audit.begin(&op.attended, started{op.name, peer, tag})
	return Request{op: op, generation: op.generation.Load(), record: op.record, outcome: outcome{status: fromNoRank}}
}

func (op *operation) recycle() {
	op.comm.job.audit.finish(&op.attended)
	op.generation.Add(1)
	if op.transfer == nil {
		op.call, op.err = call{}, nil
		op.done.Store(false)
	}
	op.transfer, op.receives, op.sends, op.awaited, op.watch, op.overdue = nil, nil, false, false, nil, patience{}
	pool := &op.comm.operations
	pool.mu.Lock()
	op.next, pool.spare = pool.spare, op
	pool.mu.Unlock()
}

// track wraps a transport's collective.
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
	v, err := c.enter()
	if err != nil {
		return Request{}, failed(name, err)
	}
	defer v.leave()
	transfer, err := c.startSend(buf, to, tag, e, opts, mode)
	if err != nil {
		return Request{}, failed(name, err)
	}
	op := c.newOperation(name)
	op.transfer, op.sends = transfer, true
	return op.requestWith(to, tag), nil
}

// Irecv starts a [Recv].
func Irecv[T any](c *Comm, buf []T, from, tag int, opts ...CallOption) (Request, error) {
	const name = "Irecv"
	e, p := elementOf[T](), pattern{from, tag}
	if err := c.checkRecv(e, from, tag, opts); err != nil || from == NoRank {
		return Request{outcome: outcome{status: fromNoRank}}, failed(name, err)
	}
	v, err := c.enter()
	if err != nil {
		return Request{}, failed(name, err)
	}
	defer v.leave()
	c.audit.expect(p)
	transfer, err := transport.IrecvGuarded(c.user, memory.Bytes(buf), from, tag)
	if err != nil {
		return Request{}, failed(name, c.audit.received(p, e, nil, err))
	}
	op := c.newOperation(name)
	op.transfer, op.receives, op.pattern = transfer, e, p
	r := op.requestWith(from, tag)
	r.status = Status{Source: from, Tag: tag, Count: len(buf)}
	return r, nil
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

// Cancel ends a receive, and reports whether it was in time. If so, the receive has taken no
// message, and Wait fails with [context.Canceled]. If not, Cancel has finished it, and Wait gives
// its outcome. Sends and collectives cannot be taken back: Cancel reports false, and they go on.
func (r *Request) Cancel() bool {
	if !r.active() || r.op.receives != nil {
		r.advance(withdraw)
	}
	return errors.Is(r.err, errCancelled)
}

func (r *Request) active() bool { return r.op != nil && r.op.generation.Load() == r.generation }

// attend says whether a goroutine is waiting for r. One that is watched always has one.
func (r *Request) attend(now bool) {
	if op := r.op; r.active() && op.watch == nil {
		op.awaited = now && (op.awaited || !op.comm.closed.Load())
		op.comm.job.audit.attend(&op.attended, now)
	}
}

// manner says what to do about a call that is not over.
type manner uint8

const (
	poll manner = iota
	block
	withdraw
)

// advance reports whether r is over, and then leaves the outcome in it.
func (r *Request) advance(m manner) (over bool) {
	if !r.active() {
		if r.op != nil && r.record.of.Load() == r.generation+1 {
			r.outcome = r.record.outcome
		}
		r.op, r.record = nil, nil
		return true
	}
	if m != poll {
		r.attend(true)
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
		op.record = nil
	}
	op.recycle()
	*r = Request{outcome: got}
	return true
}

// advance must not be called again once it has reported that op is over.
func (op *operation) advance(m manner) (outcome, bool) {
	c := op.comm
	if op.transfer == nil {
		if m != poll {
			c.background.finish(op)
		} else if !op.done.Load() {
			runtime.Gosched() // The background goroutine may share this core.
			return outcome{}, false
		}
		return outcome{fromNoRank, failed(op.name, op.err)}, true
	}
	v, err := c.reenter()
	if err != nil {
		return outcome{fromNoRank, failed(op.name, err)}, true
	}
	if m == block {
		v = v.timed()
	}
	defer v.leave()
	var s transport.Status
	over := true
	switch {
	case m == withdraw:
		if s, err = transport.Cancel(op.transfer); errors.Is(err, transport.ErrInterrupted) {
			err = errCancelled
		}
	case v.late && (op.awaited || op.receives != nil):
		s, over, err = op.linger(m)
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

// linger ends a transfer on a closed communicator: after a while, unless it was being waited for.
func (op *operation) linger(m manner) (transport.Status, bool, error) {
	for ; !op.awaited && op.overdue.waited() < closeGrace && !op.comm.job.ended.Load(); op.overdue.pause() {
		if s, over, err := op.transfer.Test(); over || err != nil || m == poll {
			return s, over, err
		}
	}
	s, err := transport.Cancel(op.transfer)
	return s, true, err
}

func (op *operation) conclude(s transport.Status, err error) (got outcome) {
	if e := op.receives; e != nil {
		got.status, got.err = e.received(op.name, s, op.comm.audit.finished(op.pattern, e, s, err))
		return got
	}
	if err != nil && op.sends {
		op.comm.audit.giveUp()
	}
	return outcome{fromNoRank, failed(op.name, err)}
}

// canSleep reports whether a [transport.Sleeper] may be given op's transfer.
func (op *operation) canSleep() bool {
	return op.transfer != nil && op.watch == nil && !op.comm.closed.Load()
}
