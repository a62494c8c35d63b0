package local

import (
	"reflect"
	"slices"

	"github.com/skein-hpc/skein/internal/transport"
)

// parking is a request that a goroutine sleeps on.
type parking struct {
	*request
	oneOfMany bool
	site      *site // nil outside checking mode
}

// park sleeps until the request is matched, or else other is, which may be nil.
// The watchdog looks for this function's name in stacks.
func (r *request) park(other *request) error {
	if !r.state.CompareAndSwap(pending, asleep) {
		return nil
	}
	w, p := r.owner.world, r.owner.process
	var otherWake, otherInterrupted chan struct{}
	if other != nil {
		if !other.state.CompareAndSwap(pending, asleep) {
			r.cancelSleep()
			return nil
		}
		otherWake = other.wake
	}
	site := w.here()
	p.mu.Lock()
	p.parked = append(p.parked, parking{request: r, site: site})
	p.parks++
	interrupted := r.owner.interruption()
	if other != nil {
		otherInterrupted = other.owner.interruption()
	}
	p.mu.Unlock()
	defer site.release()
	defer p.unpark(r)

	ended := false
	select {
	case <-r.wake:
		other.cancelSleep()
		return nil
	case <-otherWake:
		r.cancelSleep()
		return nil
	case <-interrupted:
	case <-otherInterrupted:
	case <-w.ctx.Done():
		ended = true
	}
	switch other.cancelSleep(); {
	case r.cancelSleep():
		return nil
	case ended:
		return w.fail(nil)
	}
	return transport.ErrInterrupted
}

func (p *process) unpark(requests ...*request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range requests {
		i := slices.IndexFunc(p.parked, func(k parking) bool { return k.request == r })
		p.parked = slices.Delete(p.parked, i, i+1)
	}
}

// cancelSleep takes r out of the state asleep. If r was matched meanwhile, it
// consumes the wake-up and returns true.
func (r *request) cancelSleep() bool {
	if r == nil || r.state.CompareAndSwap(asleep, pending) {
		return false
	}
	<-r.wake
	return true
}

// mostSleptOn is the most requests that SleepAny sleeps on, since
// reflect.Select limits its cases.
const mostSleptOn = 1 << 14

// SleepAny implements [transport.Sleeper]. The watchdog looks for this function's name in stacks.
func (c *Comm) SleepAny(requests []transport.Request) {
	var sleeping []*request
	for _, each := range requests[:min(len(requests), mostSleptOn)] {
		r, ours := each.(*request)
		if !ours || r.owner.process != c.process || !r.state.CompareAndSwap(pending, asleep) {
			break
		}
		sleeping = append(sleeping, r)
	}
	woken := -1
	if len(sleeping) == len(requests) {
		site := c.world.here()
		woken, _, _ = reflect.Select(c.parkAll(sleeping, site))
		c.process.unpark(sleeping...)
		site.release()
	}
	for i, r := range sleeping {
		if i != woken {
			r.cancelSleep()
		}
	}
}

// parkAll registers the requests as parked, and returns the select cases that
// may end the sleep. The first are the requests' own wake-ups, in order.
func (c *Comm) parkAll(requests []*request, site *site) []reflect.SelectCase {
	on := func(ch <-chan struct{}) reflect.SelectCase {
		return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)}
	}
	p, n := c.process, len(requests)
	cases := make([]reflect.SelectCase, 2*n, 2*n+1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parks++
	for i, r := range requests {
		p.parked = append(p.parked, parking{r, n > 1, site})
		cases[i], cases[n+i] = on(r.wake), on(r.owner.interruption())
	}
	return append(cases, on(c.world.ctx.Done()))
}
