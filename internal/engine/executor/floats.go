package executor

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

func magnitudeOf[T codec.Float](values []T) float64 {
	var r kernel.Range[T]
	r.Add(values)
	lows, highs := r.Ends()
	return float64(max(-lows[0], highs[0], 0))
}

func largestDifference[T codec.Float](a, b []T) (largest float64) {
	for i, x := range a {
		if e := math.Abs(float64(b[i]) - float64(x)); e > largest {
			largest = e
		}
	}
	return largest
}

// addWithin adds terms that were encoded within bound. A pointwise error can carry a finite sum past the largest
// float, and the result is then the largest float.
func addWithin[T codec.Float](into, first, second []byte, bound codec.Bound, largest T) {
	dst, a, b := memory.View[T](into), memory.View[T](first), memory.View[T](second)
	if bound.Kind() != codec.KindPointwise || max(magnitudeOf(a), magnitudeOf(b)) <= float64(largest/2) {
		kernel.Add(dst, a, b)
		return
	}
	reach := float64(largest/2) * (1 + bound.Value())
	for i := range dst {
		sum, half := a[i]+b[i], float64(a[i]/2)+float64(b[i]/2)
		if math.IsInf(float64(sum), 0) && math.Abs(half) <= reach {
			sum = T(math.Copysign(float64(largest), half))
		}
		dst[i] = sum
	}
}
