package channel

import "github.com/skein-hpc/skein/internal/transport"

// Outbox is sends that are under way, oldest first. The zero value is empty.
type Outbox struct {
	// Epoch is recorded with each send, for [Outbox.Holds]. It never falls while any send is under way.
	Epoch int

	sends []sending
	first int
}

type sending struct {
	request transport.Request
	block   *Block
	epoch   int
}

// Send starts to send a message, and returns its length on the wire. It never waits.
func (c *Channel) Send(o *Outbox, m *Message, to Address) (int, error) {
	buf, fragment := m.seal(), c.fragment(to)
	start := Wire.Isend
	if c.spend(to.Peer, len(buf)) {
		start = Wire.Issend
	}
	for at, tag := 0, 2*to.Tag; at < len(buf); at, tag, start = at+fragment, 2*to.Tag+1, Wire.Isend {
		r, err := start(c.wire, buf[at:min(at+fragment, len(buf))], to.Peer, tag)
		if err := o.add(m, r, err); err != nil {
			return 0, err
		}
	}
	return len(buf), nil
}

func (o *Outbox) add(m *Message, r transport.Request, err error) error {
	if err != nil {
		return err
	}
	if len(o.sends) == cap(o.sends) && o.first >= len(o.sends)/2 {
		o.sends, o.first = o.sends[:copy(o.sends, o.sends[o.first:])], 0
	}
	o.sends = append(o.sends, sending{r, m.block.retain(), o.Epoch})
	return nil
}

// Holds reports whether a send of that epoch, or an earlier one, is under way.
func (o *Outbox) Holds(epoch int) bool {
	return o.first < len(o.sends) && o.sends[o.first].epoch <= epoch
}

// Reap releases the oldest sends, as far as they have completed. With wait, it waits for at least one.
func (o *Outbox) Reap(wait bool) error {
	for ; o.first < len(o.sends); o.first, wait = o.first+1, false {
		s := &o.sends[o.first]
		if _, done, err := finish(s.request, wait); !done || err != nil {
			return err
		}
		s.block.Release()
		*s = sending{}
	}
	o.sends, o.first = o.sends[:0], 0
	return nil
}
