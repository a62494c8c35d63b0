package phase

import (
	"math/bits"

	"github.com/skein-hpc/skein"
)

// On up to fewRanks ranks, every rank sends one message to every other, which costs less than synchronous sends and
// a barrier. An empty message says that nothing was written. Any other has an extra byte at its end, so that a
// write of no bytes can be told from none.
const fewRanks = 4

// addressAll gives every other rank a message, in the form that fewRanks describes.
func (o *outbox) addressAll(c *skein.Comm) {
	for rank := range c.Size() {
		if p := o.find(rank); rank != c.Rank() && p != nil {
			p.data = append(p.data, 0)
		} else if rank != c.Rank() {
			o.buffers.add(rank)
		}
	}
}

// acceptFromFew is accept on up to fewRanks ranks. It receives into p, the inbox's last buffer.
func (x *Messenger) acceptFromFew(p *buffer) error {
	c := x.private
	for everyone := uint(1)<<c.Size() - 1; x.in.heard|1<<c.Rank() != everyone; {
		// Receive from a named rank where possible, so that an error can say which one is missing.
		missing, from := everyone&^(x.in.heard|1<<c.Rank()), skein.AnySource
		if !x.unordered || bits.OnesCount(missing) == 1 {
			from = bits.TrailingZeros(missing)
		}
		data, status, err := skein.RecvAppend(c, p.data, from, x.tag)
		if err != nil {
			return x.dropLast(err)
		}
		if x.in.heard |= 1 << status.Source; len(data) > 0 {
			p.rank, p.data = status.Source, data[:len(data)-1]
			return nil
		}
	}
	err := skein.WaitAll(x.out.sends...)
	x.in.complete = err == nil
	return x.dropLast(err)
}
