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

// Rounding is what [Coder.Append] did to some values. The zero value is nothing.
type Rounding struct {
	Precision
	plain bool // each became the nearest multiple of one step, so none needs checking again
}

// Exact reports whether no value was changed.
func (r Rounding) Exact() bool { return r.Tolerance == 0 }

// Apply gives what a reader gets for src: src itself if that is exact, and
// otherwise dst, which may be src.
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
