package vecop_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

// changes checks a task that writes the second vector, y, and then puts y back.
func (t *trial[T]) changes(name string, task vecop.Task[T], want func(e elements, index int) complex128) {
	t.apply(task)
	for k := range t.space.LocalLen() {
		i := t.indices[k]
		e := t.at(i)
		expected := e.y
		if i >= t.first && i < t.first+t.n {
			expected = want(e, i-t.first+t.index)
		}
		t.near(name, widen(*t.place(1, k)), expected)
		*t.place(1, k) = narrow[T](e.y)
	}
}

func transformations[T vecop.Scalar](t *trial[T]) {
	type c = complex128
	x, z, u, alpha, beta := t.vectors[0], t.vectors[1], t.vectors[2], t.draw(), t.draw()
	a, b := widen(alpha), widen(beta)
	isReal := widen(narrow[T](1i)) == 0
	t.changes("Fill", vecop.Fill(z, alpha), func(elements, int) c { return a })
	t.changes("Copy", vecop.Copy(z, x), func(e elements, _ int) c { return e.x })
	t.changes("AddScalar", vecop.AddScalar(z, alpha), func(e elements, _ int) c { return e.y + a })
	t.changes("Scale", vecop.Scale(z, alpha), func(e elements, _ int) c { return e.y * a })
	t.changes("Axpy", vecop.Axpy(z, alpha, x), func(e elements, _ int) c { return e.y + a*e.x })
	t.changes("Axpy of a repeated value", vecop.Axpy(z, alpha, ranktest.Must(t.space.WrapStrided([]T{beta}, 0))), func(e elements, _ int) c { return e.y + a*b })
	t.changes("LinearCombination", vecop.LinearCombination(z, beta, []T{alpha, 2, 3}, []*vecop.Vector[T]{x, z, u}),
		func(e elements, _ int) c { return b*e.y + a*e.x + 2*e.y + 3*e.u })
	t.changes("AddProduct", vecop.AddProduct(z, alpha, x, u), func(e elements, _ int) c { return e.y + a*e.x*e.u })
	t.changes("AddConjProduct", vecop.AddConjProduct(z, alpha, z, u), func(e elements, _ int) c { return e.y + a*cmplx.Conj(e.y)*e.u })
	t.changes("AddQuotient", vecop.AddQuotient(z, alpha, x, u), func(e elements, _ int) c { return e.y + a*e.x/e.u })
	t.changes("Multiply", vecop.Multiply(z, alpha, x), func(e elements, _ int) c { return e.y * a * e.x })
	t.changes("Abs", vecop.Abs(z, z), func(e elements, _ int) c { return size(e.y) })
	t.changes("Reciprocal", vecop.Reciprocal(z, x), func(e elements, _ int) c { return 1 / e.x })
	t.changes("InverseDifference", vecop.InverseDifference(z, alpha, x, u), func(e elements, _ int) c { return a / (e.x - e.u) })
	t.changes("Ascending", vecop.Ascending(z, alpha), func(_ elements, i int) c { return a + widen(float64(i)) })
	t.changes("Sqrt", vecop.Sqrt(z, x), func(e elements, _ int) c {
		if isReal {
			return widen(math.Sqrt(real(e.x)))
		}
		return cmplx.Sqrt(e.x)
	})
	t.changes("Sign", vecop.Sign(z, x), func(e elements, _ int) c { return e.x / (size(e.x) + count(e.x == 0)) })

	serial := ranktest.Must(vecop.NewSpace[T](nil, t.index+t.n))
	random, low, high := serial.New(), narrow[T](-1-2i), narrow[T](3+1i)
	ranktest.Check(serial.Apply(vecop.Random(random, 7, low, high)))
	t.changes("Random", vecop.Random(z, 7, low, high), func(_ elements, i int) c { return widen(random.Data()[i]) })
	assignments(t)
}

func assignments[T vecop.Scalar](t *trial[T]) {
	z, lo := t.vectors[1], t.IntN(t.n+1)
	first, n := t.index+lo, t.IntN(t.n-lo+1)
	values := make([]T, 2*n)
	for i := range values {
		values[i] = t.draw()
	}
	inRange := func(n int, value func(k int) T) func(elements, int) complex128 {
		return func(e elements, i int) complex128 {
			if i < first || i >= first+n {
				return e.y
			}
			return widen(value(i - first))
		}
	}
	if n > 0 {
		t.changes("Set", vecop.Set(z, first, 9), inRange(1, func(int) T { return 9 }))
	}
	t.changes("SetRange", vecop.SetRange(z, first, n, values, 1), inRange(n, func(k int) T { return values[k] }))
	t.changes("SetRange backwards", vecop.SetRange(z, first, n, values, -2), inRange(n, func(k int) T { return values[2*(n-1-k)] }))

	positions, dense := t.Perm(n)[:t.IntN(n+1)], make([]T, n)
	s := vecop.Sparse[T]{Offset: first, Len: n, Count: len(positions), Values: values, ValueStride: 2, IndexStride: -1, Shift: -1, Sorted: t.IntN(2) == 0}
	if s.Sorted {
		slices.Sort(positions)
	}
	for k, at := range positions {
		s.Indices, dense[at] = append(s.Indices, at+1), values[2*k]
	}
	slices.Reverse(s.Indices)
	t.changes("SetSparse", vecop.SetSparse(z, &s), inRange(n, func(k int) T { return dense[k] }))
}

func TestRandomIsUniform(t *testing.T) {
	const n, bins = 100000, 10
	s := ranktest.Must(vecop.NewSpace[complex64](nil, n))
	x, y := s.New(), s.New()
	if err := s.Apply(vecop.Random(x, 0, 0, 1+1i), vecop.Random(y, 1, 0, 1+1i)); err != nil {
		t.Fatal(err)
	}
	// Each cell of two components and two keys should get its share.
	var cells [bins][bins][bins]float64
	for i, v := range x.Data() {
		cells[int(float64(real(v))*bins)][int(float64(imag(v))*bins)][int(float64(real(y.Data()[i]))*bins)]++
	}
	var chiSquared float64
	for k := range bins * bins * bins {
		d := cells[k/100][k/10%10][k%10] - 100
		chiSquared += d * d / 100
	}
	if chiSquared < 850 || chiSquared > 1150 {
		t.Errorf("χ² is %v, with 999 degrees of freedom", chiSquared)
	}
}
