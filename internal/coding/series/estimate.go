package series

import (
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// [Coder.Choose] reads only summaries, so records without pages are enough to
// estimate what history would gain. This file serves callers that only
// estimate.

// Follow notes in the array's summary which earlier record is most similar, as
// [Coder.Choose] would, but far more cheaply.
func (c *Coder) Follow(earlier []*Record) {
	var room [MaxOrder]*Record
	if chain, _ := c.chain(room[:0], earlier); len(chain) > 0 {
		c.previous = chain[0].ID
	}
}

// WouldSave estimates the share of the array's bytes that r, as its only parent,
// would save beyond the parents that it has. It is zero if that is within the
// error of a sample.
func (c *Coder) WouldSave(r *Record) float64 {
	const errorBits = 2
	now := c.costAlone()
	if c.model.count > 0 {
		now = c.model.cost + lengthBits
	}
	if bits := now - c.numbering.cost(c.sketch[:], r.sketch[:]) - lengthBits; bits > errorBits && !c.repeats {
		return bits / float64(8*c.Width)
	}
	return 0
}

// Round rounds the samples of an exact array's summary to a pointwise
// precision, so that estimates are as if the array had been rounded.
func (s *Summary) Round(p segment.Precision) {
	values := memory.Bytes(s.sketch[:])
	segment.Rounding{Precision: p}.Apply(values, values, 8)
}
