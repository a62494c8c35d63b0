package skein

import (
	"context"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/transport"
)

// WaitAll waits for every request, and returns the first error among them.
// Each one's Wait then gives its own outcome at once.
func WaitAll(requests ...Request) error {
	for i := range requests {
		requests[i].attend(true)
	}
	var first error
	for i := range requests {
		if _, err := requests[i].Wait(); first == nil {
			first = err
		}
	}
	return first
}

// WaitAny waits for one of the requests, and gives its index and its outcome. It passes over
// those that have been reported over, and gives -1 if all have. Where several are ready it takes
// the first. If ctx is done before any is, it gives -1 and ctx's cause, and the requests go on.
func WaitAny(ctx context.Context, requests ...Request) (int, Status, error) {
	index := -1
	err := waitFor(ctx, requests, func(i int) bool {
		index = i
		return false
	})
	if index < 0 {
		return -1, fromNoRank, failed("WaitAny", err)
	}
	return index, requests[index].status, requests[index].err
}

// WaitSome is [WaitAny] for all the requests that are ready together, so none is starved. It appends
// their indices to dst, and gives the first of their errors. Each one's Wait gives its own outcome.
func WaitSome(ctx context.Context, dst []int, requests ...Request) ([]int, error) {
	var first error
	err := waitFor(ctx, requests, func(i int) bool {
		if dst = append(dst, i); first == nil {
			first = requests[i].err
		}
		return true
	})
	if err != nil {
		return dst, failed("WaitSome", err)
	}
	return dst, first
}

// waitFor goes round the requests until some finish, and yields those for as long as that reports true.
func waitFor(ctx context.Context, requests []Request, yield func(i int) bool) error {
	attend := func(now bool) {
		for i := range requests {
			requests[i].attend(now)
		}
	}
	attend(true)
	defer attend(false)
	for pace := new(patience); ; {
		passed, found := ctx.Err() != nil, false
		var waiting *Comm
		for i := range requests {
			switch r := &requests[i]; {
			case !r.active():
			case !r.advance(poll):
				waiting = r.op.comm
			case !yield(i):
				return nil
			default:
				found = true
			}
		}
		switch {
		case found || waiting == nil:
			return nil
		case passed:
			return context.Cause(ctx)
		case pace.waited() < brief || !waiting.sleepOnAny(ctx, requests):
			waiting.pause(pace)
		}
	}
}

// sleepOnAny reports false if it cannot. A wait that only the requests can end is better
// slept through than polled, since a deadlock is then seen.
func (c *Comm) sleepOnAny(ctx context.Context, requests []Request) bool {
	if c.sleeper == nil || (ctx.Done() != nil && ctx != c.job.ctx) {
		return false
	}
	var transfers []transport.Request
	for i := range requests {
		r := &requests[i]
		if !r.active() {
			continue
		}
		if !r.op.canSleep() || !r.op.comm.admit() {
			return false
		}
		defer r.op.comm.visits.Add(-1)
		transfers = append(transfers, r.op.transfer)
	}
	c.post.SleepAny(transfers)
	return true
}

// Done gives a channel that is closed once the call is over, for a select. Wait then gives the
// outcome at once. A goroutine polls the call for that, and may be up to a millisecond late.
// Where [WrapC] allows no second goroutine, Done first waits for the call.
func (r *Request) Done() <-chan struct{} {
	if r.active() && !r.op.comm.concurrent {
		r.advance(block)
	}
	if !r.active() {
		return alreadyDone
	}
	op := r.op
	if op.watch == nil {
		r.attend(true)
		op.watch = &watch{op: op, done: make(chan struct{})}
		op.comm.job.watcher.add(op.watch)
	}
	return op.watch.done
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// watch shares an operation between its owner and the watcher.
type watch struct {
	done chan struct{}

	mu sync.Mutex
	op *operation // nil once it is over
	outcome
}

func (w *watch) advance(m manner) (outcome, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	over := w.step(m)
	return w.outcome, over
}

// look does not wait for an owner that is in Wait.
func (w *watch) look() bool {
	if !w.mu.TryLock() {
		return false
	}
	defer w.mu.Unlock()
	return w.step(poll)
}

func (w *watch) step(m manner) (over bool) {
	if w.op == nil {
		return true
	}
	if w.outcome, over = w.op.advance(m); over {
		w.op = nil
		close(w.done)
	}
	return over
}

// watcher polls a rank's watches, on one goroutine that lives while there are any.
type watcher struct {
	mu      sync.Mutex
	added   []*watch
	running bool
}

func (w *watcher) add(added *watch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.added = append(w.added, added); !w.running {
		w.running = true
		go w.run()
	}
}

func (w *watcher) run() {
	var watches []*watch
	for pace := new(patience); ; pace.pause() {
		before := len(watches)
		watches = slices.DeleteFunc(watches, (*watch).look)
		w.mu.Lock()
		if len(watches) < before || len(w.added) > 0 {
			*pace = patience{}
		}
		watches, w.added = append(watches, w.added...), nil
		running := len(watches) > 0
		w.running = running
		if w.mu.Unlock(); !running {
			return
		}
	}
}
