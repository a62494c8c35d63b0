// Package workers runs work on spare cores. Whoever hands work over does it too if no worker has come,
// so none ever waits for a thread to wake.
package workers

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// Waking takes longer than a piece of work, so a worker waits busily for so long before it ends.
	patience = 300 * time.Microsecond
	// Work beyond this is left to its owner.
	queueLen = 256
)

// Pool is one rank's workers. Any number of goroutines may use it. It needs no closing.
type Pool struct {
	queue  chan *Ticket
	atWork []atomic.Bool
	starts []func() // made once, so that starting a worker allocates nothing
}

// New gives nil for fewer than two threads. The caller's own counts as one.
func New(threads int) *Pool {
	if threads < 2 {
		return nil
	}
	c := &Pool{queue: make(chan *Ticket, queueLen), atWork: make([]atomic.Bool, threads-1)}
	for i := range c.atWork {
		c.starts = append(c.starts, func() { c.work(i) })
	}
	return c
}

// Workers is the number of threads beside the caller's. c may be nil.
func (c *Pool) Workers() int {
	if c == nil {
		return 0
	}
	return len(c.atWork)
}

// Work is done once, by a worker from 1 up, or by its owner as worker 0.
type Work interface{ Do(worker int) }

// Ticket follows one piece of work at a time. The zero value is finished.
type Ticket struct {
	// offeredTo is nil once a thread has taken the work. A ticket stays in a pool's queue when its owner
	// does the work, and may then be offered to another pool, so a worker checks that the offer is to its own.
	offeredTo  atomic.Pointer[Pool]
	unfinished atomic.Bool
	work       Work
}

// Offer hands over work, under a ticket that is finished. A nil crew does it at once.
func (c *Pool) Offer(t *Ticket, w Work) {
	if c == nil {
		w.Do(0)
		return
	}
	t.work = w
	t.unfinished.Store(true)
	t.offeredTo.Store(c)
	select {
	case c.queue <- t:
	default:
	}
	for i := range c.atWork {
		if !c.atWork[i].Load() && !c.atWork[i].Swap(true) {
			// Go holds the latest goroutine back for this thread, and another takes it only after a sleep.
			go c.starts[i]()
			go idle()
			return
		}
	}
}

func idle() {}

func (c *Pool) work(i int) {
	defer c.atWork[i].Store(false)
	for last := time.Now(); time.Since(last) < patience; runtime.Gosched() {
		for range 256 {
			select {
			case t := <-c.queue:
				t.take(c, i+1)
				last = time.Now()
			default:
			}
		}
	}
}

// take fails if the owner was first. The ticket may then be on to other work for the same pool, which is as good.
func (t *Ticket) take(from *Pool, worker int) bool {
	if from == nil || t.offeredTo.Load() != from || !t.offeredTo.CompareAndSwap(from, nil) {
		return false
	}
	t.work.Do(worker)
	t.unfinished.Store(false)
	return true
}

// Finished reports whether the work is done, and its results may be read.
func (t *Ticket) Finished() bool { return !t.unfinished.Load() }

// Help has the owner do the work, and reports false if a worker has it already.
func (t *Ticket) Help() bool { return t.take(t.offeredTo.Load(), 0) }

// Wait is for the owner, and returns when the work is done.
func (t *Ticket) Wait() {
	t.Help()
	for spins := 1; !t.Finished(); spins++ {
		if spins%(1<<16) == 0 {
			runtime.Gosched()
		}
	}
}
