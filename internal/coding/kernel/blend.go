package kernel

import "math"

// MaxTerms is the most arrays that Blend takes.
const MaxTerms = 8

// Blend predicts floats from some earlier arrays of them. With a the first of those, it sets
//
//	dst[i] = Σ weights[j]×(terms[j][i]−a[i]) + weights[0]×a[i]
//
// where the sum starts from −0 and takes j = 1, 2, … in order, and every operation is rounded
// by itself. Processors disagree on the bits of a NaN, so a[i] takes the place of one.
func Blend[W Word](dst []W, terms [][]W, weights []W) {
	var starts [MaxTerms]*W
	for j := range weights {
		starts[j] = first(terms[j][:len(dst)])
	}
	done := vectorized(len(dst), 32)
	if done > 0 && narrow[W]() {
		blend32AVX2(firstAs[uint32](dst), firstAs[*uint32](starts[:]), firstAs[uint32](weights), len(weights), done)
	} else if done > 0 {
		blend64AVX2(firstAs[uint64](dst), firstAs[*uint64](starts[:]), firstAs[uint64](weights), len(weights), done)
	}
	if narrow[W]() {
		blend[float32](dst, terms, weights, done)
	} else {
		blend[float64](dst, terms, weights, done)
	}
}

func blend[T Float, W Word](dst []W, terms [][]W, weights []W, from int) {
	words := terms[0][from:len(dst)]
	sums, a, w := As[T](dst[from:]), As[T](words), As[T](weights)
	for i := range sums {
		sums[i] = T(math.Copysign(0, -1))
	}
	// The conversions of products keep the compiler from fusing them with a sum.
	for j := 1; j < len(w); j++ {
		for i, v := range As[T](terms[j][from:len(dst)]) {
			sums[i] += T(w[j] * (v - a[i]))
		}
	}
	for i := range sums {
		if sums[i] += T(w[0] * a[i]); math.IsNaN(float64(sums[i])) {
			dst[from+i] = words[i]
		}
	}
}
