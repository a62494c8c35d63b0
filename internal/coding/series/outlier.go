package series

import (
	"bytes"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// An outlier is a value that has no number in the numbering, such as a fill
// value or a NaN. One of these symbols stands in place of its residual's
// length.
const (
	outlierInherited = 65 + iota // it equals the first parent's value at the same index
	outlierRepeated              // it equals the last stored outlier
	outlierStored
)

// outliersAreCheap reports whether storing the outliers would add at most two
// bits a value to the array.
func outliersAreCheap[W kernel.Word](outliers kernel.Mask, values []W) bool {
	var last W
	stored := 0
	for i := range outliers.All() {
		if values[i] != last {
			last, stored = values[i], stored+1
		}
	}
	return 8*stored*memory.SizeOf[W]() <= 2*len(values)
}

// outliersIn is the outlier flags of the n values from index at, which starts a
// page.
func (c *Coder) outliersIn(at, n int) kernel.Mask {
	if c.outliers == nil {
		return nil
	}
	return c.outliers[at/64:][:kernel.MaskLen(n)]
}

// markOutliers puts the symbols of a page's outliers into lengths, and appends
// to p.stored those that must be written in full.
func (p *predictor[W, T]) markOutliers(lengths []byte, at int, values []W) {
	inherited := p.parentPage(0, at)
	for i := range p.outliersIn(at, len(values)).All() {
		switch v := values[i]; v {
		case inherited[i]:
			lengths[i] = outlierInherited
		case p.lastOutlier:
			lengths[i] = outlierRepeated
		default:
			lengths[i], p.lastOutlier, p.stored = outlierStored, v, wire.AppendFixed(p.stored, uint64(v), p.Width)
		}
	}
}

// takeOutliers consumes an array's stored outliers, and reports whether the
// array has outliers of any kind.
func takeOutliers(r *wire.Reader, lengths []byte, width int) (stored wire.Reader, found bool) {
	count := bytes.Count(lengths, []byte{outlierStored})
	found = count > 0 || bytes.IndexByte(lengths, outlierInherited) >= 0 || bytes.IndexByte(lengths, outlierRepeated) >= 0
	return wire.NewReader(r.Take(count * width)), found
}

// restoreOutliers undoes markOutliers.
func (p *predictor[W, T]) restoreOutliers(values []W, at int, lengths []byte, stored *wire.Reader) {
	inherited := p.parentPage(0, at)
	for i, length := range lengths[:len(values)] {
		switch length {
		case outlierInherited:
			values[i] = inherited[i]
		case outlierStored:
			p.lastOutlier = W(stored.Fixed(p.Width))
			values[i] = p.lastOutlier
		case outlierRepeated:
			values[i] = p.lastOutlier
		}
	}
}
