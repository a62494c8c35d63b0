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
	switch grid, onGrid, drop := method[W](r.Precision); {
	case r.plain:
		grid.SnapPlain(dst, src)
	case onGrid:
		grid.Snap(dst, src)
	case drop > 0:
		var unrounded [64]uint64
		for i, n := 0, 64*len(unrounded); i < len(src); i += n {
			kernel.Round(dst[i:], unrounded[:], src[i:min(i+n, len(src))], drop)
		}
	default:
		copy(dst, src)
	}
}

// method says how values are brought within p: on a grid, or by dropping bits of
// their mantissas. A tolerance may be too fine for either.
func method[W kernel.Word](p Precision) (grid kernel.Grid[W], onGrid bool, drop int) {
	if p.Pointwise {
		return grid, false, kernel.DroppedBits[W](p.Tolerance)
	}
	grid, onGrid = kernel.NewGrid[W](p.Tolerance)
	return grid, onGrid, 0
}
