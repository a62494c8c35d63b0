package p2p

import (
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/transport"
)

// Values describes what a message holds.
type Values struct {
	Width int // that of a float, 4 or 8, or zero for values of another type, which stay exact
	Bound codec.Bound

	batch *engine.Batch // set only by an Exchange
}

// MayCompress reports whether a message is a candidate for compression.
func (c *Comm) MayCompress(bytes, to int, v Values) bool {
	return c.reaches(to) && bytes >= c.endpoint.Job.Threshold(config.Send, v.Bound) && bytes <= engine.LongestMessage
}

// CountPlain counts, for the report, a message that is sent without an attempt to compress it.
func (c *Comm) CountPlain(bytes, to int, synchronous bool) {
	if j := c.endpoint.Job; j.Counts() {
		j.CountPlainSend(bytes, synchronous, c.Hosts(), c.rank, to)
	}
}

// IsendValues is Isend, which compresses the message where that pays.
func (c *Comm) IsendValues(buf []byte, to, tag int, v Values) (transport.Request, error) {
	return c.isend(transport.Comm.Isend, buf, to, tag, v)
}

// IssendValues is Issend, which compresses the message where that pays. A probe may then complete it.
func (c *Comm) IssendValues(buf []byte, to, tag int, v Values) (transport.Request, error) {
	return c.isend(transport.Comm.Issend, buf, to, tag, v)
}

func (c *Comm) isend(start func(transport.Comm, []byte, int, int) (transport.Request, error), buf []byte, to, tag int, v Values) (transport.Request, error) {
	if !c.MayCompress(len(buf), to, v) {
		c.CountPlain(len(buf), to, false)
		return start(c.Comm, buf, to, tag)
	}
	wire, block := c.compress(buf, to, v)
	sent, err := start(c.Comm, wire, to, tag)
	if block == nil || err != nil {
		block.Release()
		return sent, err
	}
	return c.newRequest(request{inner: sent, block: block}), nil
}

// No transport makes a send of up to eagerBytes wait for its receive. A longer send must not share a call with a
// receive that has entered: probes on this rank would wait for that call, while its peer might be waiting for them.
const eagerBytes = 512

// SendrecvValues is Sendrecv, which compresses out where that pays.
func (c *Comm) SendrecvValues(out []byte, to, sendTag int, in []byte, from, recvTag int, v Values) (transport.Status, error) {
	switch p := (pattern{from, recvTag}); {
	case c.MayCompress(len(out), to, v):
	case !c.reaches(from):
		c.CountPlain(len(out), to, false)
		return c.Comm.Sendrecv(out, to, sendTag, in, from, recvTag)
	case len(out) <= eagerBytes && c.enter(p):
		c.CountPlain(len(out), to, false)
		s, err := c.Comm.Sendrecv(out, to, sendTag, in, from, recvTag)
		c.leave(p)
		return c.arrived(in, s, err)
	}
	sent, err := c.IsendValues(out, to, sendTag, v)
	if err != nil {
		return transport.Status{}, err
	}
	s, err := c.Recv(in, from, recvTag)
	if _, sendErr := sent.Wait(); err == nil {
		err = sendErr
	}
	return s, err
}

// Sendrecv implements [transport.Comm].
func (c *Comm) Sendrecv(out []byte, to, sendTag int, in []byte, from, recvTag int) (transport.Status, error) {
	return c.SendrecvValues(out, to, sendTag, in, from, recvTag, Values{})
}
