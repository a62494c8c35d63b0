// Package local is the transport whose ranks are goroutines of one process.
package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Options configures a job.
type Options struct {
	// Network, if zero, is taken from the context: see [WithNetwork].
	Network Network
	// Check turns on checking mode. The job then ends if all its goroutines wait
	// for each other, and no send is buffered that an MPI might not buffer.
	Check bool
}

// grace is how long a failed job waits for ranks that are busy outside Skein.
const grace = 3 * time.Second

// world is the state of one job.
type world struct {
	ctx            context.Context
	cancel         context.CancelCauseFunc
	failure        atomic.Pointer[error] // set once ctx is done, and cheaper to poll than ctx
	label          string                // marks the job's goroutines in profiles
	oversubscribed bool                  // ranks outnumber cores
	inlets         bool                  // short messages go through the mailboxes' inlets
	check          bool
	links          *links
	ranks          []process
}

// process is what all communicators of one rank share.
type process struct {
	messages, bytes atomic.Int64
	returned        atomic.Bool

	spinBackoff, spinsToSkip atomic.Int32

	idleRequests memory.FreeList[request]

	mu     sync.Mutex
	parked []parking
	parks  uint64

	_ [64]byte // keeps ranks off each other's cache lines
}

var jobs atomic.Uint64

// Run calls main on each of ranks goroutines and waits for them. The first rank
// to fail or panic unblocks the others. Run returns its error, wrapped in a
// *transport.RankError unless it is one already.
func Run(ctx context.Context, ranks int, opts Options, main func(transport.Comm) error) error {
	if opts.Network == (Network{}) {
		opts.Network, _ = ctx.Value(networkKey{}).(Network)
	}
	w := &world{
		label:          strconv.FormatUint(jobs.Add(1), 10),
		oversubscribed: ranks > runtime.GOMAXPROCS(0),
		check:          opts.Check,
		links:          newLinks(opts.Network, ranks),
		ranks:          make([]process, ranks),
	}
	w.inlets = !w.oversubscribed && w.links.BitsPerSecond == 0
	w.ctx, w.cancel = context.WithCancelCause(pprof.WithLabels(ctx, pprof.Labels(jobLabel, w.label)))
	defer func() { _ = w.fail(nil) }()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	members := make([]int, ranks)
	for i := range members {
		members[i] = i
	}
	g := newGroup(w, members)
	var running atomic.Int64
	running.Store(int64(ranks))
	done := make(chan struct{})
	for rank := range ranks {
		go func() {
			defer func() {
				if running.Add(-1) == 0 {
					close(done)
				}
			}()
			w.runRank(&g.ends[rank], main)
		}()
	}
	return w.supervise(done)
}

func (w *world) runRank(c *Comm, main func(transport.Comm) error) {
	err := errors.New("its goroutine exited without returning")
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
		if _, blames := err.(*transport.RankError); err != nil && !blames { //nolint:errorlint // A RankError that main's error only wraps does not count.
			err = &transport.RankError{Rank: c.rank, Err: err}
		}
		if err != nil {
			_ = w.fail(err)
		}
		c.process.returned.Store(true)
	}()
	pprof.SetGoroutineLabels(pprof.WithLabels(w.ctx, pprof.Labels("skein.rank", strconv.Itoa(c.rank))))
	err = main(c)
}

// fail ends the job, unless it has ended already, and gives the error that
// calls return from now on.
func (w *world) fail(cause error) error {
	w.cancel(cause)
	err := fmt.Errorf("the job has ended: %w", context.Cause(w.ctx))
	if w.failure.CompareAndSwap(nil, &err) {
		for rank := range w.ranks {
			p := &w.ranks[rank]
			p.mu.Lock()
			p.rouse(nil)
			p.mu.Unlock()
		}
	}
	return w.err()
}

func (w *world) err() error {
	if p := w.failure.Load(); p != nil {
		return *p
	}
	return nil
}

// supervise waits for the ranks, and ends the job if they can never finish.
func (w *world) supervise(done <-chan struct{}) error {
	watch := watchdog{world: w}
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return context.Cause(w.ctx)
		case <-tick.C:
			if err := watch.inspect(); err != nil {
				w.cancel(err)
			}
		case <-w.ctx.Done():
			_ = w.fail(nil)
			return w.drain(done)
		}
	}
}

func (w *world) drain(done <-chan struct{}) error {
	select {
	case <-done:
	case <-time.After(grace):
		for rank := range w.ranks {
			if !w.ranks[rank].returned.Load() {
				return fmt.Errorf("%w (rank %d is still running: long work should watch the context)", context.Cause(w.ctx), rank)
			}
		}
	}
	return context.Cause(w.ctx)
}
