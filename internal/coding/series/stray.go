package series

import (
	"bytes"
	"iter"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// An outlier is a value that has no number in the numbering, such as a fill
// value or a NaN. One of these symbols stands in place of its residual's
// length.
const (
	strayInherited = 65 + iota // it equals the first parent's value at the same index
	strayRepeated              // it equals the last stored outlier
	strayStored
)

// flagged yields the indices that a mask flags.
func flagged(m kernel.Mask) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, flags := range m {
			for ; flags != 0; flags &= flags - 1 {
				if !yield(64*i + bits.TrailingZeros64(flags)) {
					return
				}
			}
		}
	}
}

// outliersAreCheap reports whether storing the outliers would add at most two
// bits a value to the array.
func strayCheaply[W kernel.Word](strays kernel.Mask, values []W) bool {
	var last W
	stored := 0
	for i := range flagged(strays) {
		if values[i] != last {
			last, stored = values[i], stored+1
		}
	}
	return 8*stored*memory.SizeOf[W]() <= 2*len(values)
}

// outliersIn is the outlier flags of the n values from index at, which starts a
// page.
func (c *Coder) straysIn(at, n int) kernel.Mask {
	if c.strays == nil {
		return nil
	}
	return c.strays[at/64:][:kernel.MaskLen(n)]
}

// markOutliers puts the symbols of a page's outliers into lengths, and appends
// to p.stored those that must be written in full.
func (p *predictor[W, T]) markStrays(lengths []byte, at int, values []W) {
	inherited := p.parentPage(0, at)
	for i := range flagged(p.straysIn(at, len(values))) {
		switch v := values[i]; v {
		case inherited[i]:
			lengths[i] = strayInherited
		case p.lastStray:
			lengths[i] = strayRepeated
		default:
			lengths[i], p.lastStray, p.stored = strayStored, v, wire.AppendFixed(p.stored, uint64(v), p.Width)
		}
	}
}

// takeOutliers consumes an array's stored outliers, and reports whether the
// array has outliers of any kind.
func takeStrays(r *wire.Reader, lengths []byte, width int) (stored wire.Reader, found bool) {
	count := bytes.Count(lengths, []byte{strayStored})
	found = count > 0 || bytes.IndexByte(lengths, strayInherited) >= 0 || bytes.IndexByte(lengths, strayRepeated) >= 0
	return wire.NewReader(r.Take(count * width)), found
}

// restoreStrays undoes markStrays.
func (p *predictor[W, T]) restoreStrays(values []W, at int, lengths []byte, stored *wire.Reader) {
	inherited := p.parentPage(0, at)
	for i, length := range lengths[:len(values)] {
		switch length {
		case strayInherited:
			values[i] = inherited[i]
		case strayStored:
			p.lastStray = W(stored.Fixed(p.Width))
			values[i] = p.lastStray
		case strayRepeated:
			values[i] = p.lastStray
		}
	}
}
