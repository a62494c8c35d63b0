package vecop

import (
	"math"
	"math/cmplx"
)

// Abs sets z to |x|.
func Abs[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Abs", absolute[T]{}, z, x)
	return t
}

type absolute[T Scalar] struct{}

func (absolute[T]) Run(j *job[T]) error {
	mapComponents(j, math.Abs, func(v complex128) complex128 { return complex(cmplx.Abs(v), 0) })
	return nil
}

// Sqrt sets z to √x. The root of a negative real is NaN.
func Sqrt[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Sqrt", squareRoot[T]{}, z, x)
	return t
}

type squareRoot[T Scalar] struct{}

func (squareRoot[T]) Run(j *job[T]) error {
	mapComponents(j, math.Sqrt, cmplx.Sqrt)
	return nil
}

// Sign sets z to x/|x|, which for a real is −1 or 1. Zero and NaN stay as they are.
func Sign[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Sign", sign[T]{}, z, x)
	return t
}

type sign[T Scalar] struct{}

func (sign[T]) Run(j *job[T]) error {
	mapComponents(j, realSign, complexSign)
	return nil
}

func realSign(v float64) float64 {
	if v == 0 || math.IsNaN(v) {
		return v
	}
	return math.Copysign(1, v)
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

// mapComponents sets the output to one of two functions of the input, in double precision.
func mapComponents[T Scalar](j *job[T], ofReal func(float64) float64, ofComplex func(complex128) complex128) {
	x := components(&j.space.work.first, j.In[0])
	z := j.space.work.first.take(len(x))
	if width[T]() == 1 {
		for i, v := range x {
			z[i] = ofReal(v)
		}
	} else {
		pairs := viewAs[complex128](z)
		for i, v := range viewAs[complex128](x) {
			pairs[i] = ofComplex(v)
		}
	}
	setComponents(j.Out[0], z)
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
