package series

import (
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// A numbering gives consecutive integers to the values that an array may hold.
// A residual is a value's number minus its prediction's. The values are either
// the floats whose lowest shift bits are zero, or the points of a grid.
type numbering struct {
	width  int
	shift  int
	onGrid bool
	grid
}

const gridMagic = 0xff // stored in place of the shift, if the numbering is a grid

func mostShift(width int) int {
	if width == 4 {
		return 22
	}
	return 51
}

// zeroBits is the number of low bits that are zero in all words.
func zeroBits[W kernel.Word](words []W) int {
	var all W
	for ; len(words) >= 4 && all&1 == 0; words = words[4:] {
		all |= words[0] | words[1] | words[2] | words[3]
	}
	for _, w := range words[:min(len(words), 3)] {
		all |= w
	}
	return min(bits.TrailingZeros64(uint64(all)), mostShift(memory.SizeOf[W]()))
}

// residuals replaces each prediction by its residual. codes holds the values'
// codes, if the numbering is a grid.
func residuals[W kernel.Word](l *numbering, predictions, values []W, codes kernel.Codes) {
	switch {
	case !l.onGrid:
		kernel.Residuals(predictions, values, predictions, l.shift)
	case l.width == 4:
		l.residuals32(kernel.As[uint32](predictions), codes)
	default:
		l.residuals64(kernel.As[uint64](predictions), codes)
	}
}

// correct undoes residuals. It may overwrite the predictions.
func correct[W kernel.Word](l *numbering, values, residuals, predictions []W) {
	switch {
	case !l.onGrid:
		kernel.Correct(values, residuals, predictions, l.shift)
	case l.width == 4:
		l.correct32(kernel.As[uint32](values), kernel.As[uint32](residuals), kernel.As[uint32](predictions))
	default:
		l.correct64(kernel.As[uint64](values), kernel.As[uint64](residuals), kernel.As[uint64](predictions))
	}
}

// cost is the mean bit length of the residuals that some predictions of values
// leave.
func (l *numbering) cost(values, predictions []float64) float64 {
	sum := 0
	switch {
	case l.onGrid:
		for i, g := range predictions {
			if math.IsNaN(g) { // Processors disagree on a NaN's sign, and all must choose the same model.
				g = 0
			}
			if v := values[i]; l.width == 4 {
				sum += bits.Len32(kernel.Zigzag(uint32(nearest(l.steps32(math.Float32bits(float32(v)))) - nearest(l.steps32(math.Float32bits(float32(g)))))))
			} else {
				sum += bits.Len64(kernel.Zigzag(l.code64(math.Float64bits(v)) - l.code64(math.Float64bits(g))))
			}
		}
	case l.width == 4:
		sum = kernel.ResidualBits[uint32](values, predictions, l.shift)
	default:
		sum = kernel.ResidualBits[uint64](values, predictions, l.shift)
	}
	return float64(sum) / float64(len(predictions))
}

func (l *numbering) append(dst []byte) []byte {
	switch {
	case !l.onGrid:
		return append(dst, byte(l.shift))
	case l.width == 8:
		return wire.AppendFixed(append(dst, gridMagic), math.Float64bits(l.wide.Step), 8)
	}
	dst = wire.AppendFixed(append(dst, gridMagic), uint64(math.Float32bits(l.narrow.Fine))|uint64(math.Float32bits(l.narrow.Coarse))<<32, 8)
	return wire.AppendVarint(dst, int(l.narrow.FineCodes))
}

func readNumbering(r *wire.Reader, width int) numbering {
	l := numbering{width: width, shift: int(r.Byte())}
	switch l.onGrid = l.shift == gridMagic; {
	case !l.onGrid && l.shift > mostShift(width):
		r.Fail("a shift is too long")
	case l.onGrid && width == 8:
		l.wide.Step = math.Float64frombits(r.Fixed(8))
	case l.onGrid:
		l.narrow.Fine, l.narrow.Coarse = math.Float32frombits(uint32(r.Fixed(4))), math.Float32frombits(uint32(r.Fixed(4)))
		l.narrow.FineCodes = int32(r.Varint(1, kernel.KneeSteps))
	}
	if l.onGrid {
		l.grid = gridOf(l.narrow, l.wide, width)
	}
	return l
}
