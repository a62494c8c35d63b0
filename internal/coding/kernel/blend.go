package kernel

import "math"

// MaxTerms is the most arrays that Blend takes.
const MaxTerms = 8

// BlendStep is the fewest values for which Blend uses assembly.
const BlendStep = 64

// Blend predicts floats from some earlier arrays of them. With a the first of those, it sets
//
//	dst[i] = Σ weights[j]×(terms[j][i]−a[i]) + weights[0]×a[i]
//
// where the sum starts from −0 and takes j = 1, 2, … in order, and every operation is rounded
// by itself. Processors disagree on the bits of a NaN, so a[i] takes the place of one.
// dst is none of the terms.
func Blend[W Word](dst []W, terms [][]W, weights []W) {
	const step = BlendStep
	switch n, kernel := len(dst), sized[W]().blend; {
	case kernel != nil && n >= step:
		run := func(from, count int) {
			var starts [MaxTerms]*W
			for j := range weights {
				starts[j] = first(terms[j][from:n])
			}
			kernel(first(dst[from:]), first(starts[:]), first(weights), len(weights), count)
		}
		if run(0, n&^(step-1)); n%step != 0 {
			run(n-step, step)
		}
	case narrow[W]():
		blend[float32](dst, terms, weights)
	default:
		blend[float64](dst, terms, weights)
	}
}

func blend[T Float, W Word](dst []W, terms [][]W, weights []W) {
	words := terms[0][:len(dst)]
	sums, a, w := As[T](dst), As[T](words), As[T](weights)
	for i := range sums {
		sums[i] = T(math.Copysign(0, -1))
	}
	// Products are converted explicitly, so that the compiler cannot fuse them with
	// a sum.
	for j := 1; j < len(w); j++ {
		for i, v := range As[T](terms[j][:len(dst)]) {
			sums[i] += T(w[j] * (v - a[i])) //nolint:unconvert // It keeps the product from being fused.
		}
	}
	for i := range sums {
		if sums[i] += T(w[0] * a[i]); math.IsNaN(float64(sums[i])) { //nolint:unconvert // It keeps the product from being fused.
			dst[i] = words[i]
		}
	}
}
