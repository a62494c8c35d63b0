package segment

import (
	"github.com/skein-hpc/skein/internal/kernel"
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
		snap(memory.View[float32](dst), memory.View[float32](src), r.Precision)
	default:
		snap(memory.View[float64](dst), memory.View[float64](src), r.Precision)
	}
	return dst
}

func snap[T kernel.Float](dst, src []T, p Precision) {
	if p.Pointwise {
		kernel.SnapPointwise(dst, src, p.Tolerance)
	} else {
		kernel.SnapAbs(dst, src, p.Tolerance)
	}
}
