package phase

import (
	"math/bits"

	"github.com/skein-hpc/skein"
)

// Among so few ranks, a message from each to each costs less than acknowledgements and a barrier.
// An empty one says that nothing was written, and any other ends in a byte that is not the caller's.
const fewRanks = 4

func (o *outbox) addressAll(c *skein.Comm) {
	for rank := range c.Size() {
		if p := o.find(rank); rank != c.Rank() && p != nil {
			p.data = append(p.data, 0)
		} else if rank != c.Rank() {
			o.parcels.add(rank)
		}
	}
}

// acceptFromFew is accept, into a parcel that has been added.
func (x *Messenger) acceptFromFew(p *parcel) error {
	c := x.private
	for everyone := uint(1)<<c.Size() - 1; x.in.heard|1<<c.Rank() != everyone; {
		// Waiting for one rank lets an error name it.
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
	err := skein.WaitAll(x.out.unmatched...)
	x.in.complete = err == nil
	return x.dropLast(err)
}
