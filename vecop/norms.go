package vecop

import (
	"math"

	"github.com/skein-hpc/skein/vecop/internal/vecmath"
)

// Norm accumulates a 2-norm, as a sum of squares that neither overflows nor underflows. Its zero value is the norm
// of an empty vector.
type Norm struct {
	sum      float64
	exponent int // the sum of squares is sum·2^exponent; always even
}

// Value is the norm. It is not collective.
func (n Norm) Value() float64 { return math.Ldexp(math.Sqrt(n.sum), n.exponent/2) }

// Squared is the sum of squares. It is not collective.
func (n Norm) Squared() float64 { return math.Ldexp(n.sum, n.exponent) }

// safe reports whether a sum of squares has lost nothing that matters to overflow or underflow.
func safe(sum float64) bool { return sum > 0x1p-900 && sum < 0x1p1000 }

// add adds sum·2^exponent.
func (n *Norm) add(sum float64, exponent int) {
	if exponent == n.exponent && safe(n.sum+sum) {
		n.sum += sum
		return
	}
	if sum == 0 {
		return
	}
	_, e := math.Frexp(sum)
	top := e + exponent
	if n.sum != 0 {
		_, e = math.Frexp(n.sum)
		top = max(top, e+n.exponent)
	}
	top &^= 1
	*n = Norm{math.Ldexp(n.sum, n.exponent-top) + math.Ldexp(sum, exponent-top), top}
}

type addingSquares[T Scalar] struct{}

func (addingSquares[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[Norm](into, from)
	acc.add(x.sum, x.exponent)
}

// Norm2 adds Σ|x|² to dst. Its rounding depends on how x is cut; that of
// [ReproducibleNorm2] does not.
func Norm2[T Scalar](dst *Norm, x *Vector[T]) (t Task[T]) {
	reduction(&t, "Norm2", norm2[T]{}, addingSquares[T]{}, dst, x)
	return t
}

type norm2[T Scalar] struct{}

func (norm2[T]) Run(j *job[T]) error {
	acc := accumulator[Norm](j)
	if isSingle[T]() {
		acc.add(vecmath.SumSquares(viewAs[float32](j.In[0])), 0)
		return nil
	}
	x := viewAs[float64](j.In[0])
	sum := vecmath.SumSquares(x)
	if safe(sum) {
		acc.add(sum, 0)
		return nil
	}
	// The sum overflowed or underflowed. Scaling x by 2^±600 brings it into range.
	shift := 600
	if sum > 1 {
		shift = -shift
	}
	scaled := j.space.work.first.take(len(x))
	copy(scaled, x)
	vecmath.Scale(scaled, math.Ldexp(1, shift))
	acc.add(vecmath.SumSquares(scaled), -2*shift)
	return nil
}

// WeightedNorm2 adds Σw·|x|² to dst. Of a complex weight it takes the real part.
func WeightedNorm2[T Scalar](dst *Norm, w, x *Vector[T]) (t Task[T]) {
	reduction(&t, "WeightedNorm2", weightedNorm2[T]{}, addingSquares[T]{}, dst, w, x)
	return t
}

type weightedNorm2[T Scalar] struct{}

func (weightedNorm2[T]) Run(j *job[T]) error {
	acc := accumulator[Norm](j)
	w, x := components(&j.space.work.first, j.In[0]), components(&j.space.work.second, j.In[1])
	imaginary, sum := width[T]()-1, 0.0
	for i, v := range x {
		sum += w[i&^imaginary] * v * v
	}
	if safe(math.Abs(sum)) {
		acc.add(sum, 0)
		return nil
	}
	for i, v := range x {
		weight, we := math.Frexp(w[i&^imaginary])
		v, ve := math.Frexp(v)
		acc.add(weight*v*v*float64(1+we&1), we&^1+2*ve)
	}
	return nil
}

// Norm1 adds Σ|x| to dst.
func Norm1[T Scalar](dst *float64, x *Vector[T]) (t Task[T]) {
	reduction(&t, "Norm1", norm1[T]{}, adding[T, float64]{}, dst, x)
	return t
}

type norm1[T Scalar] struct{}

func (norm1[T]) Run(j *job[T]) error {
	acc := accumulator[float64](j)
	*acc += vecmath.Sum(magnitudes(&j.space.work.first, j.In[0]))
	return nil
}

// raising merges objects that are running maxima. A NaN wins.
type raising[T Scalar] struct{}

func (raising[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[float64](into, from)
	*acc = max(*acc, *x)
}

// NormInf raises dst to max|x|, which is NaN if an element is.
func NormInf[T Scalar](dst *float64, x *Vector[T]) (t Task[T]) {
	reduction(&t, "NormInf", normInf[T]{}, raising[T]{}, dst, x)
	return t
}

type normInf[T Scalar] struct{}

func (normInf[T]) Run(j *job[T]) error {
	acc := accumulator[float64](j)
	x, ok := any(j.In[0]).([]float64)
	if !ok {
		x = magnitudes(&j.space.work.first, j.In[0])
	}
	*acc = max(*acc, vecmath.MaxAbs(x))
	return nil
}

// RelativeStep raises dst to max |d|/(1+|x|).
func RelativeStep[T Scalar](dst *float64, x, d *Vector[T]) (t Task[T]) {
	reduction(&t, "RelativeStep", relativeStep[T]{}, raising[T]{}, dst, x, d)
	return t
}

type relativeStep[T Scalar] struct{}

func (relativeStep[T]) Run(j *job[T]) error {
	acc := accumulator[float64](j)
	x, d := magnitudes(&j.space.work.first, j.In[0]), magnitudes(&j.space.work.second, j.In[1])
	for i := range d {
		d[i] /= 1 + x[i]
	}
	*acc = max(*acc, vecmath.MaxAbs(d))
	return nil
}
