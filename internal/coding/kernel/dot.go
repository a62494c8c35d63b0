package kernel

import "math"

// Products here are converted explicitly, so that the compiler cannot fuse them
// with a sum.

// Dot is the sum of a[i]×b[i], taken as four sums of every fourth product. len(a) is a multiple of 4.
func Dot(a, b []float64) float64 {
	var sums [4]float64
	b = b[:len(a)]
	done := vectorized(active.dot != nil, len(a), 4)
	if done > 0 {
		active.dot(first(sums[:]), first(a), first(b), done)
	}
	s0, s1, s2, s3 := sums[0], sums[1], sums[2], sums[3]
	for i := done; i < len(a); i += 4 {
		s0 += float64(a[i] * b[i])
		s1 += float64(a[i+1] * b[i+1])
		s2 += float64(a[i+2] * b[i+2])
		s3 += float64(a[i+3] * b[i+3])
	}
	return s0 + s1 + (s2 + s3)
}

// Deduct subtracts a multiple of src from dst.
func Deduct(dst, src []float64, multiple float64) {
	src = src[:len(dst)]
	done := vectorized(active.deduct != nil, len(dst), 4)
	if done > 0 {
		active.deduct(first(dst), first(src), done, math.Float64bits(multiple))
	}
	for i := done; i < len(dst); i++ {
		dst[i] -= float64(multiple * src[i])
	}
}
