package kernel

import "math"

// Add sets dst[i] = a[i] + b[i]. a and b are at least as long as dst, which may be either of them.
// Where both are NaN, the sum has the payload of a.
func Add[T Float](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	var done int
	if narrow[T]() {
		done = addVectors[uint32](dst, a, b)
	} else {
		done = addVectors[uint64](dst, a, b)
	}
	for i := done; i < len(dst); i++ {
		if x := a[i]; math.IsNaN(float64(x)) {
			dst[i] = x + x // the compiler may swap the operands, and with them whose payload survives
		} else {
			dst[i] = x + b[i]
		}
	}
}

func addVectors[W Word, T Float](dst, a, b []T) (done int) {
	if done = vectorized(sized[W]().add != nil, len(dst), 16); done > 0 {
		sized[W]().add(firstAs[W](dst), firstAs[W](a), firstAs[W](b), done)
	}
	return done
}
