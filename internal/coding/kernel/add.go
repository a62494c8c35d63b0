package kernel

import "math"

// Add sets dst[i] = a[i] + b[i]. a and b are at least as long as dst, which may be either of them.
// Where both are NaN, the sum has the payload of a.
func Add[T Float](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	done := vectorized(len(dst), 16)
	if done > 0 && narrow[T]() {
		add32AVX2(firstAs[uint32](dst), firstAs[uint32](a), firstAs[uint32](b), done)
	} else if done > 0 {
		add64AVX2(firstAs[uint64](dst), firstAs[uint64](a), firstAs[uint64](b), done)
	}
	for i := done; i < len(dst); i++ {
		if x := a[i]; math.IsNaN(float64(x)) {
			dst[i] = x + x // the compiler may swap the operands, and with them whose payload survives
		} else {
			dst[i] = x + b[i]
		}
	}
}
