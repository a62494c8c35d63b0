package skein

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skein-hpc/skein/internal/engine/post"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Request is a call in progress. It owns the call's buffers, and keeps them
// alive, until Wait or Test has reported that it is over. After that those
// methods repeat the outcome; on a copy made earlier they report success, with
// [NoRank] as the source. The zero Request is over. One goroutine uses it at a time.
type Request struct {
	op         *operation
	generation uint64
	status     Status
	err        error
}

// operation is the state behind a Request. It is recycled, so that a steady
// loop allocates nothing.
type operation struct {
	generation atomic.Uint64
	comm       *Comm
	name       string
	receives   *element          // for a receive, the type of its values
	transfer   transport.Request // nil for a collective that runs in the background

	call call
	done atomic.Bool
	err  error
	next *operation
}

// operations is a list of spare ones.
type operations struct {
	mu    sync.Mutex
	spare *operation
}

func (c *Comm) newOperation(name string) *operation {
	pool := &c.operations
	pool.mu.Lock()
	op := pool.spare
	if op != nil {
		pool.spare, op.next = op.next, nil
	}
	pool.mu.Unlock()
	if op == nil {
		op = &operation{comm: c}
	}
	op.name = name
	return op
}

func (op *operation) request() Request {
	return Request{op: op, generation: op.generation.Load(), status: fromNoRank}
}

func (op *operation) recycle() {
	op.generation.Add(1)
	if op.transfer == nil {
		op.call, op.err = call{}, nil
		op.done.Store(false)
	}
	op.transfer, op.receives = nil, nil
	pool := &op.comm.operations
	pool.mu.Lock()
	op.next, pool.spare = pool.spare, op
	pool.mu.Unlock()
}

// track wraps a transport's request.
func (c *Comm) track(name string, receives *element, transfer transport.Request, err error) (Request, error) {
	if err != nil {
		return Request{}, failed(name, err)
	}
	op := c.newOperation(name)
	op.transfer, op.receives = transfer, receives
	return op.request(), nil
}

// Isend starts a [Send]. Any compression is done before it returns.
func Isend[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) (Request, error) {
	e := elementOf[T]()
	if err := c.checkSend(e, to, tag, opts); err != nil || to == NoRank {
		return Request{}, failed("Isend", err)
	}
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(time.Now())
	}
	transfer, err := c.post.IsendFloats(memory.Bytes(buf), to, tag, e.floats(opts))
	return c.track("Isend", nil, transfer, err)
}

// Issend starts an [Ssend].
func Issend[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) (Request, error) {
	if err := c.checkSend(elementOf[T](), to, tag, opts); err != nil || to == NoRank {
		return Request{}, failed("Issend", err)
	}
	c.post.CountPlain(len(memory.Bytes(buf)), to, post.Floats{})
	transfer, err := c.user.Issend(memory.Bytes(buf), to, tag)
	return c.track("Issend", nil, transfer, err)
}

// Irecv starts a [Recv].
func Irecv[T any](c *Comm, buf []T, from, tag int, opts ...CallOption) (Request, error) {
	e := elementOf[T]()
	if err := c.checkRecv(e, from, tag, opts); err != nil || from == NoRank {
		return Request{status: fromNoRank}, failed("Irecv", err)
	}
	transfer, err := transport.IrecvGuarded(c.user, memory.Bytes(buf), from, tag)
	return c.track("Irecv", e, transfer, err)
}

func (r *Request) active() bool { return r.op != nil && r.op.generation.Load() == r.generation }

// Wait blocks until the call is over. The Status is that of a receive.
func (r *Request) Wait() (Status, error) {
	switch {
	case !r.active():
	case r.op.transfer != nil:
		if counters := r.op.comm.job.counters; counters != nil {
			defer counters.AddTimeSince(time.Now())
		}
		r.settle(r.op.transfer.Wait())
	default:
		r.op.comm.background.finish(r.op)
		r.settle(transport.Status{}, r.op.err)
	}
	return r.status, r.err
}

// Test is [Request.Wait], but reports false at once if the call is not over.
func (r *Request) Test() (Status, bool, error) {
	switch {
	case !r.active():
	case r.op.transfer != nil:
		s, done, err := r.op.transfer.Test()
		if !done && err == nil {
			return Status{}, false, nil
		}
		r.settle(s, err)
	case r.op.done.Load():
		r.settle(transport.Status{}, r.op.err)
	default:
		runtime.Gosched() // The background goroutine may share this core.
		return Status{}, false, nil
	}
	return r.status, true, r.err
}

func (r *Request) settle(s transport.Status, err error) {
	if e := r.op.receives; e != nil {
		r.status, r.err = e.received(r.op.name, s, err)
	} else {
		r.err = failed(r.op.name, err)
	}
	r.op.recycle()
	r.op = nil
}

// WaitAll waits for every request, and returns the first error among them. To
// read each one's Status afterwards, pass a slice, as in WaitAll(requests...):
// single arguments are copies.
func WaitAll(requests ...Request) error {
	var first error
	for i := range requests {
		if _, err := requests[i].Wait(); first == nil {
			first = err
		}
	}
	return first
}
