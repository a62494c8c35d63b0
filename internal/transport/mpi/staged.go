//go:build cgo && linux

package mpi

import (
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// staged is a communicator that never shows Go's heap to MPI, for an MPI that may
// cache registrations. It opens no windows, since those are the caller's memory.
type staged struct {
	bufferless
	direct *comm
}

// bufferless is the methods that take no buffer, which staged passes straight on.
type bufferless interface {
	Rank() int
	Size() int
	Hosts() *topology.Hosts
	Probe(from, tag int, wait bool) (transport.Status, bool, error)
	Ibarrier() (transport.Request, error)
	Traffic() transport.Traffic
	transport.Placed
	transport.Interrupter
	transport.Lender
	Close() error

	Concurrent() bool
	PreferNative() bool
	Reduces(t transport.Type, op transport.Op) bool
	Barrier() error
}

var (
	_ transport.Native   = (*staged)(nil)
	_ transport.Guarded  = (*staged)(nil)
	_ transport.Threaded = (*staged)(nil)
)

func stage(c *comm) *staged { return &staged{bufferless: c, direct: c} }

func (s *staged) Split(color, key int) (transport.Comm, error) {
	part, err := s.direct.Split(color, key)
	if part == nil {
		return nil, err
	}
	return stage(part.(*comm)), nil
}

func (s *staged) Send(buf []byte, to, tag int) error {
	out, err := filledBounce(buf)
	if err != nil {
		return err
	}
	err = s.direct.Send(out.seen, to, tag)
	out.freeSent(err)
	return err
}

func (s *staged) Recv(buf []byte, from, tag int) (transport.Status, error) {
	in, err := blankBounce(buf)
	if err != nil {
		return transport.Status{}, err
	}
	defer in.free()
	status, err := s.direct.Recv(in.seen, from, tag)
	in.deliver(status.Bytes, err)
	return status, err
}

func (s *staged) Sendrecv(out []byte, to, sendTag int, in []byte, from, recvTag int) (status transport.Status, err error) {
	err = throughBounces(in, out, func(in, out []byte) (int, error) {
		status, err = s.direct.Sendrecv(out, to, sendTag, in, from, recvTag)
		return status.Bytes, err
	})
	return status, err
}
