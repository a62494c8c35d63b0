package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// Precision is the largest error that a value may suffer. The zero value is exact.
type Precision struct {
	Tolerance float64
	Pointwise bool // the tolerance is a share of each value's magnitude
}

// Rounding says how [Coder.Append] rounded some values. The zero value means
// not at all.
type Rounding struct {
	Precision
	plain bool // every value became the nearest multiple of one step, so Apply need not check them
}

// Exact reports whether no value was changed.
func (r Rounding) Exact() bool { return r.Tolerance == 0 }

// Apply returns the values that a reader of src's body gets. That is src itself
// if r is exact. Otherwise it is dst, which Apply fills and which may be src.
func (r Rounding) Apply(dst, src []byte, width int) []byte {
	switch {
	case r.Exact():
		return src
	case width == 4:
		apply(memory.View[uint32](dst), memory.View[uint32](src), r)
	default:
		apply(memory.View[uint64](dst), memory.View[uint64](src), r)
	}
	return dst
}

func apply[W kernel.Word](dst, src []W, r Rounding) {
	switch m := MethodFor[W](r.Precision); {
	case r.plain:
		m.Grid.SnapPlain(dst, src)
	case m.OnGrid:
		m.Grid.Snap(dst, src)
	default:
		var unrounded [64]uint64
		for i, n := 0, 64*len(unrounded); i < len(src); i += n {
			m.Round(dst[i:], unrounded[:], nil, src[i:min(i+n, len(src))])
		}
	}
}

// Method is how floats as wide as W are brought within a [Precision]: they are
// rounded to a grid, or they lose the lowest bits of their mantissas. If the
// tolerance is too fine for either, they stay as they are. Every coder rounds
// by a Method, so all give the same values.
type Method[W kernel.Word] struct {
	Grid   kernel.Grid[W]
	OnGrid bool
	Drop   int // the bits of each mantissa to round away; 0 on a grid
}

// MethodFor returns the method that meets p.
func MethodFor[W kernel.Word](p Precision) (m Method[W]) {
	if p.Pointwise {
		m.Drop = max(kernel.DroppedBits[W](p.Tolerance), 0)
	} else {
		m.Grid, m.OnGrid = kernel.NewGrid[W](p.Tolerance)
	}
	return m
}

// Round sets dst to the rounded values of src. Those that the method cannot
// round keep their bits, and are flagged in unrounded.
//
// On a grid, dst must not be src, and Round leaves the values' codes in codes,
// which has room for them. It sets codes.High to nil if they are plain.
// Otherwise codes may be nil.
func (m *Method[W]) Round(dst []W, unrounded kernel.Mask, codes *kernel.Codes, src []W) {
	switch {
	case m.OnGrid:
		if plain := m.Grid.Quantize(*codes, unrounded, src); plain {
			codes.High = nil
		}
		m.Grid.Dequantize(dst, *codes)
		for i := range unrounded.All() {
			dst[i] = src[i]
		}
	case m.Drop > 0:
		kernel.Round(dst, unrounded, src, m.Drop)
	default:
		copy(dst, src)
		clear(unrounded)
	}
}
