package halo

import (
	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
	"github.com/skein-hpc/skein/internal/memory"
)

// summer is [strided.WeightedSum] with a stencil's weights.
type summer[T skein.Number] func(dst []T, out strided.Rows, src []T, taps []strided.Rows, n, count int)

// weightedSum makes the summer of taps, whose weights have been checked.
func weightedSum[T skein.Number](taps []Tap) summer[T] {
	switch t := typeOf[T](); {
	case t.Kind == "c" && t.Size == 8:
		return complexSum[T](weightedSum[float32](taps))
	case t.Kind == "c":
		return complexSum[T](weightedSum[float64](taps))
	}
	weights := make([]T, len(taps))
	for i, tap := range taps {
		weights[i], _ = fromFloat[T](tap.Weight)
	}
	return func(dst []T, out strided.Rows, src []T, taps []strided.Rows, n, count int) {
		strided.WeightedSum(dst, out, src, taps, weights, n, count)
	}
}

// complexSum sums rows of complex numbers as rows of twice as many floats, which the real weights allow.
func complexSum[T, F skein.Number](sum summer[F]) summer[T] {
	var doubled []strided.Rows
	return func(dst []T, out strided.Rows, src []T, taps []strided.Rows, n, count int) {
		doubled = doubled[:0]
		for _, r := range taps {
			doubled = append(doubled, strided.Rows{Start: 2 * r.Start, Stride: 2 * r.Stride})
		}
		out = strided.Rows{Start: 2 * out.Start, Stride: 2 * out.Stride}
		sum(memory.View[F](memory.Bytes(dst)), out, memory.View[F](memory.Bytes(src)), doubled, 2*n, count)
	}
}
