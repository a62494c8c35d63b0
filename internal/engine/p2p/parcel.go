package p2p

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// pack gives what should travel for buf: a parcel and the block that holds it, or buf and nil.
func (c *Comm) pack(buf []byte, to int, f Floats) ([]byte, *channel.Block, error) {
	o := c.office
	if o.Guest {
		defer mpi.StandardFloats().Restore()
	}
	block := o.Pool.Take(engine.ParcelRoom(len(buf)))
	parcel, _, err := o.courier.Pack(block.Bytes, &engine.Outgoing{Buffer: engine.Direct(buf), Width: f.Width, Bound: f.Bound, Peer: c.WorldRank(to)})
	if parcel != nil {
		return parcel, block, nil
	}
	if block.Release(); err != nil {
		return nil, nil, fmt.Errorf("to rank %d: %w", to, err)
	}
	return buf, nil, nil
}

// mayBeParcel judges a message by its sender and its length.
func (c *Comm) mayBeParcel(s transport.Status) bool {
	return engine.MayBeParcel(s.Bytes) && c.reaches(s.Source)
}

// originalBytes is the length of the message that came stands for.
func (c *Comm) originalBytes(came []byte) int {
	if label, is := c.office.courier.Recognize(came); is {
		return label.Bytes
	}
	return len(came)
}

// deliver puts the original of the message that came into buf, where that may lie already.
func (c *Comm) deliver(buf, came []byte, s transport.Status) (_ transport.Status, err error) {
	o := c.office
	if label, is := o.courier.Recognize(came); is {
		if o.Guest {
			defer mpi.StandardFloats().Restore()
		}
		s.Bytes, err = label.Bytes, o.courier.Unpack(engine.Direct(buf), came, label)
	} else if !memory.Overlap(buf, came) {
		copy(buf, came)
	}
	if err != nil {
		c.unmark(buf)
		err = fmt.Errorf("from rank %d: %w", s.Source, err)
	} else if s.Bytes > len(buf) {
		err = &transport.TruncatedError{Source: s.Source, Tag: s.Tag, Bytes: s.Bytes, Room: len(buf)}
	}
	return s, err
}

// arrived completes a receive that the transport made into buf.
func (c *Comm) arrived(buf []byte, s transport.Status, err error) (transport.Status, error) {
	if err == nil {
		if c.mayBeParcel(s) {
			return c.deliver(buf, buf[:s.Bytes], s)
		}
		return s, nil
	}
	if long, ok := errors.AsType[*transport.TruncatedError](err); ok {
		if engine.MayBeParcel(long.Bytes) {
			long.Bytes = -1 // The original's is not known.
		}
		c.unmark(buf)
	}
	return s, err
}

func (c *Comm) unmark(buf []byte) {
	_ = c.office.courier.Unmark(engine.Direct(buf)) // Memory in one run cannot fail.
}
