package series

import (
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// [Coder.Choose] reads only summaries, so records without pages tell what history would gain.
// What follows is for those who want no more than that.

// Follow leaves in the array's summary what [Coder.Choose] would, for a small part of its cost.
func (c *Coder) Follow(earlier []*Record) {
	var room [maxOrder]*Record
	if chain := c.chain(room[:0], earlier); len(chain) > 0 {
		c.previous = chain[0].ID
	}
}

// Round makes the summary of an exact array predict as that of its values under a pointwise precision would.
func (s *Summary) Round(p segment.Precision) {
	values := memory.Bytes(s.sketch[:])
	segment.Rounding{Precision: p}.Apply(values, values, 8)
}
