package plane

import (
	"iter"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// predict chooses a predictor for each block of p and leaves the residuals in
// c.residuals, with their widths in c.widths.
func (c *Coder) predict(p *Plane, shape kernel.Shape) {
	wire.Fill(p.padding(), p.Values()[p.n-1])
	c.choose(p, shape)
	c.residuals.Resize(p.n)
	widths, ahead := c.resizeWidths(p), c.Ahead.Take(1, 2)
	for s := range spans(c.predictors) {
		shape.Predict(c.residuals.data, widths[(s.from-margin)/kernel.Group:], p.data, s.from, s.to, s.predictor, ahead.Take(s.to-s.from, p.end()-s.from))
	}
	if padding := c.residuals.padding(); len(padding) > 0 {
		clear(padding)
		kernel.Widths(widths[len(widths)-kernel.BlockGroups:], c.residuals.data[p.end()-kernel.Block:])
	}
}

// choose sets c.predictors, one for each block. The best predictor changes
// slowly, so in a long plane the level Fast examines one block in four and uses
// the result for all four.
func (c *Coder) choose(p *Plane, shape kernel.Shape) {
	const share = 4
	predictors := wire.Resize(&c.predictors, p.blocks())
	b := 0
	for ; !c.Entropy && b+share <= len(predictors) && len(predictors) >= 4*share; b += share {
		from := margin + (b+share/2)*kernel.Block
		shape.Choose(predictors[b:], p.data, from, from+kernel.Block)
		wire.Fill(predictors[b+1:b+share], predictors[b])
	}
	shape.Choose(predictors[b:], p.data, margin+b*kernel.Block, p.end())
}

// restore turns the residuals in p into values.
func (c *Coder) restore(p *Plane, shape kernel.Shape) {
	for s := range spans(c.predictors) {
		shape.Restore(p.data, s.from, s.to, s.predictor, c.Ahead.Take(s.to-s.from, p.end()-s.from))
	}
}

// A span is consecutive blocks that share a predictor. from and to index a
// plane's data.
type span struct {
	from, to  int
	predictor kernel.Predictor
}

func spans(predictors []kernel.Predictor) iter.Seq[span] {
	return func(yield func(span) bool) {
		start := 0
		for b, p := range predictors {
			if b+1 < len(predictors) && predictors[b+1] == p {
				continue
			}
			if !yield(span{margin + start*kernel.Block, margin + (b+1)*kernel.Block, p}) {
				return
			}
			start = b + 1
		}
	}
}

func (c *Coder) appendPredictors(dst []byte, shape kernel.Shape) []byte {
	pairs := wire.Resize(&c.bytes, (len(c.predictors)+1)/2)
	for j := range len(c.predictors) / 2 {
		pairs[j] = c.predictors[2*j] | c.predictors[2*j+1]<<4
	}
	if last := len(c.predictors) - 1; last%2 == 0 {
		pairs[last/2] = c.predictors[last]
	}
	return c.Append(wire.AppendVarint(wire.AppendVarint(dst, shape.Stride), shape.Row), pairs)
}

func (c *Coder) readPredictors(p *Plane, r *wire.Reader) kernel.Shape {
	shape := kernel.Shape{Stride: r.Varint(1, kernel.MaxStride), Row: r.Varint(kernel.MinRow, maxLag)}
	pairs := wire.Resize(&c.bytes, (p.blocks()+1)/2)
	c.Read(pairs, r)
	predictors := wire.Resize(&c.predictors, 2*len(pairs))
	for j, pair := range pairs {
		predictors[2*j], predictors[2*j+1] = pair&15, pair>>4
	}
	if c.predictors = predictors[:p.blocks()]; slices.Max(c.predictors) >= kernel.Predictors {
		r.Fail("a block has an unknown predictor")
	}
	return shape
}
