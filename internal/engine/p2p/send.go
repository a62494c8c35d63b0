package p2p

import (
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/transport"
)

// Floats describes the values of a message.
type Floats struct {
	Width int // 4 or 8, or zero for values of another type, which are not compressed
	Bound codec.Bound
}

// MayCompress reports whether a message is a candidate for compression.
func (c *Comm) MayCompress(bytes, to int, f Floats) bool {
	return f.Width != 0 && c.reaches(to) && bytes >= c.endpoint.Job.Threshold(config.Send, f.Bound) && bytes <= engine.LongestMessage
}

// CountPlain counts, for the report, a message that is sent without an attempt to compress it.
func (c *Comm) CountPlain(bytes, to int, f Floats) {
	if j := c.endpoint.Job; j.Counts() {
		j.CountPlainSend(bytes, f.Width, c.Hosts(), c.rank, to)
	}
}

// IsendFloats is Isend, which compresses the message where that pays.
func (c *Comm) IsendFloats(buf []byte, to, tag int, f Floats) (transport.Request, error) {
	if !c.MayCompress(len(buf), to, f) {
		c.CountPlain(len(buf), to, f)
		return c.Isend(buf, to, tag)
	}
	wire, block := c.compress(buf, to, f)
	sent, err := c.Isend(wire, to, tag)
	if block == nil || err != nil {
		block.Release()
		return sent, err
	}
	return c.newRequest(request{inner: sent, block: block}), nil
}

// No transport makes a send of up to eagerBytes wait for its receive. A longer send must not share a call with a
// receive that has entered: probes on this rank would wait for that call, while its peer might be waiting for them.
const eagerBytes = 512

// SendrecvFloats is Sendrecv, which compresses out where that pays.
func (c *Comm) SendrecvFloats(out []byte, to, sendTag int, in []byte, from, recvTag int, f Floats) (transport.Status, error) {
	switch p := (pattern{from, recvTag}); {
	case c.MayCompress(len(out), to, f):
	case !c.reaches(from):
		c.CountPlain(len(out), to, f)
		return c.Comm.Sendrecv(out, to, sendTag, in, from, recvTag)
	case len(out) <= eagerBytes && c.enter(p):
		c.CountPlain(len(out), to, f)
		s, err := c.Comm.Sendrecv(out, to, sendTag, in, from, recvTag)
		c.leave(p)
		return c.arrived(in, s, err)
	}
	sent, err := c.IsendFloats(out, to, sendTag, f)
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
	return c.SendrecvFloats(out, to, sendTag, in, from, recvTag, Floats{})
}
