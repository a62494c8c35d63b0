package post

import (
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// request is the send of a parcel, or a receive that may get one.
type request struct {
	inner transport.Request // nil for a receive that was over at its start
	block *channel.Block    // of a send
	comm  *Comm             // of a receive
	buf   []byte

	status transport.Status
	err    error
}

var idleRequests memory.FreeList[request]

func newRequest(r request) *request {
	q := idleRequests.Take(func() *request { return new(request) })
	*q = r
	return q
}

func (q *request) Wait() (transport.Status, error) {
	if q.inner != nil {
		q.status, q.err = q.inner.Wait()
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
	s, err := q.status, q.err
	if q.comm != nil {
		s, err = q.comm.arrived(q.buf, s, err)
	} else if err == nil { // After an error the transport may still be reading the block.
		q.block.Release()
	}
	*q = request{}
	idleRequests.Put(q)
	return s, err
}
