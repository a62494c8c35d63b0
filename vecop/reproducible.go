package vecop

import (
	"math"

	"github.com/skein-hpc/skein/vecop/internal/exactsum"
)

// Exact is a sum held without rounding, so that neither the order of its terms nor
// their grouping matters. Its zero value is zero, and it holds no pointers.
// No method is collective.
type Exact[T Scalar] struct {
	parts [2]exactsum.Sum // real and imaginary; of a real sum only the first travels
}

// Value is the sum, rounded once to the nearest T. It is infinite only if the sum
// itself is out of range or a term was infinite, and NaN if a term was or if there
// were infinities of both signs. A sum of zero is +0.
func (e *Exact[T]) Value() T { return e.Mean(1) }

// Mean is the sum divided by n, rounded once. It is NaN unless n is positive.
func (e *Exact[T]) Mean(n int) T {
	if n <= 0 {
		return number[T](math.NaN(), math.NaN())
	}
	format := exactsum.Float64
	if isSingle[T]() {
		format = exactsum.Float32
	}
	var parts [2]float64
	for k := range width[T]() {
		parts[k] = e.parts[k].Quotient(uint64(n), format)
	}
	return number[T](parts[0], parts[1])
}

// ExactNorm is a 2-norm whose sum of squares is held without rounding. Its zero value is the norm of an empty
// vector. No method is collective.
type ExactNorm struct{ squares exactsum.Sum }

// Value is the norm, within two units in the last place.
func (n *ExactNorm) Value() float64 { return n.squares.Sqrt() }

// Squared is the sum of squares, rounded once.
func (n *ExactNorm) Squared() float64 { return n.squares.Quotient(1, exactsum.Float64) }

type addingExactly[T Scalar] struct{}

func (addingExactly[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[exactsum.Sum](into, from)
	acc.Merge(x)
}

type addingPairs[T Scalar] struct{}

func (addingPairs[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[[2]exactsum.Sum](into, from)
	acc[0].Merge(&x[0])
	acc[1].Merge(&x[1])
}

// pointers returns e as the object of a real reduction, and as that of a complex one.
func (e *Exact[T]) pointers() (*exactsum.Sum, *[2]exactsum.Sum) {
	if e == nil {
		return nil, nil
	}
	return &e.parts[0], &e.parts
}

// ReproducibleSum adds Σx to dst, exactly.
func ReproducibleSum[T Scalar](dst *Exact[T], x *Vector[T]) (t Task[T]) {
	const name = "ReproducibleSum"
	one, pair := dst.pointers()
	if width[T]() == 1 {
		reduction(&t, name, exactSum[T]{}, addingExactly[T]{}, one, x)
	} else {
		reduction(&t, name, exactComplexSum[T]{}, addingPairs[T]{}, pair, x)
	}
	return t
}

type exactSum[T Scalar] struct{}

func (exactSum[T]) Run(j *job[T]) error {
	acc := accumulator[exactsum.Sum](j)
	w := &j.space.work
	acc.AddValues(components(&w.first, j.In[0]), w.folding())
	return nil
}

type exactComplexSum[T Scalar] struct{}

func (exactComplexSum[T]) Run(j *job[T]) error {
	acc := accumulator[[2]exactsum.Sum](j)
	w := &j.space.work
	x := components(&w.first, j.In[0])
	for k := range acc {
		acc[k].AddValues(component(&w.second, x, k), w.folding())
	}
	return nil
}

// ReproducibleDot adds Σconj(x)·y to dst. Each product of two components is rounded
// as a float64 is, except that it cannot overflow, and the products are added
// exactly. In single precision the products are exact too.
func ReproducibleDot[T Scalar](dst *Exact[T], x, y *Vector[T]) (t Task[T]) {
	const name = "ReproducibleDot"
	one, pair := dst.pointers()
	if width[T]() == 1 {
		reduction(&t, name, exactDot[T]{}, addingExactly[T]{}, one, x, y)
	} else {
		reduction(&t, name, exactComplexDot[T]{}, addingPairs[T]{}, pair, x, y)
	}
	return t
}

type exactDot[T Scalar] struct{}

func (exactDot[T]) Run(j *job[T]) error {
	acc := accumulator[exactsum.Sum](j)
	w := &j.space.work
	acc.AddProducts(components(&w.first, j.In[0]), components(&w.second, j.In[1]), w.folding())
	return nil
}

type exactComplexDot[T Scalar] struct{}

func (exactComplexDot[T]) Run(j *job[T]) error {
	acc := accumulator[[2]exactsum.Sum](j)
	w := &j.space.work
	x, y := components(&w.first, j.In[0]), components(&w.second, j.In[1])
	acc[0].AddProducts(x, y, w.folding())
	acc[1].AddProducts(x, turned(&w.third, y), w.folding())
	return nil
}

// ReproducibleNorm2 adds Σ|x|² to dst. Each component's square is rounded to 53 bits,
// without overflow or underflow, and the squares are added exactly.
func ReproducibleNorm2[T Scalar](dst *ExactNorm, x *Vector[T]) (t Task[T]) {
	var squares *exactsum.Sum
	if dst != nil {
		squares = &dst.squares
	}
	reduction(&t, "ReproducibleNorm2", exactSquares[T]{}, addingExactly[T]{}, squares, x)
	return t
}

type exactSquares[T Scalar] struct{}

func (exactSquares[T]) Run(j *job[T]) error {
	acc := accumulator[exactsum.Sum](j)
	w := &j.space.work
	acc.AddSquares(components(&w.first, j.In[0]), w.folding())
	return nil
}
