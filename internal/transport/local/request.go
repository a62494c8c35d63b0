package local

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/skein-hpc/skein/internal/transport"
)

type requestKind uint8

const (
	sending requestKind = iota
	receiving
	probing
	mprobing
	inBarrier
)

// The states of a request.
const (
	pending int32 = iota
	asleep        // pending, and its owner must be woken
	matched
)

const (
	// A waiter that has a core to itself spins for spinTime. That is longer than a
	// peer takes to wake up, so ranks that are in step never sleep. After a spin
	// that fails, later waits skip spinning; their number doubles each time, up to
	// maxSpinBackoff.
	spinTime       = 200 * time.Microsecond
	spinsPerYield  = 2048
	pollsPerYield  = 384 // A poll looks at the inlet too.
	maxSpinBackoff = 255

	// Sleeping overshoots, so the last sleepSlack of a wait for a paced link is
	// spent spinning.
	sleepSlack = 2 * time.Millisecond
)

// request is one operation. Until it is matched, the lock of the queue that it
// stands in guards its fields; afterwards they are its owner's.
type request struct {
	state    atomic.Int32
	kind     requestKind
	buffered bool // buf is a copy, and nobody waits for this send
	peer     int  // a send's destination, a receive's source, or in a barrier the owner's rank
	tag      int
	buf      []byte
	next     *request
	arrival  uint64 // its number in a backlog
	operand  [transport.CheckedAllreduceBytes / 8]uint64

	envelope
	err     error
	copying *transfer
	probed  *request

	owner   *Comm
	wake    chan struct{} // with room for a sleep on two requests
	sleeper chan struct{} // where the owner waits while the request is asleep
}

// envelope describes a message.
type envelope struct {
	transport.Status
	due time.Time // when a paced link will have delivered it
}

func (c *Comm) newRequest(kind requestKind, buf []byte, peer, tag int) *request {
	r := c.process.idleRequests.Take(func() *request { return &request{wake: make(chan struct{}, 2)} })
	r.kind, r.buf, r.peer, r.tag, r.owner = kind, buf, peer, tag, c
	return r
}

// finish recycles a request that nothing else refers to any more.
func (r *request) finish() (transport.Status, error) {
	status, err, p := r.Status, r.err, r.owner.process
	if r.copying != nil {
		r.copying.release()
	}
	*r = request{wake: r.wake}
	p.idleRequests.Put(r)
	return status, err
}

// match marks the request as matched, and wakes its owner.
func (r *request) match() {
	if r.state.Swap(matched) == asleep {
		r.sleeper <- struct{}{}
	}
}

// isMatched reports whether the request has been matched, perhaps by a message that was still in the inlet.
func (r *request) isMatched() bool {
	if r.state.Load() == matched {
		return true
	}
	r.owner.box.poll()
	return r.state.Load() == matched
}

// Wait implements [transport.Request].
func (r *request) Wait() (transport.Status, error) {
	if err := r.await(); err != nil {
		return transport.Status{}, err
	}
	return r.finish()
}

// Test implements [transport.Request].
func (r *request) Test() (transport.Status, bool, error) {
	if !r.isMatched() {
		return transport.Status{}, false, r.owner.idle()
	}
	if r.copying != nil {
		r.copying.work()
	}
	if !r.due.IsZero() && time.Until(r.due) > 0 {
		return transport.Status{}, false, r.owner.idle()
	}
	status, err := r.finish()
	return status, true, err
}

// await blocks until the request is complete. After an error the
// request may still be queued, and must not be recycled.
func (r *request) await() error {
	w := r.owner.world
	if !r.spin(r) {
		if err := w.park(r.owner.process, r.wake, parking{request: r}); err != nil && (!errors.Is(err, transport.ErrInterrupted) || r.giveUp()) {
			return err
		}
	}
	if r.copying != nil {
		r.copying.work()
	}
	for !r.due.IsZero() {
		left := time.Until(r.due)
		switch {
		case left <= 0:
			return nil
		case w.err() != nil:
			return w.err()
		case left > sleepSlack:
			time.Sleep(min(left-sleepSlack, watchInterval))
		default:
			runtime.Gosched()
		}
	}
	return nil
}

// spin polls for a short while, and reports whether r or other was matched.
func (r *request) spin(other *request) bool {
	p := r.owner.process
	switch {
	case r.isMatched():
		return true
	case r.owner.world.oversubscribed:
		return false
	case p.spinsToSkip.Load() > 0:
		p.spinsToSkip.Add(-1)
		return false
	}
	var began time.Time
	for round := 0; round < 2 || time.Since(began) < spinTime; round++ {
		for range pollsPerYield {
			if r.state.Load() == matched || other.isMatched() {
				if p.spinBackoff.Load() != 0 {
					p.spinBackoff.Store(0)
				}
				return true
			}
		}
		if round == 0 {
			began = time.Now()
		}
		runtime.Gosched() // The peer may be waiting for this core.
	}
	// The spin failed. Other processes may be keeping the peer off its core, or the
	// peer may need this one: back off.
	backoff := min(2*p.spinBackoff.Load()+1, maxSpinBackoff)
	p.spinBackoff.Store(backoff)
	p.spinsToSkip.Store(backoff - 1)
	return false
}
