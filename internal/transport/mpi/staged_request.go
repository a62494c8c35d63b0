//go:build cgo && linux

package mpi

import (
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

func (s *staged) Isend(buf []byte, to, tag int) (transport.Request, error) {
	return startStaged(s.direct.Isend, false, buf, to, tag)
}

func (s *staged) Issend(buf []byte, to, tag int) (transport.Request, error) {
	return startStaged(s.direct.Issend, false, buf, to, tag)
}

func (s *staged) Irecv(buf []byte, from, tag int) (transport.Request, error) {
	return startStaged(s.direct.Irecv, true, buf, from, tag)
}

func (s *staged) IrecvGuarded(buf []byte, from, tag int) (transport.Request, error) {
	return startStaged(s.direct.IrecvGuarded, true, buf, from, tag)
}

type stagedRequest struct {
	direct  transport.Request
	buf     bounce
	receive bool
}

var stagedRequests memory.FreeList[stagedRequest]

func startStaged(start func([]byte, int, int) (transport.Request, error), receive bool, buf []byte, peer, tag int) (transport.Request, error) {
	newBounce := filledBounce
	if receive {
		newBounce = blankBounce
	}
	p, err := newBounce(buf)
	if err != nil {
		return nil, err
	}
	direct, err := start(p.seen, peer, tag)
	if err != nil || !p.copies() {
		p.free()
		return direct, err
	}
	q := stagedRequests.Take(create[stagedRequest])
	*q = stagedRequest{direct: direct, buf: p, receive: receive}
	return q, nil
}

func (q *stagedRequest) Wait() (transport.Status, error) {
	status, err := q.direct.Wait()
	q.finish(status, err)
	return status, err
}

func (q *stagedRequest) Cancel() (transport.Status, error) {
	status, err := transport.Cancel(q.direct)
	q.finish(status, err)
	return status, err
}

func (q *stagedRequest) Test() (transport.Status, bool, error) {
	status, done, err := q.direct.Test()
	if done || err != nil {
		q.finish(status, err)
	}
	return status, done, err
}

func (q *stagedRequest) finish(status transport.Status, err error) {
	if q.receive {
		q.buf.deliver(status.Bytes, err)
		q.buf.free()
	} else {
		q.buf.freeSent(err)
	}
	*q = stagedRequest{}
	stagedRequests.Put(q)
}

func (s *staged) Mprobe(from, tag int, wait bool) (transport.Message, transport.Status, error) {
	direct, status, err := s.direct.Mprobe(from, tag, wait)
	if direct == nil {
		return nil, status, err
	}
	m := stagedMessages.Take(create[stagedMessage])
	*m = stagedMessage{direct: direct, bytes: status.Bytes}
	return m, status, nil
}

type stagedMessage struct {
	direct transport.Message
	bytes  int
}

var stagedMessages memory.FreeList[stagedMessage]

func (m *stagedMessage) Recv(buf []byte) error {
	defer stagedMessages.Put(m)
	in, err := blankBounce(buf[:min(len(buf), m.bytes)])
	if err != nil {
		return err
	}
	defer in.free()
	err = m.direct.Recv(in.seen)
	in.deliver(m.bytes, err)
	return err
}
