package p2p

import (
	"runtime"

	"github.com/skein-hpc/skein/internal/transport"
)

// Recv implements [transport.Comm].
func (c *Comm) Recv(buf []byte, from, tag int) (transport.Status, error) {
	if !c.reaches(from) {
		return c.Comm.Recv(buf, from, tag)
	}
	p := pattern{from, tag}
	if u := c.takeOrEnter(p); u != nil {
		return u.receive(buf)
	}
	s, err := c.Comm.Recv(buf, from, tag)
	c.leave(p)
	return c.arrived(buf, s, err)
}

// Irecv implements [transport.Comm].
func (c *Comm) Irecv(buf []byte, from, tag int) (transport.Request, error) {
	return c.irecv(transport.Comm.Irecv, buf, from, tag)
}

// IrecvGuarded implements [transport.Guarded].
func (c *Comm) IrecvGuarded(buf []byte, from, tag int) (transport.Request, error) {
	return c.irecv(transport.IrecvGuarded, buf, from, tag)
}

type starter func(t transport.Comm, buf []byte, from, tag int) (transport.Request, error)

func (c *Comm) irecv(start starter, buf []byte, from, tag int) (transport.Request, error) {
	if !c.reaches(from) {
		return start(c.Comm, buf, from, tag)
	}
	c.mu.Lock()
	if u := c.take(pattern{from, tag}); u != nil {
		c.mu.Unlock()
		// It cannot be left to Wait, since the sender may be blocked until it is received.
		s, err := u.receive(buf)
		return c.newRequest(request{status: s, err: err}), nil
	}
	inner, err := start(c.Comm, buf, from, tag)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return c.newRequest(request{inner: inner, buf: buf}), nil
}

// Mprobe implements [transport.Comm].
func (c *Comm) Mprobe(from, tag int, wait bool) (transport.Message, transport.Status, error) {
	if !c.reaches(from) {
		return c.Comm.Mprobe(from, tag, wait)
	}
	p := pattern{from, tag}
	u := c.takeOrEnter(p)
	if u == nil {
		m, s, err := c.Comm.Mprobe(from, tag, wait)
		if c.leave(p); m == nil || !c.mayBeCompressed(s) {
			return m, s, err
		}
		u = c.newUnexpected(m, s)
	}
	s, err := u.describe()
	if err != nil {
		return nil, s, err
	}
	return u, s, nil
}

// Probe implements [transport.Comm]. If a message has a length that a compressed one can have, Probe must receive it
// early, which completes its send even if that is synchronous.
func (c *Comm) Probe(from, tag int, wait bool) (transport.Status, bool, error) {
	if !c.reaches(from) {
		return c.Comm.Probe(from, tag, wait)
	}
	for p := (pattern{from, tag}); ; {
		for !c.enter(p) {
			if s, found, err := c.describeUnexpected(p); found || err != nil {
				return s, found, err
			}
		}
		s, found, err := c.Comm.Probe(from, tag, wait)
		if c.leave(p); !found || err != nil || !c.mayBeCompressed(s) {
			return s, found, err
		}
		if moved, err := c.receiveEarly(s.Source); err != nil {
			return s, false, err
		} else if !moved {
			runtime.Gosched()
		}
	}
}

// Sleep implements [transport.Sleeper], where the transport does.
func (c *Comm) Sleep(from, tag int, r transport.Request) error {
	r = unwrap(r)
	sleeper, sleeps := c.Comm.(transport.Sleeper)
	p := pattern{from, tag}
	if !sleeps || r == nil || !c.enter(p) {
		return nil
	}
	defer c.leave(p)
	return sleeper.Sleep(from, tag, r)
}

// SleepAny implements [transport.Sleeper], where the transport does. The requests may be of any Comm, active or not.
func (c *Comm) SleepAny(requests []transport.Request) {
	for i := range requests {
		if requests[i] = unwrap(requests[i]); requests[i] == nil {
			return
		}
	}
	if sleeper, sleeps := c.Comm.(transport.Sleeper); sleeps {
		sleeper.SleepAny(requests)
	}
}

// unwrap gives the transport's own request, or nil if r has already completed.
func unwrap(r transport.Request) transport.Request {
	if q, ours := r.(*request); ours {
		return q.inner
	}
	return r
}
