package skein

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Comm is one rank's end of a communicator: a set of ranks whose messages are
// apart from all others.
//
// Any number of goroutines may send and receive on it at once. Its collectives,
// non-blocking ones included, are started by one goroutine at a time, and by all
// ranks in the same order.
type Comm struct {
	job        *job
	rank, size int
	closed     atomic.Bool
	visits     atomic.Int32 // the calls that are inside the gate
	audit      *commAudit   // nil outside checking mode

	userWaits, privateWaits transport.Interrupter

	post       *p2p.Comm
	user       transport.Comm    // the caller's own messages: post, or what it wraps if it is not active
	sleeper    transport.Sleeper // nil where waiting is polling
	operations operations

	private      transport.Comm   // collectives
	native       transport.Native // nil unless the transport's own collectives are to be used
	meeter       transport.Meeter // nil unless the transport compares arguments cheaply
	compares     bool             // every collective compares its arguments between the ranks
	oneHost      bool
	concurrent   bool // a second goroutine may use the transport
	plain        *plain.Comm
	engine       *engine.Comm
	inCollective atomic.Bool
	background   background
	handle       Handle
	lent         func() error // frees the handle, if there is one

	// The buffer of a one-value call, which is filled before the collective begins.
	value      words
	valueInUse atomic.Bool

	// Scratch memory of the current collective.
	words   words
	lengths []int
	staged  []byte
	parts   [2][][]byte
	single  [2][1][]byte
	data    engine.Data
	verdict [1]verdict
}

var (
	errClosedComm = fmt.Errorf("the communicator cannot be used: %w", ErrClosed)
	errNilComm    = errors.New("the communicator is nil, which is what Split gives for a negative color")
)

// absent stands in for a nil Comm until [Comm.usable] turns the call away.
var absent = &Comm{size: 1}

func (c *Comm) orAbsent() *Comm {
	if c == nil {
		return absent
	}
	return c
}

// orPanic is for the calls that have no error to return.
func (c *Comm) orPanic(call string) *Comm {
	if c == nil {
		panic(nilCommError(call))
	}
	return c
}

// nilCommError is a call's name. It is put into words late, so that its callers can be inlined.
type nilCommError string

func (call nilCommError) Error() string { return failed(string(call), errNilComm).Error() }

func (c *Comm) usable() error {
	switch {
	case c == nil || c == absent:
		return errNilComm
	case c.closed.Load():
		return errClosedComm
	}
	return nil
}

// newComm is collective on user, which it takes over. Messages need [Comm.attach] too.
func newComm(j *job, user transport.Comm) (*Comm, error) {
	private, err := user.Split(0, user.Rank())
	if err != nil {
		return nil, errors.Join(err, user.Close())
	}
	c := &Comm{
		job: j, rank: user.Rank(), size: user.Size(), user: user, private: private, concurrent: true, oneHost: user.Hosts().Count() == 1,
		plain: plain.New(private), engine: j.engine.Over(private),
	}
	if native, ok := private.(transport.Native); ok && native.PreferNative() {
		c.native = native
	}
	if threads, ok := private.(transport.Threaded); ok {
		c.concurrent = threads.Concurrent()
	}
	c.userWaits, c.privateWaits = user.(transport.Interrupter), private.(transport.Interrupter)
	c.sleeper, _ = user.(transport.Sleeper)
	c.meeter, _ = private.(transport.Meeter)
	c.compares = c.meeter != nil || j.settings.Check
	c.background.init()
	j.enroll(c)
	return c, nil
}

func (c *Comm) attach(p *p2p.Comm) {
	if c.post = p; p.Active() {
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
	all, before, notes := c.orPanic("Traffic").user.Traffic(), c.job.measuring, c.job.audit.traffic()
	return Traffic{all.Messages - before.Messages - notes.Messages, all.Bytes - before.Bytes - notes.Bytes}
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
		c.audit.countSplit()
		user, err := c.private.Split(color, key)
		if err != nil || color < 0 {
			return err
		}
		if part, err = newComm(c.job, user); err != nil {
			return err
		}
		p := c.post.Copy(user)
		if kind == splitCall {
			p, err = c.post.Part(user, part.plain)
		}
		if part.attach(p); err == nil {
			part.audit, err = c.audit.part(part, color, kind == dupCall)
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
// Calls that other goroutines are blocked in end with [ErrClosed], as they do on every
// communicator when the rank returns. MPI cannot take a send back, so one that is ended may
// yet be delivered: leave its buffer unchanged. A [Request] that nobody is waiting for goes
// on, but a receive is cancelled once it has been waited for in vain for a second.
func (c *Comm) Close() error {
	if c == nil || !c.job.hold() {
		return nil
	}
	defer c.job.ending.RUnlock()
	if c.closed.Swap(true) {
		return nil
	}
	if err := c.endCollectives(c.outsideCollective); err != nil {
		return failed("Close", err)
	}
	return failed("Close", c.job.free(c.concurrent && (!c.background.idle() || c.visits.Load() > 0), func() error {
		c.evict()
		var err error
		if c.lent != nil {
			err = c.lent()
		}
		return errors.Join(err, c.private.Close(), c.user.Close())
	}))
}
