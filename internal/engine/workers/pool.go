// Package workers runs work on spare cores. The goroutine that offers a piece of work, its owner, does that work
// itself if no worker has taken it. So an owner never waits for a thread to wake.
package workers

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// An idle worker spins for spinTime before it ends, since waking takes longer than a piece of work.
	spinTime = 300 * time.Microsecond
	// Work that does not fit in the queue is left to its owner.
	queueLen = 256
)

// Pool is one rank's workers. Any number of goroutines may use it. It needs no closing.
type Pool struct {
	queue  chan *Item
	atWork []atomic.Bool
	starts []func() // made once, so that starting a worker allocates nothing
	done   atomic.Int64
}

// New makes a pool of threads, of which the owner's counts as one. It returns nil for fewer than two.
func New(threads int) *Pool {
	if threads < 2 {
		return nil
	}
	p := &Pool{queue: make(chan *Item, queueLen), atWork: make([]atomic.Bool, threads-1)}
	for i := range p.atWork {
		p.starts = append(p.starts, func() { p.work(i) })
	}
	return p
}

// Workers is the number of threads beside the owner's. The pool may be nil.
func (p *Pool) Workers() int {
	if p == nil {
		return 0
	}
	return len(p.atWork)
}

// Done is the number of pieces of work that the workers have done, and not the owners. The pool may be nil.
func (p *Pool) Done() int {
	if p == nil {
		return 0
	}
	return int(p.done.Load())
}

// Work is something to do once. worker is 0 if the owner does it, and otherwise the number of the pool's worker, from
// 1.
type Work interface{ Do(worker int) }

// Item tracks one piece of work at a time. The zero value is finished.
type Item struct {
	// offeredTo is nil once a thread has taken the work. An item stays in a pool's queue when its owner does the work,
	// and may then be offered to another pool. So a worker checks that the offer is to its own.
	offeredTo  atomic.Pointer[Pool]
	unfinished atomic.Bool
	work       Work
}

// Offer hands work to the pool, tracked by an item that is finished. A nil pool does the work at once.
func (p *Pool) Offer(t *Item, w Work) {
	if p == nil {
		w.Do(0)
		return
	}
	t.work = w
	t.unfinished.Store(true)
	t.offeredTo.Store(p)
	select {
	case p.queue <- t:
	default:
	}
	for i := range p.atWork {
		if !p.atWork[i].Load() && !p.atWork[i].Swap(true) {
			// Go keeps the newest goroutine for this thread, and other threads steal it only after a sleep. A second,
			// empty goroutine takes that place, which frees the worker at once.
			go p.starts[i]()
			go idle()
			return
		}
	}
}

func idle() {}

func (p *Pool) work(i int) {
	defer p.atWork[i].Store(false)
	for last := time.Now(); time.Since(last) < spinTime; runtime.Gosched() {
		for range 256 {
			select {
			case t := <-p.queue:
				if t.take(p, i+1) {
					p.done.Add(1)
				}
				last = time.Now()
			default:
			}
		}
	}
}

// take does the item's work if it is still on offer to the pool. If the owner was first, the item may by now track
// other work for the same pool, which is just as good to take.
func (t *Item) take(from *Pool, worker int) bool {
	if from == nil || t.offeredTo.Load() != from || !t.offeredTo.CompareAndSwap(from, nil) {
		return false
	}
	t.work.Do(worker)
	t.unfinished.Store(false)
	return true
}

// Finished reports whether the work is done, and its results may be read.
func (t *Item) Finished() bool { return !t.unfinished.Load() }

// TryRun has the owner do the work, and reports false if a worker has taken it already.
func (t *Item) TryRun() bool { return t.take(t.offeredTo.Load(), 0) }

// Wait returns when the work is done, and does it if no worker has taken it. Only the owner calls it.
func (t *Item) Wait() {
	t.TryRun()
	for spins := 1; !t.Finished(); spins++ {
		if spins%(1<<16) == 0 {
			runtime.Gosched()
		}
	}
}
