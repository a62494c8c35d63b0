package skein

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/transport"
)

// WaitAll waits for every request, and returns the first error among them.
// Each one's Wait then gives its own outcome at once.
func WaitAll(requests ...Request) error {
	for i := range requests {
		requests[i].setAwaited(true)
	}
	var first error
	for i := range requests {
		if _, err := requests[i].Wait(); first == nil {
			first = err
		}
	}
	return first
}

// WaitAny waits for one of the requests, and gives its index and its outcome. It skips those that have already been
// reported over, and gives -1 if all have. Where several are ready it takes the first. If ctx is done before any
// is, it gives -1 and ctx's cause, and the requests go on.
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

// waitFor polls the requests until at least one is over. It passes each such index to yield, until yield returns
// false.
func waitFor(ctx context.Context, requests []Request, yield func(i int) bool) error {
	setAwaited := func(now bool) {
		for i := range requests {
			requests[i].setAwaited(now)
		}
	}
	setAwaited(true)
	defer setAwaited(false)
	for backoff := new(lifetime.Backoff); ; {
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
		case backoff.Waited() < lifetime.SpinTime || !waiting.sleepOnAny(ctx, requests):
			waiting.pause(backoff)
		}
	}
}

// sleepOnAny blocks until one of the requests is about to be over, or reports false if it can only poll. Blocking
// is better where ctx cannot end the wait, since checking mode then sees a deadlock.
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
		if !r.op.canSleep() || !r.op.comm.life.Acquire() {
			return false
		}
		defer r.op.comm.life.Release()
		transfers = append(transfers, r.op.transfer)
	}
	c.p2p.SleepAny(transfers)
	return true
}

// Done gives a channel that is closed once the call is over, for a select. Wait then gives the
// outcome at once. A goroutine polls the call for that, and may be up to a millisecond late.
// Where [WrapC] allows no second goroutine, Done first waits for the call.
func (r *Request) Done() <-chan struct{} {
	if r.active() && !r.op.comm.life.Concurrent() {
		r.advance(block)
	}
	if !r.active() {
		return alreadyDone
	}
	op := r.op
	if op.watch == nil {
		r.setAwaited(true)
		op.watch = newWatch(op)
	}
	return op.watch.done
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// watch is an operation on which Done was called. The Request's owner and the watcher both advance it.
type watch struct {
	done     chan struct{}
	progress *lifetime.Progress // nil unless polling is what moves the operation's data

	mu sync.Mutex
	op *operation // nil once it is over
	outcome
}

// doneSpinTime is how long Done polls a short transfer itself. Waking a goroutine would take longer.
const doneSpinTime = 3 * time.Microsecond

func newWatch(op *operation) *watch {
	w := &watch{op: op, done: alreadyDone}
	for spin := new(lifetime.Backoff); op.short && spin.Waited() < doneSpinTime; {
		if outcome, over := op.advance(poll); over {
			w.op, w.outcome = nil, outcome
			return w
		}
	}
	if w.done = make(chan struct{}); op.transfer != nil {
		w.progress = op.comm.progress
	}
	op.comm.job.watcher.add(w)
	return w
}

func (w *watch) advance(m waitMode) (outcome, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	over := w.step(m)
	return w.outcome, over
}

// tryPoll reports whether the operation is over. It does not wait for the lock, which an owner in Wait holds.
func (w *watch) tryPoll() bool {
	if !w.mu.TryLock() {
		return false
	}
	defer w.mu.Unlock()
	return w.step(poll)
}

func (w *watch) step(m waitMode) (over bool) {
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
	for backoff := new(lifetime.Backoff); ; backoff.Pause() {
		before := len(watches)
		watches = slices.DeleteFunc(watches, (*watch).tryPoll)
		moved := len(watches) < before || (backoff.Waited() >= lifetime.SpinTime && burst(watches))
		w.mu.Lock()
		if moved || len(w.added) > 0 {
			*backoff = lifetime.Backoff{}
		}
		watches, w.added = append(watches, w.added...), nil
		running := len(watches) > 0
		w.running = running
		if w.mu.Unlock(); !running {
			return
		}
	}
}

// burst polls the transport of the watches, and reports whether data moved. The watcher does not sleep while it does,
// since a long message takes thousands of polls.
func burst(watches []*watch) bool {
	i := slices.IndexFunc(watches, func(w *watch) bool { return w.progress != nil })
	return i >= 0 && watches[i].progress.Burst()
}

func wait(r transport.Request, err error) error {
	if err == nil {
		_, err = r.Wait()
	}
	return err
}
