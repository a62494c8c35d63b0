package plane

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

const (
	nearTaps   = 3 // the taps one, two and three strides back
	maxTaps    = 16
	minFarLag  = 16
	weightBits = 10 // weights are fixed-point numbers with this many bits after the point
	maxWeight  = 1<<15 - 1
	rounding   = 1 << (weightBits - 1)
)

// A filter predicts each residual from a weighted sum of earlier ones. Unlike the fixed
// predictors, it can give a neighbour a fractional weight, so it does not amplify
// noise.
type filter struct {
	taps  [maxTaps]kernel.Tap // the near ones first
	count int
}

func (f *filter) add(lag int) {
	f.taps[f.count].Lag = int32(lag)
	f.count++
}

// newFilter places taps around the previous value, row and slab.
func newFilter(s kernel.Shape, slab int) (f filter) {
	for j := range nearTaps {
		f.add((j + 1) * s.Stride)
	}
	lags := []int{
		s.Row - s.Stride, s.Row, s.Row + s.Stride, 2 * s.Row,
		slab - s.Row, slab - s.Stride, slab, slab + s.Stride, slab + s.Row,
	}
	if slab == 0 {
		lags = lags[:4]
	}
	for _, lag := range lags {
		if lag >= max(minFarLag, nearTaps*s.Stride+1) && lag <= maxLag {
			f.add(lag)
		}
	}
	return f
}

// tryFilter fits a filter to p's differences at the stride, and leaves the
// filtered differences in c.filtered. If they pack smaller than c.residuals, it
// makes Delta the predictor of every block and returns true. Either way,
// c.widths ends up with the widths of the smaller plane.
func (c *Coder) tryFilter(p *Plane, shape kernel.Shape) (filter, bool) {
	const minValues = 2048
	plain := c.packedSize()
	if p.n < minValues || plain > (31-weightBits)*p.groups() { // wider residuals overflow the sums
		return filter{}, false
	}
	f := newFilter(shape, findSlab(p, shape))
	c.filtered.Resize(p.n)
	shape.Predict(c.filtered.data, c.widths, p.data, margin, p.end(), kernel.Delta, nil)
	f.fit(&c.filtered)
	f.apply(&c.filtered)
	if c.measure(&c.filtered); c.packedSize() >= plain-plain/128 {
		c.measure(&c.residuals)
		return filter{}, false
	}
	wire.Fill(c.predictors, kernel.Delta)
	return f, true
}

// apply subtracts the predictions in place, from the end so that they use unfiltered values.
func (f *filter) apply(p *Plane) {
	var sums [kernel.Block]int32
	for from := p.end() - kernel.Block; from >= margin; from -= kernel.Block {
		kernel.Weigh(sums[:], p.data, from, f.taps[:f.count], rounding)
		kernel.SubtractScaled(p.data[from:][:kernel.Block], sums[:], weightBits)
	}
	clear(p.padding())
}

// undo reverses apply. It sums the far taps in vectors, in batches no longer
// than the shortest far lag. The near taps depend on the values just restored,
// so undoNear takes them one value at a time.
func (f *filter) undo(p *Plane) {
	far, batch := f.taps[nearTaps:f.count], kernel.Block
	for _, t := range far {
		batch = min(batch, int(t.Lag))
	}
	var sums [kernel.Block]int32
	whole := (batch + kernel.LagStep - 1) &^ (kernel.LagStep - 1)
	for from := margin; from < margin+p.n; from += batch {
		kernel.Weigh(sums[:whole], p.data, from, far, rounding)
		f.undoNear(p.data, from, sums[:batch])
	}
}

func (f *filter) undoNear(data []int32, from int, sums []int32) {
	stride, w1, w2, w3 := int(f.taps[0].Lag), f.taps[0].Weight, f.taps[1].Weight, f.taps[2].Weight
	values := data[from:][:len(sums)]
	for phase := range stride {
		v1, v2, v3 := data[from+phase-stride], data[from+phase-2*stride], data[from+phase-3*stride]
		for i := uint(phase); i < uint(len(sums)); i += uint(stride) {
			v1, v2, v3 = values[i]+(sums[i]+w3*v3+w2*v2+w1*v1)>>weightBits, v1, v2
			values[i] = v1
		}
	}
}

func (f *filter) append(dst []byte) []byte {
	dst = wire.AppendVarint(dst, f.count)
	for j, t := range f.taps[:f.count] {
		if j >= nearTaps {
			dst = wire.AppendVarint(dst, int(t.Lag))
		}
		dst = wire.AppendVarint(dst, zigzag(t.Weight))
	}
	return dst
}

func readFilter(r *wire.Reader, stride int) (f filter) {
	for j := range r.Varint(nearTaps, maxTaps) {
		if j < nearTaps {
			f.add((j + 1) * stride)
		} else {
			f.add(r.Varint(minFarLag, maxLag))
		}
		f.taps[j].Weight = unzigzag(r.Varint(0, 2*maxWeight))
	}
	return f
}
