package kernel

import "math"

// Addend is a term of a sum that is rounded as it is added. The sum may replace it.
type Addend[W Word] struct {
	Values []W
	Grid   *Grid[W] // if not nil, the values are rounded to this grid
	Plain  bool     // Grid.Quantize found the values plain
	Last   bool     // the addend is the second operand of Add
}

// Add sets dst to the sum of the addend and other, which is not dst.
func (a *Addend[W]) Add(dst, other []W) {
	own, other := a.Values[:len(dst)], other[:len(dst)]
	if a.Grid != nil {
		done := a.snapAndAdd(dst, own, other)
		dst, own, other = dst[done:], own[done:], other[done:]
		if len(dst) > 0 {
			a.Grid.Snap(dst, own)
		}
		own = dst
	}
	if a.Last {
		own, other = other, own
	}
	if narrow[W]() {
		Add(As[float32](dst), As[float32](own), As[float32](other))
	} else {
		Add(As[float64](dst), As[float64](own), As[float64](other))
	}
}

func (a *Addend[W]) snapAndAdd(dst, own, other []W) (done int) {
	done = len(dst) &^ 15
	b32, b64, n, w := math.Float32bits, math.Float64bits, &a.Grid.Narrow, &a.Grid.Wide
	switch addPlain := sized[W]().addPlain; {
	case done == 0:
	case a.Plain && addPlain != nil:
		step, perStep := a.Grid.plainSteps()
		addPlain(first(dst), first(own), first(other), done, step, perStep)
	case narrow[W]() && active.snapAdd32 != nil:
		active.snapAdd32(firstAs[uint32](dst), firstAs[uint32](own), firstAs[uint32](other), done, a.Last,
			b32(n.Fine), b32(1/n.Fine), b32(n.Coarse), b32(1/n.Coarse), n.knee(), b32(n.tolerance), n.limit())
	case !narrow[W]() && active.snapAdd64 != nil:
		active.snapAdd64(firstAs[uint64](dst), firstAs[uint64](own), firstAs[uint64](other), done, a.Last,
			b64(w.Step), b64(1/w.Step), b64(w.tolerance), w.limit())
	default:
		return 0
	}
	return done
}

// AddCodes is Add where the other term is given as codes of grid g, which saves
// a pass to dequantize them. It stops, perhaps at once, where either term is
// not plain, and returns the number of sums made.
func (a *Addend[W]) AddCodes(dst []W, g *Grid[W], c Codes) (done int) {
	n := vectorized(sized[W]().addCodes != nil, len(dst), plainStep)
	if n == 0 || !g.hasPlainCodes(c) || a.Grid != nil && !a.Plain {
		return 0
	}
	own, codes, rounded := a.Values[:n], c.Low[:n], a.Grid
	if rounded == nil {
		rounded = g // unused
	}
	step, _ := g.plainSteps()
	ownStep, perOwnStep := rounded.plainSteps()
	return sized[W]().addCodes(first(dst), first(own), first(codes), n, a.Grid != nil, step, ownStep, perOwnStep, uint32(g.Narrow.FineCodes))
}
