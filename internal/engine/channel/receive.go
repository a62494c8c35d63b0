package channel

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/transport"
)

// Receipt tracks the receive of one message. It may be used again once the message has arrived.
type Receipt struct {
	from    Address
	message Message // with the envelope that is expected
	head    transport.Request
	tails   []transport.Request
	arrived int // how many of the tails have arrived
	missing int // the bytes that the other tails must bring
}

func errDamaged(peer int) error { return fmt.Errorf("a message from rank %d is damaged", peer) }

// Expect posts the receive of a message, whose envelope must give the lengths in want.
func (c *Channel) Expect(r *Receipt, from Address, want Envelope) (err error) {
	*r = Receipt{from: from, message: Message{Envelope: want}, tails: r.tails[:0]}
	room, fragment := capacity(want.Plain), c.fragment(from)
	if c.pool.offHeap && from.Form == Fragments {
		room = max(room, fragment) // Open MPI writes a message that is too long past the end.
	}
	r.message.block = c.pool.Take(room)
	r.head, err = c.wire.Irecv(r.message.block.Bytes[:min(room, fragment)], from.Peer, 2*from.Tag)
	return err
}

// Collect moves the message into m and reports true, if it has arrived. With wait, it waits until then. The messages
// of one peer and tag are collected in the order in which they were expected.
func (c *Channel) Collect(r *Receipt, m *Message, wait bool) (bool, error) {
	if r.head != nil {
		status, done, err := finish(r.head, wait)
		if err != nil {
			return false, c.explain(r, err)
		} else if !done {
			return false, nil
		}
		r.head = nil
		if err := c.open(r, status.Bytes); err != nil {
			return false, err
		}
	}
	for ; r.arrived < len(r.tails); r.arrived++ {
		status, done, err := finish(r.tails[r.arrived], wait)
		if !done || err != nil {
			return false, err
		}
		r.missing -= status.Bytes
	}
	if r.missing != 0 {
		return false, errDamaged(r.from.Peer)
	}
	*m, r.message = r.message, Message{}
	return true, nil
}

func (c *Channel) explain(r *Receipt, err error) error {
	if _, long := errors.AsType[*transport.TruncatedError](err); long {
		return fmt.Errorf("lengths disagree: rank %d has more than the %d bytes of rank %d", r.from.Peer, r.message.Total, c.rank)
	}
	return err
}

// open checks a head's envelope, and posts the receives of the tails.
func (c *Channel) open(r *Receipt, received int) error {
	m, peer, fragment := &r.message, r.from.Peer, c.fragment(r.from)
	got, length := readEnvelope(m.block.Bytes)
	switch {
	case received >= envelopeBytes && got.Total != m.Total:
		return fmt.Errorf("lengths disagree: rank %d has %d bytes where rank %d has %d", peer, got.Total, c.rank, m.Total)
	case received >= envelopeBytes && got.Plain != m.Plain:
		return fmt.Errorf("lengths disagree: rank %d sent a piece of %d bytes where rank %d expected %d", peer, got.Plain, c.rank, m.Plain)
	case length < envelopeBytes || length > capacity(m.Plain) || received != min(length, fragment):
		return errDamaged(peer)
	}
	r.missing = length - received
	m.Envelope, m.Frames, m.sealed = got, m.block.Bytes[envelopeBytes:length], true
	for at := received; at < length; at += fragment {
		tail, err := c.wire.Irecv(m.block.Bytes[at:min(at+fragment, length)], peer, 2*r.from.Tag+1)
		if err != nil {
			return err
		}
		r.tails = append(r.tails, tail)
	}
	return nil
}
