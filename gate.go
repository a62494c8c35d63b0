package skein

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"weak"
)

// Every call on messages passes its communicator's gate. So Close, and the end of the job, can
// interrupt the calls that are under way, and free nothing until those have left the transport.

var (
	errEnded = fmt.Errorf("the call was ended with its communicator: %w", ErrClosed)
	errStuck = errors.New("another goroutine is in a collective on the communicator, and cannot be made to leave it")
)

// visit is one call's stay inside the gate.
type visit struct {
	comm  *Comm
	late  bool      // it began after Close
	since time.Time // zero unless its time is reported
}

// enter admits a call to an open communicator.
func (c *Comm) enter() (visit, error) {
	if !c.admit() {
		return visit{}, errClosedComm
	}
	return visit{comm: c}.timed(), nil
}

func (c *Comm) admit() bool {
	if c.visits.Add(1); c.closed.Load() {
		c.visits.Add(-1)
		return false
	}
	return true
}

// admitBare admits a call that nothing times or audits, which then takes itself off c.visits.
// It spares the shortest messages the cost of a visit.
func (c *Comm) admitBare() bool { return c.audit == nil && c.job.counters == nil && c.admit() }

// reenter admits a call that finishes an earlier one, which it may do after Close, until the job ends.
func (c *Comm) reenter() (visit, error) {
	switch {
	case !c.closed.Load() && c.admit():
		return visit{comm: c}, nil
	case c.job.hold():
		return visit{comm: c, late: true}, nil
	}
	return visit{}, errEnded
}

func (v visit) timed() visit {
	if v.comm.job.counters != nil {
		v.since = time.Now()
	}
	return v
}

func (v *visit) leave() {
	j := v.comm.job
	if j.counters != nil && !v.since.IsZero() {
		j.counters.AddTimeSince(v.since)
	}
	if v.late {
		j.ending.RUnlock()
	} else {
		v.comm.visits.Add(-1)
	}
}

// hold reports false if the job has ended. Otherwise it does not until j.ending is unlocked.
func (j *job) hold() bool {
	if j.ending.RLock(); j.ended.Load() {
		j.ending.RUnlock()
		return false
	}
	return true
}

// evict ends the calls on a closed communicator, but lets its non-blocking collectives finish.
func (c *Comm) evict() {
	c.userWaits.Interrupt()
	defer c.userWaits.Resume()
	c.background.finish(nil)
	c.privateWaits.Interrupt() // for the Wait of an Ibarrier
	defer c.privateWaits.Resume()
	for p := new(patience); c.visits.Load() > 0; {
		p.pause()
	}
}

// endCollectives interrupts a closed communicator's collectives until over, which it waits a while for.
func (c *Comm) endCollectives(over func() bool) error {
	if over() {
		return nil
	}
	c.privateWaits.Interrupt()
	defer c.privateWaits.Resume()
	if !withinGrace(over) {
		return errStuck
	}
	return nil
}

func (c *Comm) outsideCollective() bool { return !c.inCollective.Load() }

func withinGrace(done func() bool) bool {
	for p := new(patience); !done(); p.pause() {
		if p.waited() > closeGrace {
			return false
		}
	}
	return true
}

// enroll lets the end of the job find c, and the garbage collector take it before then.
func (j *job) enroll(c *Comm) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.comms == nil {
		j.comms = map[weak.Pointer[Comm]]struct{}{}
	}
	if len(j.comms) >= j.pruneAt {
		maps.DeleteFunc(j.comms, func(p weak.Pointer[Comm], _ struct{}) bool { return p.Value() == nil })
		j.pruneAt = 2*len(j.comms) + 16
	}
	j.comms[weak.Make(c)] = struct{}{}
	c.closed.Store(j.ended.Load())
}

// end ends every call that the rank's goroutines are still in, and turns away later ones.
// The transport's own end frees the communicators that were left open.
func (j *job) end() error {
	j.mu.Lock()
	j.ended.Store(true)
	var all []*Comm
	for p := range j.comms {
		if c := p.Value(); c != nil {
			all = append(all, c)
		}
	}
	j.mu.Unlock()

	open := slices.DeleteFunc(slices.Clone(all), func(c *Comm) bool { return c.closed.Swap(true) })
	for _, c := range all {
		c.userWaits.Interrupt()
		defer c.userWaits.Resume()
	}
	for _, c := range open {
		withinGrace(c.background.idle)
		if err := c.endCollectives(c.background.idle); err != nil {
			return err
		}
	}
	for _, c := range all {
		if err := c.endCollectives(c.outsideCollective); err != nil {
			return err
		}
		c.evict()
		c.privateWaits.Interrupt()
		defer c.privateWaits.Resume()
	}
	j.ending.Lock()
	defer j.ending.Unlock()
	j.closing.Wait()
	return nil
}
