// Package lifetime tracks the Go library's calls in flight, so that a communicator can be closed,
// and a rank can return, while other goroutines are still in calls.
//
// Each [Comm] counts the point-to-point calls that are in its transport, and knows whether a
// collective is. Closing refuses new calls, interrupts those in flight, and frees nothing until
// they have returned. A [Job] does the same for all of a rank's communicators when the rank ends.
//
// A [Mapping] tells whether memory that the library has handed out is still there.
package lifetime

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/skein-hpc/skein/internal/report"

	"github.com/skein-hpc/skein/internal/transport"
)

// Grace is how long a Close waits for the other ranks, or for a goroutine to leave a collective.
const Grace = time.Second

var (
	// ErrClosed is the root package's error of that name.
	ErrClosed = errors.New("it is closed")
	// ErrClosedComm is the error of a call that begins on a closed communicator.
	ErrClosedComm = fmt.Errorf("the communicator cannot be used: %w", ErrClosed)
	// ErrEnded is the error of a call that was in flight when its communicator was closed.
	ErrEnded = fmt.Errorf("the call was ended with its communicator: %w", ErrClosed)
	// ErrConcurrent is the error of a collective that begins during another on the same communicator.
	ErrConcurrent = errors.New("another goroutine is in a collective on this communicator; give each its own with Dup")

	errStuck = errors.New("another goroutine is in a collective on the communicator, and cannot be made to leave it")
)

// Comm tracks the calls in flight on one communicator. [Job.Add] readies it.
type Comm struct {
	job          *Job
	closed       atomic.Bool
	inFlight     atomic.Int32 // point-to-point calls, and waits for requests
	inCollective atomic.Bool
	concurrent   bool // a second goroutine may use the transport

	messages, collectives transport.Interrupter

	// Queue holds the non-blocking collectives.
	Queue Queue
}

// Closed reports whether the communicator has been closed, or its job has ended.
func (c *Comm) Closed() bool { return c.closed.Load() }

// Concurrent reports whether a second goroutine may use the communicator's transport.
func (c *Comm) Concurrent() bool { return c.concurrent }

// Acquire counts a call as in flight until [Comm.Release], or reports false if c is closed.
// It is the cheap form of [Comm.Enter], for a call that is not timed.
func (c *Comm) Acquire() bool {
	if c.inFlight.Add(1); c.closed.Load() {
		c.inFlight.Add(-1)
		return false
	}
	return true
}

// Release follows an Acquire that reported true.
func (c *Comm) Release() { c.inFlight.Add(-1) }

// Entry is one call in flight. The call ends it with [Entry.Leave].
type Entry struct {
	comm       *Comm
	afterClose bool
	since      time.Time // zero unless the call's time goes into the report
}

// Enter counts a new call as in flight, and times it. It fails if c is closed.
func (c *Comm) Enter() (Entry, error) {
	if !c.Acquire() {
		return Entry{}, ErrClosedComm
	}
	return Entry{comm: c}.Timed(), nil
}

// Reenter is Enter, untimed, for a call that finishes an earlier one, such as Wait.
// Such a call is allowed after Close, until the job ends.
func (c *Comm) Reenter() (Entry, error) {
	switch {
	case !c.closed.Load() && c.Acquire():
		return Entry{comm: c}, nil
	case c.job.hold():
		return Entry{comm: c, afterClose: true}, nil
	}
	return Entry{}, ErrEnded
}

// Timed makes Leave add the time from now to the job's report, if there is one.
func (e Entry) Timed() Entry {
	if e.comm.job.Counters != nil {
		e.since = time.Now()
	}
	return e
}

// AfterClose reports whether the call began on a communicator that was already closed.
func (e *Entry) AfterClose() bool { return e.afterClose }

// Leave ends the call.
func (e *Entry) Leave() {
	j := e.comm.job
	if j.Counters != nil && !e.since.IsZero() {
		j.Counters.AddTimeSince(report.PointToPoint, e.since)
	}
	if e.afterClose {
		j.ending.RUnlock()
	} else {
		e.comm.inFlight.Add(-1)
	}
}

// BeginCollective gives the caller the sole right to collectives on c, until [Comm.EndCollective].
func (c *Comm) BeginCollective() error {
	if !c.inCollective.CompareAndSwap(false, true) {
		return ErrConcurrent
	}
	if c.closed.Load() { // Close may have looked for a collective just before the swap, and found none.
		c.EndCollective()
		return ErrClosedComm
	}
	return nil
}

// EndCollective follows a BeginCollective that succeeded.
func (c *Comm) EndCollective() { c.inCollective.Store(false) }

// Close refuses new calls, ends those in flight, and then calls free. If there are calls to wait
// for, Close may return first: see [Job.Free]. It does nothing if c is closed or its job has ended.
func (c *Comm) Close(free func() error) error {
	if !c.job.hold() {
		return nil
	}
	defer c.job.ending.RUnlock()
	if c.closed.Swap(true) {
		return nil
	}
	if err := c.interruptCollectives(c.outsideCollective); err != nil {
		return err
	}
	return c.job.Free(c.concurrent && (!c.Queue.Idle() || c.inFlight.Load() > 0), func() error {
		c.drain()
		return free()
	})
}

// drain interrupts the calls in flight on a closed communicator, and waits until they have
// returned. It lets the non-blocking collectives finish.
func (c *Comm) drain() {
	c.messages.Interrupt()
	defer c.messages.Resume()
	c.Queue.Finish(nil)
	c.collectives.Interrupt() // The Wait of an Ibarrier blocks there.
	defer c.collectives.Resume()
	for b := new(Backoff); c.inFlight.Load() > 0; {
		b.Pause()
	}
}

// interruptCollectives interrupts a closed communicator's collectives until over reports true.
// It fails if that takes longer than [Grace].
func (c *Comm) interruptCollectives(over func() bool) error {
	if over() {
		return nil
	}
	c.collectives.Interrupt()
	defer c.collectives.Resume()
	if !withinGrace(over) {
		return errStuck
	}
	return nil
}

func (c *Comm) outsideCollective() bool { return !c.inCollective.Load() }

// withinGrace polls done for up to [Grace], and reports whether it became true.
func withinGrace(done func() bool) bool {
	for b := new(Backoff); !done(); b.Pause() {
		if b.Waited() > Grace {
			return false
		}
	}
	return true
}
