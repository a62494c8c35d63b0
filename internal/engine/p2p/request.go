package p2p

import (
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/transport"
)

// request is the send of a compressed message, or a receive that may get one.
type request struct {
	comm  *Comm
	inner transport.Request // nil for a receive that completed as it started
	block *channel.Block    // of a send
	buf   []byte            // of a receive

	status transport.Status
	err    error
}

func (c *Comm) newRequest(r request) *request {
	q := c.idleRequests.Take(func() *request { return new(request) })
	*q = r
	q.comm = c
	return q
}

func (q *request) Wait() (transport.Status, error) {
	if q.inner != nil {
		q.status, q.err = q.inner.Wait()
	}
	return q.finish()
}

func (q *request) Cancel() (transport.Status, error) {
	if q.inner != nil {
		q.status, q.err = transport.Cancel(q.inner)
	}
	return q.finish()
}

func (q *request) Test() (transport.Status, bool, error) {
	if q.inner != nil {
		var done bool
		if q.status, done, q.err = q.inner.Test(); !done && q.err == nil {
			return transport.Status{}, false, nil
		}
	}
	s, err := q.finish()
	return s, true, err
}

func (q *request) finish() (transport.Status, error) {
	c, s, err := q.comm, q.status, q.err
	switch {
	case q.inner == nil:
	case q.block == nil:
		s, err = c.arrived(q.buf, s, err)
	case err == nil: // After an error the transport may still be reading the block.
		q.block.Release()
	}
	*q = request{}
	c.idleRequests.Put(q)
	return s, err
}
