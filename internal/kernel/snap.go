package kernel

import (
	"math"

	"github.com/skein-hpc/skein/internal/memory"
)

// Grid is Grid32 or Grid64, whichever suits W. Only Grid64 uses the low codes.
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

// Quantize is that of the grid for W.
func (g *Grid[W]) Quantize(high, low []int32, m Mask, src []W) (lowOnly bool) {
	if narrow[W]() {
		g.Narrow.Quantize(high, m, As[uint32](src))
		return false
	}
	return g.Wide.Quantize(high, low, m, As[uint64](src))
}

// Dequantize is that of the grid for W.
func (g *Grid[W]) Dequantize(dst []W, high, low []int32) {
	if narrow[W]() {
		g.Narrow.Dequantize(As[uint32](dst), high)
	} else {
		g.Wide.Dequantize(As[uint64](dst), high, low)
	}
}

// Snap sets dst, which may be src, to the nearest values of the grid, or to
// those of src where Quantize flags them.
func (g *Grid[W]) Snap(dst, src []W) {
	dst = dst[:len(src)]
	done := vectorized(len(src), 16)
	if b, n := math.Float32bits, &g.Narrow; done > 0 && narrow[W]() {
		snap32AVX2(firstAs[uint32](dst), firstAs[uint32](src), done, b(n.Fine), b(1/n.Fine), b(n.Coarse), b(1/n.Coarse), n.knee(), b(n.tolerance), n.limit())
	} else if b, w := math.Float64bits, &g.Wide; done > 0 {
		snap64AVX2(firstAs[uint64](dst), firstAs[uint64](src), done, b(w.Step), b(1/w.Step), b(w.tolerance), w.limit())
	}
	var (
		high, low [32]int32
		snapped   [32]W
		flags     [1]uint64
	)
	for ; done < len(src); done += len(snapped) {
		part := src[done:min(done+len(snapped), len(src))]
		if g.Quantize(high[:], low[:], flags[:], part) {
			clear(high[:])
		}
		g.Dequantize(snapped[:len(part)], high[:], low[:])
		for i, v := range part {
			if !Mask(flags[:]).Has(i) {
				v = snapped[i]
			}
			dst[done+i] = v
		}
	}
}

// DroppedBits is how many bits of the mantissa a relative error of e does not
// need, and may be negative. Keeping m bits gives an error of at most 2^-(m+1).
func DroppedBits[W Word](e float64) int {
	if e == 0 {
		return 0
	}
	_, exponent := math.Frexp(e)
	if narrow[W]() {
		return 23 + exponent
	}
	return 52 + exponent
}

// SnapAbs sets dst, which may be src, to what the codec makes of src under the
// bound Abs(e), without making a frame.
func SnapAbs[T Float](dst, src []T, e float64) {
	if narrow[T]() {
		snapAbs(As[uint32](dst), As[uint32](src), e)
	} else {
		snapAbs(As[uint64](dst), As[uint64](src), e)
	}
}

func snapAbs[W Word](dst, src []W, e float64) {
	if g, ok := NewGrid[W](e); ok {
		g.Snap(dst, src)
	} else {
		copy(dst[:len(src)], src)
	}
}

// SnapPointwise is SnapAbs for the bound Pointwise(e).
func SnapPointwise[T Float](dst, src []T, e float64) {
	if narrow[T]() {
		snapPointwise(As[uint32](dst), As[uint32](src), e)
	} else {
		snapPointwise(As[uint64](dst), As[uint64](src), e)
	}
}

func snapPointwise[W Word](dst, src []W, e float64) {
	drop := DroppedBits[W](e)
	if drop <= 0 {
		copy(dst[:len(src)], src)
		return
	}
	const snapLen = 4096
	var flags [snapLen / 64]uint64
	for i := 0; i < len(src); i += snapLen {
		Round(dst[i:], flags[:], src[i:min(i+snapLen, len(src))], drop)
	}
}

// As views values as another type of number.
func As[To, From Float | Word | int32](values []From) []To {
	return memory.View[To](memory.Bytes(values))
}
