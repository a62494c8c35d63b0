//go:build cgo && linux

package mpi

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// pool recycles values. Unlike a sync.Pool it keeps those in use reachable, so that
// a request that the caller drops still pins the buffer that MPI is working on.
type pool[T any] struct {
	mu        sync.Mutex
	all, free []*T
}

var (
	requests pool[request]
	messages pool[message]
)

func (p *pool[T]) get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		p.all = append(p.all, new(T))
		return p.all[len(p.all)-1]
	}
	x := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return x
}

func (p *pool[T]) put(x *T) {
	p.mu.Lock()
	p.free = append(p.free, x)
	p.mu.Unlock()
}

func pin(p *runtime.Pinner, buf []byte) {
	if len(buf) > 0 {
		p.Pin(unsafe.SliceData(buf))
	}
}

type request struct {
	family   *family
	function libmpi.Function // that started it
	handle   uintptr
	room     int
	pinner   runtime.Pinner
}

func newRequest(buf []byte) *request {
	q := requests.get()
	pin(&q.pinner, buf)
	q.room = len(buf)
	return q
}

func (c *comm) start(f libmpi.Function, buf []byte, peer, tag int) (transport.Request, error) {
	return newRequest(buf).begin(c.family, f, c.Start(f, c.handle, buf, peer, tag))
}

func (q *request) begin(family *family, f libmpi.Function, r libmpi.Result) (transport.Request, error) {
	if r.Code() != 0 {
		q.recycle()
		return nil, family.Check(f, r.Code())
	}
	q.family, q.function, q.handle = family, f, r.Handle()
	return q, nil
}

func (q *request) recycle() {
	q.pinner.Unpin()
	q.family = nil
	requests.put(q)
}

func (q *request) Wait() (transport.Status, error) {
	s, _, err := q.finish(true)
	return s, err
}

func (q *request) Test() (transport.Status, bool, error) { return q.finish(false) }

func (q *request) finish(wait bool) (s transport.Status, done bool, err error) {
	receive := q.function == libmpi.Irecv
	q.family.breather.before(q.room)
	r := q.family.Finish(q.handle, receive, wait)
	switch {
	case !r.Done() && r.Code() == 0:
		return s, false, nil
	case receive:
		s, err = q.family.received(&r, q.room)
	default:
		err = q.family.Check(q.function, r.Code())
	}
	q.recycle()
	return s, true, err
}

type message struct {
	family  *family
	claimed libmpi.Result
}

func (m *message) Recv(buf []byte) error {
	r := m.family.RecvClaimed(&m.claimed, buf)
	_, err := m.family.received(&r, len(buf))
	messages.put(m)
	return err
}
