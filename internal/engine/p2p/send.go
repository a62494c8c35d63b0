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

// Packs reports whether a message is a candidate for a parcel.
func (c *Comm) Packs(bytes, to int, f Floats) bool {
	return f.Width != 0 && c.reaches(to) && bytes >= c.office.Job.Threshold(config.Send, f.Bound) && bytes <= engine.LongestMessage
}

// CountPlain counts, for the report, a message that is sent without a try at a parcel.
func (c *Comm) CountPlain(bytes, to int, f Floats) {
	if j := c.office.Job; j.Counts() {
		j.CountPlainSend(bytes, f.Width, c.Hosts(), c.rank, to)
	}
}

// IsendFloats is Isend, with a parcel in buf's place where that pays.
func (c *Comm) IsendFloats(buf []byte, to, tag int, f Floats) (transport.Request, error) {
	if !c.Packs(len(buf), to, f) {
		c.CountPlain(len(buf), to, f)
		return c.Isend(buf, to, tag)
	}
	wire, block, err := c.pack(buf, to, f)
	if err != nil {
		return nil, err
	}
	sent, err := c.Isend(wire, to, tag)
	if block == nil || err != nil {
		block.Release()
		return sent, err
	}
	return c.newRequest(request{inner: sent, block: block}), nil
}

// No transport makes a send of so few bytes wait for its receive. A longer one must not share a
// call with a receive that has entered, since probes might wait for it while its peer waits for them.
const eagerBytes = 512

// SendrecvFloats is Sendrecv, with a parcel in out's place where that pays.
func (c *Comm) SendrecvFloats(out []byte, to, sendTag int, in []byte, from, recvTag int, f Floats) (transport.Status, error) {
	switch p := (pattern{from, recvTag}); {
	case c.Packs(len(out), to, f):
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
