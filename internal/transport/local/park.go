package local

import (
	"slices"

	"github.com/skein-hpc/skein/internal/transport"
)

// parking is a request that a goroutine sleeps on.
type parking struct {
	*request
	role role
	site *site // nil outside checking mode
}

// role says what the watchdog may conclude from a sleeping request.
type role uint8

const (
	needed    role = iota // its goroutine cannot go on without it
	oneOfMany             // another request may end the sleep
	aside                 // its goroutine only serves it meanwhile
)

// park sleeps until one of the requests is matched, and sends to wake for each that is. It fails if a communicator of
// theirs is interrupted first, or the job ends. The watchdog looks for this function's name in stacks.
func (w *world) park(p *process, wake chan struct{}, requests ...parking) error {
	if w.inlets {
		countSleepers(requests, 1)
		defer countSleepers(requests, -1)
	}
	site := w.here()
	defer site.release()
	asleep := p.fallAsleep(wake, requests, site)
	taken := 0
	if asleep == len(requests) {
		<-wake
		taken++
	}
	for range p.getUp(requests[:asleep]) - taken {
		<-wake
	}
	if slices.ContainsFunc(requests, func(k parking) bool { return k.state.Load() == matched }) {
		return nil
	}
	if err := w.err(); err != nil {
		return err
	}
	return transport.ErrInterrupted
}

func countSleepers(requests []parking, change int32) {
	for _, k := range requests {
		if box := &k.owner.box; k.kind != sending && k.kind != inBarrier {
			box.inlet.sleepers.Add(change)
			box.poll()
		}
	}
}

// fallAsleep puts the requests to sleep in turn, until one need not or may not. It returns how many it did.
func (p *process) fallAsleep(wake chan struct{}, requests []parking, site *site) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parks++
	for i, k := range requests {
		k.sleeper, k.site = wake, site
		if k.owner.interrupts > 0 || k.owner.world.err() != nil || !k.state.CompareAndSwap(pending, asleep) {
			return i
		}
		p.parked = append(p.parked, k)
	}
	return len(requests)
}

// getUp undoes fallAsleep. It returns how many of the requests others have woken, each with a send on the channel.
func (p *process) getUp(requests []parking) (woken int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, k := range requests {
		if !k.state.CompareAndSwap(asleep, pending) {
			woken++
		}
	}
	if len(requests) > 0 { // They were appended together, and so are consecutive.
		i := slices.IndexFunc(p.parked, func(k parking) bool { return k.request == requests[0].request })
		p.parked = slices.Delete(p.parked, i, i+len(requests))
	}
	return woken
}

// rouse wakes the requests that sleep on c, or on any communicator if c is nil, without a match. The caller holds p.mu.
func (p *process) rouse(c *Comm) {
	for _, k := range p.parked {
		if (c == nil || k.owner == c) && k.state.CompareAndSwap(asleep, pending) {
			k.sleeper <- struct{}{}
		}
	}
}

// SleepAny implements [transport.Sleeper].
func (c *Comm) SleepAny(requests []transport.Request) {
	sleeping := make([]parking, len(requests))
	for i, each := range requests {
		r, ours := each.(*request)
		if !ours || r.owner.process != c.process {
			return
		}
		if sleeping[i].request = r; len(requests) > 1 {
			sleeping[i].role = oneOfMany
		}
	}
	if len(sleeping) > 0 {
		_ = c.world.park(c.process, make(chan struct{}, len(sleeping)), sleeping...) // The caller's next poll finds the cause.
	}
}
