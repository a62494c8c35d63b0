// Package strided copies boxes between arrays of different shapes, and sums
// shifted copies of an array. On amd64 with AVX2 it uses generated assembly,
// which gives the same bits as the Go beside it.
package strided

// Float is an element type.
type Float interface{ ~float32 | ~float64 }

// Strides are the distances between rows and between planes, in elements.
// Neither is negative.
type Strides struct {
	Row, Plane int
}

// Shape is a box of Planes × Rows rows of Len elements, and its strides in two
// arrays. All three counts are positive.
type Shape struct {
	Len, Rows, Planes int
	Dst, Src          Strides
}

// span is the distance from the box's first element to just past its last.
func (s *Shape) span(in Strides) int {
	return (s.Planes-1)*in.Plane + (s.Rows-1)*in.Row + s.Len
}

func copyGo[T Float](dst, src []T, s *Shape) {
	for z := range s.Planes {
		to, from := z*s.Dst.Plane, z*s.Src.Plane
		for range s.Rows {
			if s.Len == 1 {
				dst[to] = src[from]
			} else {
				copy(dst[to:to+s.Len], src[from:from+s.Len])
			}
			to, from = to+s.Dst.Row, from+s.Src.Row
		}
	}
}

// The conversions in weightedSumGo forbid fused multiply-adds.
func weightedSumGo[T Float](dst, src []T, starts []int, weights []T) {
	weights = weights[:len(starts)]
	for ; len(dst) >= 8; dst, src = dst[8:], src[8:] {
		x, w := (*[8]T)(src[starts[0]:]), weights[0]
		a, b, c, d := T(w*x[0]), T(w*x[1]), T(w*x[2]), T(w*x[3])
		e, f, g, h := T(w*x[4]), T(w*x[5]), T(w*x[6]), T(w*x[7])
		for t := 1; t < len(starts); t++ {
			x, w = (*[8]T)(src[starts[t]:]), weights[t]
			a, b, c, d = a+T(w*x[0]), b+T(w*x[1]), c+T(w*x[2]), d+T(w*x[3])
			e, f, g, h = e+T(w*x[4]), f+T(w*x[5]), g+T(w*x[6]), h+T(w*x[7])
		}
		dst[0], dst[1], dst[2], dst[3], dst[4], dst[5], dst[6], dst[7] = a, b, c, d, e, f, g, h
	}
	for i := range dst {
		sum := T(weights[0] * src[starts[0]+i])
		for t := 1; t < len(starts); t++ {
			sum += T(weights[t] * src[starts[t]+i])
		}
		dst[i] = sum
	}
}

// Copy copies a box from the start of src to the start of dst. The two boxes
// share no element.
func Copy[T Float](dst, src []T, s *Shape) {
	copyBox(dst[:s.span(s.Dst)], src[:s.span(s.Src)], s)
}

// WeightedSum sets dst[i] to the sum of weights[t]·src[starts[t]+i], rounding
// every product and adding in order. There is at least one term, and dst does
// not overlap src.
func WeightedSum[T Float](dst, src []T, starts []int, weights []T) {
	for _, start := range starts {
		_ = src[start:][:len(dst)]
	}
	weightedSum(dst, src, starts, weights[:len(starts)])
}
