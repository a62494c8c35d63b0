package vecop

import (
	"math"
	"math/cmplx"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/vecop/internal/vecmath"
)

// Abs sets z to |x|.
func Abs[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Abs", absolute[T]{}, z, x)
	return t
}

type absolute[T Scalar] struct{}

func (absolute[T]) Run(j *job[T]) error {
	mapElements(j, vecmath.Abs, vecmath.Abs, func(v complex128) complex128 { return complex(cmplx.Abs(v), 0) })
	return nil
}

// Sqrt sets z to √x. The root of a negative real is NaN.
func Sqrt[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Sqrt", squareRoot[T]{}, z, x)
	return t
}

type squareRoot[T Scalar] struct{}

func (squareRoot[T]) Run(j *job[T]) error {
	mapElements(j, roots32, roots64, cmplx.Sqrt)
	return nil
}

func roots32(z, x []float32) {
	for i, v := range x[:len(z)] {
		z[i] = float32(math.Sqrt(float64(v)))
	}
}

func roots64(z, x []float64) {
	for i, v := range x[:len(z)] {
		z[i] = math.Sqrt(v)
	}
}

// Sign sets z to x/|x|, which for a real is −1 or 1. Zero and NaN stay as they are.
func Sign[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Sign", sign[T]{}, z, x)
	return t
}

type sign[T Scalar] struct{}

func (sign[T]) Run(j *job[T]) error {
	mapElements(j, signs32, signs64, complexSign)
	return nil
}

func signs32(z, x []float32) {
	signs(memory.View[uint32](memory.Bytes(z)), memory.View[uint32](memory.Bytes(x)), math.Float32bits(1), math.Float32bits(float32(math.Inf(1))))
}

func signs64(z, x []float64) {
	signs(memory.View[uint64](memory.Bytes(z)), memory.View[uint64](memory.Bytes(x)), math.Float64bits(1), math.Float64bits(math.Inf(1)))
}

// signs works on the bits of floats, given those of 1 and +Inf, so that it need not branch on a sign.
func signs[U uint32 | uint64](z, x []U, one, inf U) {
	signBit := ^(^U(0) >> 1)
	for i, v := range x[:len(z)] {
		if v&^signBit-1 < inf { // neither zero nor NaN
			v = v&signBit | one
		}
		z[i] = v
	}
}

func complexSign(v complex128) complex128 {
	re, im := real(v), imag(v)
	larger := max(math.Abs(re), math.Abs(im))
	switch {
	case larger == 0 || math.IsNaN(larger):
		return v
	case math.IsInf(larger, 0):
		return cmplx.Rect(1, cmplx.Phase(v))
	}
	// Dividing first keeps |v| clear of overflow and of subnormals.
	re, im = re/larger, im/larger
	size := math.Hypot(re, im)
	return complex(re/size, im/size)
}

// mapElements sets the output to a function of the input: by a loop for each real type, or by a function of one
// complex number, in double precision.
func mapElements[T Scalar](j *job[T], single func(z, x []float32), double func(z, x []float64), ofComplex func(complex128) complex128) {
	switch z := any(j.Out[0]).(type) {
	case []float32:
		single(z, viewAs[float32](j.In[0]))
	case []float64:
		double(z, viewAs[float64](j.In[0]))
	case []complex64:
		for i, v := range viewAs[complex64](j.In[0]) {
			z[i] = complex64(ofComplex(complex128(v)))
		}
	case []complex128:
		for i, v := range viewAs[complex128](j.In[0]) {
			z[i] = ofComplex(v)
		}
	}
}

// Reciprocal sets z to 1/x.
func Reciprocal[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Reciprocal", reciprocal[T]{}, z, x)
	return t
}

type reciprocal[T Scalar] struct{}

func (reciprocal[T]) Run(j *job[T]) error {
	z := j.Out[0]
	for i, v := range j.In[0] {
		z[i] = 1 / v
	}
	return nil
}

// InverseDifference sets z to a/(x−y).
func InverseDifference[T Scalar](z *Vector[T], a T, x, y *Vector[T]) (t Task[T]) {
	t.transform("InverseDifference", inverseDifference[T]{}, z, x, y)
	t.a = a
	return t
}

type inverseDifference[T Scalar] struct{}

func (inverseDifference[T]) Run(j *job[T]) error {
	z, a, x, y := j.Out[0], j.a, j.In[0], j.In[1]
	for i := range z {
		z[i] = a / (x[i] - y[i])
	}
	return nil
}

// MaxWithScalar sets z to max(z, a).
func MaxWithScalar[T Real](z *Vector[T], a T) (t Task[T]) {
	t.transform("MaxWithScalar", maxWithScalar[T]{}, z)
	t.a = a
	return t
}

type maxWithScalar[T Real] struct{}

func (maxWithScalar[T]) Run(j *job[T]) error {
	z, a := j.Out[0], j.a
	for i := range z {
		z[i] = max(z[i], a)
	}
	return nil
}

// MaxWith sets z to max(z, x).
func MaxWith[T Real](z, x *Vector[T]) (t Task[T]) {
	t.transform("MaxWith", maxWith[T]{}, z, x)
	return t
}

type maxWith[T Real] struct{}

func (maxWith[T]) Run(j *job[T]) error {
	z := j.Out[0]
	for i, v := range j.In[0] {
		z[i] = max(z[i], v)
	}
	return nil
}

// Clamp sets z to min(max(z, lower), upper).
func Clamp[T Real](z, lower, upper *Vector[T]) (t Task[T]) {
	t.transform("Clamp", clamp[T]{}, z, lower, upper)
	return t
}

type clamp[T Real] struct{}

func (clamp[T]) Run(j *job[T]) error {
	z, below, above := j.Out[0], j.In[0], j.In[1]
	for i := range z {
		z[i] = min(max(z[i], below[i]), above[i])
	}
	return nil
}
