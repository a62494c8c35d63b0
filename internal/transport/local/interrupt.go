package local

import "github.com/skein-hpc/skein/internal/transport"

// Interrupt implements [transport.Interrupter].
func (c *Comm) Interrupt() {
	c.process.mu.Lock()
	defer c.process.mu.Unlock()
	c.interrupts++
	c.process.rouse(c)
}

// Resume implements [transport.Interrupter].
func (c *Comm) Resume() {
	c.process.mu.Lock()
	defer c.process.mu.Unlock()
	c.interrupts--
}

// giveUp withdraws a request, and returns false if it has been matched after
// all. A barrier, and a send that an Mprobe has taken, cannot be withdrawn:
// they go on without their owner.
func (r *request) giveUp() bool {
	switch own := &r.owner.box; r.kind {
	case inBarrier:
	case sending:
		theirs := &r.owner.ends[r.peer].box
		theirs.withdraw(theirs.unexpected.from(r.Source), r)
	default:
		own.withdraw(&own.posted, r)
	}
	return r.state.Load() != matched
}

// Cancel implements [transport.Canceller].
func (r *request) Cancel() (transport.Status, error) {
	if !r.giveUp() {
		return r.Wait()
	}
	if r.kind == receiving { // Only a receive is recycled: other ranks may still refer to a send or a barrier.
		_, _ = r.finish()
	}
	return transport.Status{}, transport.ErrInterrupted
}
