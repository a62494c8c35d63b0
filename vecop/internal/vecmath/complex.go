package vecmath

// These functions take complex numbers as pairs of floats, the real part first, and compute in float64.

// ComplexDot is the sum of conj(x[i])·y[i].
func ComplexDot[T Float](x, y []T) (re, im float64) {
	y = y[:len(x)]
	re, im, done := complexDotVector(x, y)
	for i := done; i < len(x)-1; i += 2 {
		a, b, c, d := float64(x[i]), float64(x[i+1]), float64(y[i]), float64(y[i+1])
		re, im = re+(a*c+b*d), im+(a*d-b*c)
	}
	return re, im
}

// ComplexAxpy adds a·x to z. x may be z.
func ComplexAxpy[T Float](z []T, a complex128, x []T) {
	x = x[:len(z)]
	for i := complexAxpyVector(z, a, x); i < len(z)-1; i += 2 {
		re, im := product(a, x[i], x[i+1])
		z[i], z[i+1] = z[i]+re, z[i+1]+im
	}
}

// ComplexScale multiplies z by a.
func ComplexScale[T Float](z []T, a complex128) {
	for i := complexScaleVector(z, a); i < len(z)-1; i += 2 {
		z[i], z[i+1] = product(a, z[i], z[i+1])
	}
}

// product is a·(re + i·im). Its conversions forbid a fused multiply-add.
func product[T Float](a complex128, re, im T) (T, T) {
	c, d := float64(re), float64(im)
	return T(float64(real(a)*c) - float64(imag(a)*d)), T(float64(real(a)*d) + float64(imag(a)*c))
}
