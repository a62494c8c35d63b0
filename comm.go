package skein

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Comm is one rank's end of a communicator: a set of ranks whose messages never match those of another
// communicator.
//
// Any number of goroutines may send and receive on it at once. Its collectives,
// non-blocking ones included, are started by one goroutine at a time, and by all
// ranks in the same order.
type Comm struct {
	job        *job
	rank, size int
	life       lifetime.Comm // the calls in flight, and whether c is closed
	checker    *check.Comm   // nil outside checking mode

	p2p        *p2p.Comm
	user       transport.Comm     // carries the caller's messages: p2p if that may compress, or else the bare transport
	sleeper    transport.Sleeper  // nil under MPI, where a wait must poll
	progress   *lifetime.Progress // nil on goroutine ranks, and where no second goroutine may call MPI
	operations memory.FreeList[operation]
	records    recordPool

	private        transport.Comm           // carries the collectives
	native         transport.Native         // nil unless the transport's own collectives are to be used
	barrierChecker transport.BarrierChecker // nil unless the transport compares arguments cheaply
	compares       bool                     // every collective compares its arguments between the ranks
	oneHost        bool
	plain          *plain.Comm
	direct         *plain.Direct // nil unless the ranks are to read each other's memory
	engine         *engine.Comm
	byHost         *byHost // nil unless calls may be made by plans that know the hosts
	handle         Handle
	freeHandle     func() error // frees the handle, if there is one

	// value is the buffer of a one-value call. It is filled before the collective begins, so it has a guard of its
	// own.
	value      words
	valueInUse atomic.Bool

	// Scratch memory of the current collective.
	words    words
	lengths  []int
	staged   []byte
	parts    [2][][]byte
	single   [2][1][]byte
	data     engine.Data
	comparer check.Comparer
}

var errNilComm = errors.New("the communicator is nil, which is what Split gives for a negative color")

// nilComm takes the place of a nil Comm while a call's arguments are checked, until [Comm.usable] refuses the call.
var nilComm = &Comm{size: 1}

func (c *Comm) orNilComm() *Comm {
	if c == nil {
		return nilComm
	}
	return c
}

// orPanic panics if c is nil. It is for the calls that have no error to return.
func (c *Comm) orPanic(call string) *Comm {
	if c == nil {
		panic(nilCommError(call))
	}
	return c
}

// nilCommError is the panic of the named call on a nil Comm. It formats its text only when asked, so that Rank and
// Size can be inlined.
type nilCommError string

func (call nilCommError) Error() string { return failed(string(call), errNilComm).Error() }

func (c *Comm) usable() error {
	switch {
	case c == nil || c == nilComm:
		return errNilComm
	case c.life.Closed():
		return lifetime.ErrClosedComm
	}
	return nil
}

// newComm makes a Comm that owns the transport user. It is collective. The Comm can send messages only after
// [Comm.attach].
func newComm(j *job, user transport.Comm) (*Comm, error) {
	private, err := user.Split(0, user.Rank())
	if err != nil {
		return nil, errors.Join(err, user.Close())
	}
	c := &Comm{
		job: j, rank: user.Rank(), size: user.Size(), user: user, private: private, oneHost: user.Hosts().Count() == 1,
		plain: plain.New(private), direct: plain.NewDirect(private), engine: j.engine.Over(private),
	}
	if native, ok := private.(transport.Native); ok && native.PreferNative() {
		c.native = native
	}
	c.byHost = newByHost(c)
	c.sleeper, _ = user.(transport.Sleeper)
	c.barrierChecker, _ = private.(transport.BarrierChecker)
	c.compares = c.barrierChecker != nil || j.settings.Check
	threads, limited := private.(transport.Threaded)
	j.life.Add(&c.life, user.(transport.Interrupter), private.(transport.Interrupter), !limited || threads.Concurrent())
	if c.sleeper == nil {
		// A probe that finds nothing moves all of MPI's transfers on. An error shows when they are waited for.
		c.progress = lifetime.NewProgress(&c.life, func() { _, _, _ = private.Probe(c.rank, transport.MaxTag, false) })
	}
	return c, nil
}

// eagerBytes is a length that MPI sends between hosts without waiting for the receiver.
const eagerBytes = 8 << 10

// needsProgress reports whether a transfer with peer, which may be AnySource, would stand still until it is waited for.
func (c *Comm) needsProgress(bytes, peer int) bool {
	return bytes > eagerBytes && !c.oneHost && (peer == AnySource || c.Host(peer) != c.Host(c.rank))
}

// attach routes c's point-to-point messages through p, if p may compress them.
func (c *Comm) attach(p *p2p.Comm) {
	if c.p2p = p; p.Active() {
		c.user = p
		c.engine.Locate(p.WorldRank)
		if c.sleeper != nil {
			c.sleeper = p
		}
	}
}

// Rank is this rank's number, from 0.
func (c *Comm) Rank() int { return c.orPanic("Rank").rank }

// Size is the number of ranks.
func (c *Comm) Size() int { return c.orPanic("Size").size }

// Context is done once the job has failed or been cancelled. Long work between
// calls should watch it.
func (c *Comm) Context() context.Context { return c.orPanic("Context").job.ctx }

// Checking reports whether the job is in checking mode, so that code built on this
// package can make its own costly checks then. It is not collective.
func (c *Comm) Checking() bool { return c.job.settings.Check }

// Host is the number of the machine that a rank runs on, counted from 0 in order
// of lowest rank, or -1 if there is no such rank. It is not collective.
// Split(c.Host(c.Rank()), 0) gives a communicator per machine.
func (c *Comm) Host(rank int) int {
	if rank < 0 || rank >= c.orPanic("Host").size {
		return -1
	}
	return c.user.Hosts().Of[rank]
}

// Traffic is an amount of messages, and of bytes in them after any compression.
type Traffic struct {
	Messages, Bytes int64
}

// Traffic is what this rank has sent so far, on all its communicators. It is
// not collective. It leaves out the collectives that Skein hands to MPI whole.
func (c *Comm) Traffic() Traffic {
	all, before, checking := c.orPanic("Traffic").user.Traffic(), c.job.measuring, c.job.checker.Traffic()
	return Traffic{all.Messages - before.Messages - checking.Messages, all.Bytes - before.Bytes - checking.Bytes}
}

func checkRank(role string, rank, size int) error {
	if rank < 0 || rank >= size {
		return fmt.Errorf("%s %d is outside the communicator's ranks 0 to %d", role, rank, size-1)
	}
	return nil
}

// Split gives the ranks that pass the same color a communicator of their own,
// in which they are ordered by key and then by rank. A rank that passes a
// negative color gets nil, on which every call that returns an error fails, except
// Close. It is collective.
func (c *Comm) Split(color, key int) (*Comm, error) { return c.split(splitCall, color, key) }

// Dup gives a new communicator of the same ranks. It is collective.
func (c *Comm) Dup() (*Comm, error) { return c.split(dupCall, 0, 0) }

func (c *Comm) split(kind kind, color, key int) (part *Comm, err error) {
	k := c.newCall(kind)
	err = k.run(func() error {
		c.checker.CountSplit()
		user, err := c.private.Split(color, key)
		if err != nil || color < 0 {
			return err
		}
		if part, err = newComm(c.job, user); err != nil {
			return err
		}
		if kind == dupCall {
			part.attach(c.p2p.Copy(user))
			part.checker = c.checker.Dup()
			return nil
		}
		p, err := c.p2p.Part(user, part.plain)
		if part.attach(p); err == nil {
			part.checker, err = c.checker.Split(color, part.size, part.allgatherCounts)
		}
		return err
	})
	return part, err
}

// Close frees the communicator. It is collective, but safe to defer: it does not
// wait for the other ranks, except for up to a second where non-blocking
// collectives are unfinished. It does nothing to a nil Comm or a closed one.
// Those made from c stay open, and [Run] closes the one that it made.
//
// Calls that other goroutines are blocked in end with [ErrClosed], as they do on every communicator when the rank
// returns. MPI cannot cancel a send, so one that is ended may yet be delivered: leave its buffer unchanged. A
// [Request] that nobody is waiting for goes on, and may be waited for later. If it is a receive, that wait cancels
// it after a second.
func (c *Comm) Close() error {
	if c == nil {
		return nil
	}
	return failed("Close", c.life.Close(func() error {
		var err error
		if c.freeHandle != nil {
			err = c.freeHandle()
		}
		return errors.Join(err, c.private.Close(), c.user.Close())
	}))
}
