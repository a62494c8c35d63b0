package lifetime

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
)

// Job tracks one rank's communicators and windows, to close them when the rank returns.
// The zero value is ready to use.
type Job struct {
	// Counters gets the time spent in calls. It is nil unless a report is wanted.
	Counters *report.Counters

	ending  sync.RWMutex // read-locked during a Close, and during a call that began after one
	ended   atomic.Bool
	freeing sync.WaitGroup // the work that Free has left running

	mu      sync.Mutex
	windows []io.Closer // those still open, oldest first
	comms   []weak.Pointer[Comm]
	pruneAt int // the length of comms at which collected entries are next removed
}

// Add readies c for a communicator with those two transports. The job refers to c weakly,
// so a communicator that the program drops can be garbage collected.
func (j *Job) Add(c *Comm, messages, collectives transport.Interrupter, concurrent bool) {
	c.job, c.messages, c.collectives, c.concurrent = j, messages, collectives, concurrent
	c.Queue.init(concurrent)
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.comms) >= j.pruneAt {
		j.comms = slices.DeleteFunc(j.comms, func(p weak.Pointer[Comm]) bool { return p.Value() == nil })
		j.pruneAt = len(j.comms)*5/4 + 16
	}
	j.comms = append(j.comms, weak.Make(c))
	c.closed.Store(j.ended.Load())
}

// AddWindow records an open window, for [Job.CloseWindows].
func (j *Job) AddWindow(window io.Closer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.windows = append(j.windows, window)
}

// RemoveWindow forgets a window that has been closed.
func (j *Job) RemoveWindow(window io.Closer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.windows = slices.DeleteFunc(j.windows, func(w io.Closer) bool { return w == window })
}

// CloseWindows closes the windows that are still open, oldest first. MPICH crashes if one is open at the end.
func (j *Job) CloseWindows() error {
	j.mu.Lock()
	open := slices.Clone(j.windows)
	j.mu.Unlock()
	for _, w := range open {
		if err := w.Close(); err != nil {
			return err
		}
	}
	return nil
}

// Free runs work, the part of a Close that depends on the other ranks. With detach, it waits for at
// most [Grace], and then leaves work to finish on its own goroutine. A Close that a failing rank
// has deferred would otherwise wait for ranks that never come, and the job would never end.
func (j *Job) Free(detach bool, work func() error) error {
	if !detach {
		return work()
	}
	done := make(chan error, 1)
	j.freeing.Go(func() { done <- work() })
	select {
	case err := <-done:
		return err
	case <-time.After(Grace):
		return nil
	}
}

// Ended reports whether [Job.End] has been called.
func (j *Job) Ended() bool { return j.ended.Load() }

// hold keeps End from returning until the caller read-unlocks j.ending.
// It reports false, and holds nothing, if the job has ended already.
func (j *Job) hold() bool {
	if j.ending.RLock(); j.ended.Load() {
		j.ending.RUnlock()
		return false
	}
	return true
}

// End interrupts every call that the rank's goroutines are still in, waits for them to return, and
// refuses later ones. Communicators that were left open are freed when the transport shuts down.
func (j *Job) End() error {
	j.mu.Lock()
	j.ended.Store(true)
	var all []*Comm
	for _, p := range j.comms {
		if c := p.Value(); c != nil {
			all = append(all, c)
		}
	}
	j.mu.Unlock()

	open := slices.DeleteFunc(slices.Clone(all), func(c *Comm) bool { return c.closed.Swap(true) })
	for _, c := range all {
		c.messages.Interrupt()
		defer c.messages.Resume()
	}
	for _, c := range open {
		withinGrace(c.Queue.Idle)
		if err := c.interruptCollectives(c.Queue.Idle); err != nil {
			return err
		}
	}
	for _, c := range all {
		if err := c.interruptCollectives(c.outsideCollective); err != nil {
			return err
		}
		c.drain()
		c.collectives.Interrupt()
		defer c.collectives.Resume()
	}
	j.ending.Lock()
	defer j.ending.Unlock()
	j.freeing.Wait()
	return nil
}
