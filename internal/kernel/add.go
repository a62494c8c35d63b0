// Package kernel holds the inner loops of the codec and of sums.
package kernel

// Float is the element types of the arithmetic kernels.
type Float interface{ ~float32 | ~float64 }

// Add sets dst[i] = a[i] + b[i]. a and b are at least as long as dst, which may be either of them.
func Add[T Float](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}
