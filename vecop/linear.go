package vecop

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/vecop/internal/vecmath"
)

// Fill sets every element of z to a.
func Fill[T Scalar](z *Vector[T], a T) (t Task[T]) {
	t.transform("Fill", filler[T]{}, z)
	t.a = a
	return t
}

type filler[T Scalar] struct{}

func (filler[T]) Run(j *job[T]) error {
	repeat(j.Out[0], j.a)
	return nil
}

// repeat sets every element of z to a. It sets a few, and then copies them in ever longer runs.
func repeat[E Scalar | int](z []E, a E) {
	const few, longest = 32, 512
	done := min(len(z), few)
	for i := range z[:done] {
		z[i] = a
	}
	for done < len(z) {
		done += copy(z[done:], z[:min(done, longest)])
	}
}

// Copy sets z to x.
func Copy[T Scalar](z, x *Vector[T]) (t Task[T]) {
	t.transform("Copy", copier[T]{}, z, x)
	return t
}

type copier[T Scalar] struct{}

func (copier[T]) Run(j *job[T]) error {
	copy(j.Out[0], j.In[0])
	return nil
}

// AddScalar adds a to every element of z.
func AddScalar[T Scalar](z *Vector[T], a T) (t Task[T]) {
	t.transform("AddScalar", addScalar[T]{}, z)
	t.a = a
	return t
}

type addScalar[T Scalar] struct{}

func (addScalar[T]) Run(j *job[T]) error {
	z, a := j.Out[0], j.a
	for i := range z {
		z[i] += a
	}
	return nil
}

// Scale multiplies z by a.
func Scale[T Scalar](z *Vector[T], a T) (t Task[T]) {
	t.transform("Scale", scaler[T]{}, z)
	t.a = a
	return t
}

type scaler[T Scalar] struct{}

func (scaler[T]) Run(j *job[T]) error {
	scale(j.Out[0], j.a)
	return nil
}

func scale[T Scalar](z []T, a T) {
	switch f := any(a).(type) {
	case float64:
		vecmath.Scale(viewAs[float64](z), f)
	case float32:
		vecmath.Scale(viewAs[float32](z), f)
	case complex128:
		vecmath.ComplexScale(viewAs[float64](z), f)
	case complex64:
		vecmath.ComplexScale(viewAs[float32](z), complex128(f))
	}
}

// Axpy adds a·x to z.
func Axpy[T Scalar](z *Vector[T], a T, x *Vector[T]) (t Task[T]) {
	t.transform("Axpy", addMultiple[T]{}, z, x)
	t.a = a
	return t
}

type addMultiple[T Scalar] struct{}

func (addMultiple[T]) Run(j *job[T]) error {
	axpy(j.Out[0], j.a, j.In[0])
	return nil
}

func axpy[T Scalar](z []T, a T, x []T) {
	switch f := any(a).(type) {
	case float64:
		vecmath.Axpy(viewAs[float64](z), f, viewAs[float64](x))
	case float32:
		vecmath.Axpy(viewAs[float32](z), f, viewAs[float32](x))
	case complex128:
		vecmath.ComplexAxpy(viewAs[float64](z), f, viewAs[float64](x))
	case complex64:
		vecmath.ComplexAxpy(viewAs[float32](z), complex128(f), viewAs[float32](x))
	}
}

// LinearCombination sets z to beta·z + Σalpha[k]·x[k], adding in that order. If beta
// is zero, z's old values are not used, so a NaN among them does no harm. z may be
// among x. The task reads both slices when it is applied.
func LinearCombination[T Scalar](z *Vector[T], beta T, alpha []T, x []*Vector[T]) (t Task[T]) {
	t.transform("LinearCombination", combination[T]{}, z)
	t.a = beta
	t.checked = true
	t.values, t.more = alpha, x
	return t
}

type combination[T Scalar] struct{}

func (combination[T]) Check(j *job[T]) error {
	if len(j.values) != len(j.more) {
		return fmt.Errorf("there are %d coefficients for %d vectors", len(j.values), len(j.more))
	}
	return nil
}

func (combination[T]) Run(j *job[T]) error {
	z := j.Out[0]
	var old []T
	for k, x := range j.In {
		if !memory.Same(memory.Bytes(x), memory.Bytes(z)) {
			continue
		}
		if old == nil {
			old = viewAs[T](j.space.work.first.take(wordsFor[T](len(z))))[:len(z)]
			copy(old, z)
		}
		j.In[k] = old
	}
	if j.a == 0 {
		clear(z)
	} else if j.a != 1 {
		scale(z, j.a)
	}
	for k, x := range j.In {
		axpy(z, j.values[k], x)
	}
	return nil
}

// AddProduct adds a·x·y to z.
func AddProduct[T Scalar](z *Vector[T], a T, x, y *Vector[T]) (t Task[T]) {
	t.transform("AddProduct", addProduct[T]{}, z, x, y)
	t.a = a
	return t
}

type addProduct[T Scalar] struct{}

func (addProduct[T]) Run(j *job[T]) error {
	addProducts(j.Out[0], j.a, j.In[0], j.In[1])
	return nil
}

func addProducts[T Scalar](z []T, a T, x, y []T) {
	for i := range z {
		z[i] += T(a * x[i] * y[i]) //nolint:unconvert // It forbids a fused multiply-add.
	}
}

// AddConjProduct adds a·conj(x)·y to z.
func AddConjProduct[T Scalar](z *Vector[T], a T, x, y *Vector[T]) (t Task[T]) {
	t.transform("AddConjProduct", addConjProduct[T]{}, z, x, y)
	t.a = a
	return t
}

type addConjProduct[T Scalar] struct{}

func (addConjProduct[T]) Run(j *job[T]) error {
	x := j.In[0]
	if width[T]() == 2 {
		x = viewAs[T](j.space.work.first.take(wordsFor[T](len(x))))
		copy(x, j.In[0])
		if isSingle[T]() {
			conjugate(viewAs[float32](x))
		} else {
			conjugate(viewAs[float64](x))
		}
	}
	addProducts(j.Out[0], j.a, x, j.In[1])
	return nil
}

func conjugate[F Real](parts []F) {
	for i := 1; i < len(parts); i += 2 {
		parts[i] = -parts[i]
	}
}

// AddQuotient adds a·x/y to z.
func AddQuotient[T Scalar](z *Vector[T], a T, x, y *Vector[T]) (t Task[T]) {
	t.transform("AddQuotient", addQuotient[T]{}, z, x, y)
	t.a = a
	return t
}

type addQuotient[T Scalar] struct{}

func (addQuotient[T]) Run(j *job[T]) error {
	z, a, x, y := j.Out[0], j.a, j.In[0], j.In[1]
	for i := range z {
		z[i] += a * x[i] / y[i]
	}
	return nil
}

// Multiply multiplies z by a·x.
func Multiply[T Scalar](z *Vector[T], a T, x *Vector[T]) (t Task[T]) {
	t.transform("Multiply", multiply[T]{}, z, x)
	t.a = a
	return t
}

type multiply[T Scalar] struct{}

func (multiply[T]) Run(j *job[T]) error {
	z, a, x := j.Out[0], j.a, j.In[0]
	for i := range z {
		z[i] *= a * x[i]
	}
	return nil
}
