// Package vecmath holds the loops that the vector operators spend their time in.
//
// Each function gives as many elements as it can to a vector kernel, if the
// processor has one, and does the rest in Go. Sum, Dot, ComplexDot and SumSquares round
// differently with and without the kernels; the others give the same results.
package vecmath

import "math"

// Float is a real element type.
type Float interface{ float32 | float64 }

// Sum is the sum of x.
func Sum[T Float](x []T) float64 {
	sum, done := sumVector(x)
	if done == len(x) {
		return sum
	}
	var a, b, c, d float64
	i := 0
	for x = x[done:]; i < len(x)-3; i += 4 {
		a, b, c, d = a+float64(x[i]), b+float64(x[i+1]), c+float64(x[i+2]), d+float64(x[i+3])
	}
	for _, v := range x[i:] {
		sum += float64(v)
	}
	return sum + ((a + b) + (c + d))
}

// Dot is the sum of x[i]·y[i].
func Dot[T Float](x, y []T) float64 {
	y = y[:len(x)]
	sum, done := dotVector(x, y)
	if done < len(x) {
		sum += dotScalar(x[done:], y[done:])
	}
	return sum
}

// SumSquares is the sum of the squares of x, which are formed in float64.
func SumSquares[T Float](x []T) float64 {
	sum, done := sumSquaresVector(x)
	if done < len(x) {
		sum += dotScalar(x[done:], x[done:])
	}
	return sum
}

func dotScalar[T Float](x, y []T) float64 {
	var a, b, c, d float64
	i := 0
	for y = y[:len(x)]; i < len(x)-3; i += 4 {
		a += float64(x[i]) * float64(y[i])
		b += float64(x[i+1]) * float64(y[i+1])
		c += float64(x[i+2]) * float64(y[i+2])
		d += float64(x[i+3]) * float64(y[i+3])
	}
	for ; i < len(x); i++ {
		a += float64(x[i]) * float64(y[i])
	}
	return (a + b) + (c + d)
}

// Axpy adds a·x to z, rounding the product first. x may be z.
func Axpy[T Float](z []T, a T, x []T) {
	x = x[:len(z)]
	for i := axpyVector(z, a, x); i < len(z); i++ {
		z[i] += T(a * x[i]) //nolint:unconvert // It forbids a fused multiply-add.
	}
}

// Scale multiplies z by a.
func Scale[T Float](z []T, a T) {
	for i := scaleVector(z, a); i < len(z); i++ {
		z[i] *= a
	}
}

// Abs sets z to the magnitudes of x, which may be z.
func Abs[T Float](z, x []T) {
	x = x[:len(z)]
	for i := absVector(z, x); i < len(z); i++ {
		z[i] = T(math.Abs(float64(x[i])))
	}
}

// Widen sets z to x.
func Widen(z []float64, x []float32) {
	x = x[:len(z)]
	for i := widenVector(z, x); i < len(z); i++ {
		z[i] = float64(x[i])
	}
}

// MaxAbs is the largest magnitude in x: 0 if x is empty, NaN if it holds one.
func MaxAbs(x []float64) float64 {
	most, done := maxAbsVector(x)
	// As integers, magnitudes keep their order and NaNs come above them all.
	bits := magnitude(most)
	for _, v := range x[done:] {
		bits = max(bits, magnitude(v))
	}
	if most = math.Float64frombits(bits); math.IsNaN(most) {
		return math.NaN()
	}
	return most
}

// Tiny is the least magnitude whose square is a normal float64.
const Tiny = 0x1p-511

// HasTiny reports whether x holds a magnitude strictly between 0 and Tiny.
func HasTiny(x []float64) bool {
	found, done := hasTinyVector(x)
	for _, v := range x[done:] {
		if magnitude(v)-1 < magnitude(Tiny)-1 {
			return true
		}
	}
	return found
}

func magnitude(v float64) uint64 { return math.Float64bits(v) &^ (1 << 63) }
