//go:build cgo && linux

package mpi

import (
	"errors"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

type comm struct {
	*family
	handle   uintptr
	rank     int
	hosts    *topology.Hosts
	borrowed bool // Close must not free the handle
	stop     libmpi.Stop
}

var (
	_ transport.Native       = (*comm)(nil)
	_ transport.WindowOpener = (*comm)(nil)
	_ transport.Interrupter  = (*comm)(nil)
)

func (c *comm) Rank() int              { return c.rank }
func (c *comm) Size() int              { return c.hosts.Ranks() }
func (c *comm) Hosts() *topology.Hosts { return c.hosts }

func (c *comm) Interrupt() { c.stop.Add(1) }
func (c *comm) Resume()    { c.stop.Add(-1) }

func (c *comm) Traffic() transport.Traffic {
	return transport.Traffic{Messages: c.messages.Load(), Bytes: c.bytes.Load()}
}

func (f *family) count(message []byte) {
	f.messages.Add(1)
	f.bytes.Add(int64(len(message)))
}

func (c *comm) Send(buf []byte, to, tag int) error {
	r := c.Port.Send(c.handle, buf, to, tag, &c.stop)
	c.count(buf)
	if r.Stopped() {
		return abandon(buf)
	}
	if len(buf) > callBytes { // After a short send, a yield would only delay the receive that follows.
		c.yielder.before(len(buf))
	}
	return c.Check(libmpi.Isend, r.Code())
}

func (c *comm) Recv(buf []byte, from, tag int) (transport.Status, error) {
	c.yielder.before(len(buf))
	r := c.Port.Recv(c.handle, buf, from, tag, &c.stop)
	return c.received(&r, len(buf))
}

func (c *comm) Sendrecv(out []byte, to, sendTag int, in []byte, from, recvTag int) (transport.Status, error) {
	c.yielder.before(len(in))
	r := c.Port.Sendrecv(c.handle, out, to, sendTag, in, from, recvTag, &c.stop)
	c.count(out)
	if r.Stopped() {
		return transport.Status{}, abandon(out)
	}
	return c.received(&r, len(in))
}

// received turns the result of a receive into a buffer of room bytes into a status and an error.
func (f *family) received(r *libmpi.Result, room int) (transport.Status, error) {
	s := r.Status()
	if r.Stopped() {
		return s, transport.ErrInterrupted
	}
	if r.Code() == 0 && s.Bytes > room {
		return s, &transport.TruncatedError{Source: s.Source, Tag: s.Tag, Bytes: s.Bytes, Room: room}
	}
	if r.Code() == 0 {
		return s, nil
	}
	err := f.Check(libmpi.Irecv, r.Code())
	if e, ok := errors.AsType[*libmpi.Error](err); ok && e.Class == f.Constant(abi.ErrTruncate) {
		return s, &transport.TruncatedError{Source: s.Source, Tag: s.Tag, Bytes: -1, Room: room}
	}
	return s, err
}

func (c *comm) Isend(buf []byte, to, tag int) (transport.Request, error) {
	c.count(buf)
	return c.start(libmpi.Isend, buf, to, tag)
}

func (c *comm) Issend(buf []byte, to, tag int) (transport.Request, error) {
	c.count(buf)
	return c.start(libmpi.Issend, buf, to, tag)
}

func (c *comm) Irecv(buf []byte, from, tag int) (transport.Request, error) {
	return c.start(libmpi.Irecv, buf, from, tag)
}

// IrecvGuarded is Irecv for a message that may be longer than buf. Where Irecv would then
// write past the end of buf, or hide the error, it gives up direct transfer.
func (c *comm) IrecvGuarded(buf []byte, from, tag int) (transport.Request, error) {
	if !c.NeedsGuards() {
		return c.Irecv(buf, from, tag)
	}
	return newRequest(buf).begin(c, libmpi.Irecv, c.StartGuarded(c.handle, buf, from, tag))
}

func (c *comm) Ibarrier() (transport.Request, error) {
	return newRequest(nil).begin(c, libmpi.Ibarrier, c.Port.Ibarrier(c.handle))
}

// Concurrent reports whether several goroutines may call MPI at once.
func (c *comm) Concurrent() bool {
	level, err := c.Flag(libmpi.QueryThread)
	return err == nil && level == c.Constant(abi.ThreadMultiple)
}

func (c *comm) Probe(from, tag int, wait bool) (transport.Status, bool, error) {
	r := c.Port.Probe(c.handle, from, tag, false, wait, &c.stop)
	return r.Status(), r.Done(), c.probed(libmpi.Iprobe, &r, wait)
}

func (c *comm) Mprobe(from, tag int, wait bool) (transport.Message, transport.Status, error) {
	r := c.Port.Probe(c.handle, from, tag, true, wait, &c.stop)
	if r.Code() != 0 || !r.Done() {
		return nil, transport.Status{}, c.probed(libmpi.Improbe, &r, wait)
	}
	m := idleMessages.Take(create[message])
	*m = message{family: c.family, matched: r}
	return m, r.Status(), nil
}

func (c *comm) probed(f libmpi.Function, r *libmpi.Result, wait bool) error {
	if wait && r.Stopped() {
		return transport.ErrInterrupted
	}
	return c.Check(f, r.Code())
}

func (c *comm) Close() error {
	if c.borrowed {
		return nil
	}
	handle := c.handle
	c.handle, c.borrowed = c.Handle(abi.CommNull), true
	return c.Free(libmpi.CommFree, handle)
}
