package local

import "github.com/skein-hpc/skein/internal/transport"

// Interrupt implements [transport.Interrupter].
func (c *Comm) Interrupt() {
	c.process.mu.Lock()
	defer c.process.mu.Unlock()
	if c.interrupts++; c.interrupts == 1 {
		close(c.interruption())
	}
}

// Resume implements [transport.Interrupter].
func (c *Comm) Resume() {
	c.process.mu.Lock()
	defer c.process.mu.Unlock()
	if c.interrupts--; c.interrupts == 0 {
		c.interrupted = nil
	}
}

// interruption needs the process's lock.
func (c *Comm) interruption() chan struct{} {
	if c.interrupted == nil {
		c.interrupted = make(chan struct{})
	}
	return c.interrupted
}

// giveUp takes a request back if it can. It reports false if the request has been matched after all.
// A meeting, and a send that has been claimed, are left to go on without their owner.
func (r *request) giveUp() bool {
	switch own := &r.owner.box; r.kind {
	case meeting:
	case sending:
		theirs := &r.owner.ends[r.peer].box
		theirs.withdraw(&theirs.arrived, r)
	default:
		own.withdraw(&own.waiting, r)
	}
	return r.state.Load() != matched
}

// Cancel implements [transport.Canceller].
func (r *request) Cancel() (transport.Status, error) {
	if !r.giveUp() {
		return r.Wait()
	}
	if r.kind == receiving { // Others may still refer to a send or a meeting.
		_, _ = r.finish()
	}
	return transport.Status{}, transport.ErrInterrupted
}
