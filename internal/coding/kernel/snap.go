package kernel

import "math"

// Grid is Grid32 or Grid64, whichever suits W.
type Grid[W Word] struct {
	Narrow Grid32
	Wide   Grid64
}

// NewGrid returns false if the tolerance is too small for a grid.
func NewGrid[W Word](tolerance float64) (g Grid[W], ok bool) {
	if narrow[W]() {
		g.Narrow, ok = NewGrid32(tolerance)
	} else {
		g.Wide, ok = NewGrid64(tolerance)
	}
	return g, ok
}

// Codes holds the numbers of points of a grid. Only Grid64 has high words, and
// a nil High stands for zeros.
type Codes struct{ High, Low []int32 }

// From leaves out the first i codes.
func (c Codes) From(i int) Codes {
	if c.High != nil {
		c.High = c.High[i:]
	}
	return Codes{c.High, c.Low[i:]}
}

// Quantize sets c to the codes of src, and flags the values that no code stands
// for within the tolerance or that must keep their bits. The codes of flagged
// values are unspecified.
//
// Values are called plain if none is flagged and each is its low code times one
// step, as is usual. Quantize may report that, and has then not written the
// high codes.
func (g *Grid[W]) Quantize(c Codes, m Mask, src []W) (plain bool) {
	if narrow[W]() {
		return g.Narrow.quantize(c.Low, m, As[uint32](src))
	}
	return g.Wide.quantize(c.High, c.Low, m, As[uint64](src))
}

// plainStep is the number of codes that the assembly for plain values takes at once.
const plainStep = 32

// hasPlainCodes reports whether the values of c, below a Grid32's knee, are
// just code times step. It checks the step because a damaged frame may hold
// any.
func (g *Grid[W]) hasPlainCodes(c Codes) bool {
	if narrow[W]() {
		return g.Narrow.Fine > 0
	}
	return c.High == nil
}

// plainSteps gives the bits of the step of plain values, and of its inverse.
func (g *Grid[W]) plainSteps() (step, perStep W) {
	if narrow[W]() {
		return W(math.Float32bits(g.Narrow.Fine)), W(math.Float32bits(1 / g.Narrow.Fine))
	}
	return W(math.Float64bits(g.Wide.Step)), W(math.Float64bits(1 / g.Wide.Step))
}

// Dequantize sets dst to the values that c stands for.
func (g *Grid[W]) Dequantize(dst []W, c Codes) {
	done := 0
	if n := vectorized(sized[W]().dequantizePlain != nil, len(dst), plainStep); n > 0 && g.hasPlainCodes(c) {
		step, _ := g.plainSteps()
		done = sized[W]().dequantizePlain(first(dst), first(c.Low[:n]), n, step, uint32(g.Narrow.FineCodes))
	}
	if dst, c = dst[done:], c.From(done); narrow[W]() {
		g.Narrow.dequantize(As[uint32](dst), c.Low)
	} else {
		g.Wide.dequantize(As[uint64](dst), c.High, c.Low)
	}
}

// Snap sets dst, which may be src, to the nearest values of the grid, or to
// those of src where Quantize flags them.
func (g *Grid[W]) Snap(dst, src []W) {
	dst = dst[:len(src)]
	done := vectorized(narrow[W]() && active.snap32 != nil || !narrow[W]() && active.snap64 != nil, len(src), 16)
	if b, n := math.Float32bits, &g.Narrow; done > 0 && narrow[W]() {
		active.snap32(firstAs[uint32](dst), firstAs[uint32](src), done, b(n.Fine), b(1/n.Fine), b(n.Coarse), b(1/n.Coarse), n.knee(), b(n.tolerance), n.limit())
	} else if b, w := math.Float64bits, &g.Wide; done > 0 {
		active.snap64(firstAs[uint64](dst), firstAs[uint64](src), done, b(w.Step), b(1/w.Step), b(w.tolerance), w.limit())
	}
	var (
		high, low [32]int32
		snapped   [32]W
		flags     [1]uint64
	)
	for ; done < len(src); done += len(snapped) {
		part := src[done:min(done+len(snapped), len(src))]
		codes := Codes{high[:], low[:]}
		g.Quantize(codes, flags[:], part) // less than a Block is never plain
		g.Dequantize(snapped[:len(part)], codes)
		for i, v := range part {
			if !Mask(flags[:]).Has(i) {
				v = snapped[i]
			}
			dst[done+i] = v
		}
	}
}

// SnapPlain is Snap for values that Quantize found plain, which need no checking.
func (g *Grid[W]) SnapPlain(dst, src []W) {
	dst = dst[:len(src)]
	done := vectorized(sized[W]().snapPlain != nil, len(src), 16)
	if done > 0 {
		step, perStep := g.plainSteps()
		sized[W]().snapPlain(first(dst), first(src), done, step, perStep)
	}
	g.Snap(dst[done:], src[done:])
}
