package vecop

import (
	"math"

	"github.com/skein-hpc/skein/vecop/internal/vecmath"
)

// adding merges objects that are running totals.
type adding[T Scalar, R Scalar | int] struct{}

func (adding[T, R]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[R](into, from)
	*acc += *x
}

// Sum adds Σx to dst. Its rounding depends on how x is cut; that of [ReproducibleSum] does not.
func Sum[T Scalar](dst *T, x *Vector[T]) (t Task[T]) {
	reduction(&t, "Sum", sum[T]{}, adding[T, T]{}, dst, x)
	return t
}

type sum[T Scalar] struct{}

func (sum[T]) Run(j *job[T]) error {
	acc := accumulator[T](j)
	switch x := any(j.In[0]).(type) {
	case []float64:
		*any(acc).(*float64) += vecmath.Sum(x)
	case []float32:
		*any(acc).(*float32) += float32(vecmath.Sum(x))
	default:
		var total complex128
		for _, v := range viewAs[complex128](components(&j.space.work.first, j.In[0])) {
			total += v
		}
		*acc += number[T](real(total), imag(total))
	}
	return nil
}

// Dot adds Σconj(x)·y to dst. Its rounding depends on how the vectors are cut;
// that of [ReproducibleDot] does not.
func Dot[T Scalar](dst *T, x, y *Vector[T]) (t Task[T]) {
	reduction(&t, "Dot", dot[T]{}, adding[T, T]{}, dst, x, y)
	return t
}

type dot[T Scalar] struct{}

func (dot[T]) Run(j *job[T]) error {
	acc := accumulator[T](j)
	switch x := any(j.In[0]).(type) {
	case []float64:
		*any(acc).(*float64) += vecmath.Dot(x, any(j.In[1]).([]float64))
	case []float32:
		*any(acc).(*float32) += float32(vecmath.Dot(x, any(j.In[1]).([]float32)))
	case []complex64:
		*acc += number[T](vecmath.ComplexDot(viewAs[float32](x), viewAs[float32](j.In[1])))
	case []complex128:
		*acc += number[T](vecmath.ComplexDot(viewAs[float64](x), viewAs[float64](j.In[1])))
	}
	return nil
}

// CountNonzero adds to dst the number of elements that are not zero. NaN is one.
func CountNonzero[T Scalar](dst *int, x *Vector[T]) (t Task[T]) {
	reduction(&t, "CountNonzero", countNonzero[T]{}, adding[T, int]{}, dst, x)
	return t
}

type countNonzero[T Scalar] struct{}

func (countNonzero[T]) Run(j *job[T]) error {
	n := 0
	for _, v := range j.In[0] {
		if v != 0 {
			n++
		}
	}
	*accumulator[int](j) += n
	return nil
}

func finite[T Scalar](v T) bool { return v*0 == 0 }

// CountNonFinite adds to dst the number of elements that are NaN or infinite.
func CountNonFinite[T Scalar](dst *int, x *Vector[T]) (t Task[T]) {
	reduction(&t, "CountNonFinite", countNonFinite[T]{}, adding[T, int]{}, dst, x)
	return t
}

type countNonFinite[T Scalar] struct{}

func (countNonFinite[T]) Run(j *job[T]) error {
	n := 0
	for _, v := range j.In[0] {
		if !finite(v) {
			n++
		}
	}
	*accumulator[int](j) += n
	return nil
}

// CountBounded adds to dst the number of elements whose lower or upper bound is finite.
func CountBounded[T Real](dst *int, lower, upper *Vector[T]) (t Task[T]) {
	reduction(&t, "CountBounded", countBounded[T]{}, adding[T, int]{}, dst, lower, upper)
	return t
}

type countBounded[T Real] struct{}

func (countBounded[T]) Run(j *job[T]) error {
	n := 0
	upper := j.In[1]
	for i, lower := range j.In[0] {
		if finite(lower) || finite(upper[i]) {
			n++
		}
	}
	*accumulator[int](j) += n
	return nil
}

// LogBarrier adds Σ(log(x−lower) + log(upper−x)) to dst.
func LogBarrier[T Real](dst *T, x, lower, upper *Vector[T]) (t Task[T]) {
	reduction(&t, "LogBarrier", logBarrier[T]{}, adding[T, T]{}, dst, x, lower, upper)
	return t
}

type logBarrier[T Real] struct{}

func (logBarrier[T]) Run(j *job[T]) error {
	acc := accumulator[T](j)
	lower, upper, total := j.In[1], j.In[2], 0.0
	for i, x := range j.In[0] {
		total += math.Log(float64(x)-float64(lower[i])) + math.Log(float64(upper[i])-float64(x))
	}
	*acc += T(total)
	return nil
}
