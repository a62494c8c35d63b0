package kernel

import (
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/internal/memory"
)

// negative is all ones if a word's top bit is set, and otherwise zero.
func negative[W Word](v W) W { return -(v >> (8*memory.SizeOf[W]() - 1)) }

// Zigzag folds differences of 0, −1, 1, −2, … into 0, 1, 2, 3, ….
func Zigzag[W Word](d W) W { return d<<1 ^ negative(d) }

// Unzigzag undoes Zigzag.
func Unzigzag[W Word](z W) W { return z>>1 ^ -(z & 1) }

// Rank numbers the floats whose lowest shift bits are zero, in order, as two's
// complement integers. Any other float gets the rank of the nearest such one.
// shift is less than the length of a mantissa.
func Rank[W Word](v W, shift int) W { return (v<<1>>1+W(1)<<shift>>1)>>shift ^ negative(v) }

// Residuals sets dst to the Rank of each value minus that of its prediction, in
// zigzag order. The lowest shift bits of every value are zero. dst may be
// predictions.
func Residuals[W Word](dst, values, predictions []W, shift int) {
	dst, predictions = dst[:len(values)], predictions[:len(values)]
	done := vectorized(sized[W]().residuals != nil, len(values), 16)
	if done > 0 {
		sized[W]().residuals(first(dst), first(values), first(predictions), done, W(shift), W(1)<<shift>>1)
	}
	for i := done; i < len(values); i++ {
		dst[i] = Zigzag(Rank(values[i], shift) - Rank(predictions[i], shift))
	}
}

// ResidualBits sums the bit lengths of the Residuals of values, after rounding
// them and their predictions to floats as wide as W. A prediction that is NaN
// counts as zero, since processors disagree on its sign.
func ResidualBits[W Word](values, predictions []float64, shift int) (sum int) {
	values = values[:len(predictions)]
	done := vectorized(sized[W]().residualBits != nil, len(predictions), 16)
	if done > 0 {
		sum = sized[W]().residualBits(first(values), first(predictions), done, W(shift), W(1)<<shift>>1)
	}
	for i := done; i < len(predictions); i++ {
		value, prediction := W(math.Float64bits(values[i])), W(math.Float64bits(predictions[i]))
		if narrow[W]() {
			value, prediction = W(math.Float32bits(float32(values[i]))), W(math.Float32bits(float32(predictions[i])))
		}
		if math.IsNaN(predictions[i]) {
			prediction = 0
		}
		sum += bits.Len64(uint64(Zigzag(Rank(value, shift) - Rank(prediction, shift))))
	}
	return sum
}

// Correct undoes Residuals.
func Correct[W Word](values, residuals, predictions []W, shift int) {
	residuals, predictions = residuals[:len(values)], predictions[:len(values)]
	done := vectorized(sized[W]().correct != nil, len(values), 16)
	if done > 0 {
		sized[W]().correct(first(values), first(residuals), first(predictions), done, W(shift), W(1)<<shift>>1)
	}
	_, _, sign := limits[W]()
	for i := done; i < len(values); i++ {
		rank := Rank(predictions[i], shift) + Unzigzag(residuals[i])
		values[i] = (rank^negative(rank))<<shift | rank&sign
	}
}
