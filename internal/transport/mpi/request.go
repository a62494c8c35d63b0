//go:build cgo && linux

package mpi

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

var (
	idleRequests memory.FreeList[request]
	idleMessages memory.FreeList[message]
	// allRequests keeps every request reachable, so that one which its caller drops still pins the buffer
	// that MPI is working on.
	allRequests sync.Map
)

func create[T any]() *T { return new(T) }

func createRequest() *request {
	q := new(request)
	allRequests.Store(q, nil)
	return q
}

func pin(p *runtime.Pinner, buf []byte) {
	if len(buf) > 0 {
		p.Pin(unsafe.SliceData(buf))
	}
}

type request struct {
	comm     *comm
	function libmpi.Function // that started it
	handle   uintptr
	room     int
	pinner   runtime.Pinner
}

func newRequest(buf []byte) *request {
	q := idleRequests.Take(createRequest)
	pin(&q.pinner, buf)
	q.room = len(buf)
	return q
}

func (c *comm) start(f libmpi.Function, buf []byte, peer, tag int) (transport.Request, error) {
	return newRequest(buf).begin(c, f, c.Start(f, c.handle, buf, peer, tag))
}

func (q *request) begin(c *comm, f libmpi.Function, r libmpi.Result) (transport.Request, error) {
	if r.Code() != 0 {
		q.recycle()
		return nil, c.Check(f, r.Code())
	}
	q.comm, q.function, q.handle = c, f, r.Handle()
	return q, nil
}

func (q *request) recycle() {
	q.pinner.Unpin()
	q.comm = nil
	idleRequests.Put(q)
}

// abandon pins, for ever, the buffer of a send that cannot be cancelled.
func abandon(buf []byte) error {
	newRequest(buf)
	return transport.ErrInterrupted
}

func (q *request) receives() bool { return q.function == libmpi.Irecv }

func (q *request) Wait() (transport.Status, error) { return q.wait(&q.comm.stop) }

func (q *request) Cancel() (transport.Status, error) {
	var now libmpi.Stop
	now.Store(1)
	return q.wait(&now)
}

func (q *request) wait(stop *libmpi.Stop) (transport.Status, error) {
	q.comm.yielder.before(q.room)
	r := q.comm.Wait(q.handle, q.receives(), stop)
	if r.Stopped() && !q.receives() {
		return transport.Status{}, transport.ErrInterrupted // MPI still has the buffer, which stays pinned.
	}
	return q.finish(&r)
}

func (q *request) Test() (transport.Status, bool, error) {
	q.comm.yielder.before(q.room)
	r := q.comm.Finish(q.handle, q.receives(), false)
	if !r.Done() && r.Code() == 0 {
		return transport.Status{}, false, nil
	}
	s, err := q.finish(&r)
	return s, true, err
}

func (q *request) finish(r *libmpi.Result) (transport.Status, error) {
	defer q.recycle()
	if q.receives() {
		return q.comm.received(r, q.room)
	}
	return transport.Status{}, q.comm.Check(q.function, r.Code())
}

type message struct {
	family  *family
	matched libmpi.Result
}

func (m *message) Recv(buf []byte) error {
	r := m.family.RecvMatched(&m.matched, buf)
	_, err := m.family.received(&r, len(buf))
	idleMessages.Put(m)
	return err
}
