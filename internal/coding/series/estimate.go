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
	if chain := c.chain(room[:0], earlier); len(chain) > 0 {
		c.previous = chain[0].ID
	}
}

// Round rounds the samples of an exact array's summary to a pointwise
// precision, so that estimates are as if the array had been rounded.
func (s *Summary) Round(p segment.Precision) {
	values := memory.Bytes(s.sketch[:])
	segment.Rounding{Precision: p}.Apply(values, values, 8)
}
