package main

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"

	"github.com/skein-hpc/skein/bench/internal/ratio"
	"github.com/skein-hpc/skein/vecop"
)

// suite is the operands of one type. x and y lie between l and u, and z is for outputs.
type suite[T vecop.Scalar] struct {
	space         *vecop.Space[T]
	x, y, z, l, u *vecop.Vector[T]
	result        T
	size          float64
	count         int
	norm          vecop.Norm
}

func newSuite[T vecop.Scalar](n int, high T) *suite[T] {
	s := &suite[T]{space: must(vecop.NewSpace[T](nil, n))}
	s.x, s.y, s.z, s.l, s.u = s.space.New(), s.space.New(), s.space.New(), s.space.New(), s.space.New()
	check(s.space.Apply(vecop.Random(s.x, 1, -high, high), vecop.Random(s.y, 2, -high, high), vecop.Fill(s.l, -2), vecop.Fill(s.u, 2)))
	ratio.Heading(fmt.Sprintf("%d elements of %T", n, high), "plain, ns")
	return s
}

// versus times a task that is made once, and then applied again and again.
func (s *suite[T]) versus(name string, task vecop.Task[T], peer func()) {
	n := s.space.Len()
	check(s.space.Apply(vecop.Copy(s.z, s.y)))
	tasks := []vecop.Task[T]{task}
	ratio.Row(name, ratio.Compare(min(max(1_000_000/n, 3), 9), 1+20_000/n, func() { check(s.space.Apply(tasks...)) }, peer))
}

// loops is what gonum and package math offer for a type.
type loops[T vecop.Scalar] struct {
	dot             func(n int, x []T, incX int, y []T, incY int) T
	axpy            func(n int, a T, x []T, incX int, y []T, incY int)
	scale           func(n int, a T, x []T, incX int)
	abs, sqrt, sign func(z, x []T)
	norm1, norm2    func(x []T) float64
	largest         func(x []T) float64
}

func timeEvery(n int) {
	var blas gonum.Implementation
	timeReal(newSuite[float64](n, 1), loops[float64]{dot: blas.Ddot, axpy: blas.Daxpy, scale: blas.Dscal, norm2: func(x []float64) float64 { return floats.Norm(x, 2) }})
	timeReal(newSuite[float32](n, 1), loops[float32]{dot: blas.Sdot, axpy: blas.Saxpy, scale: blas.Sscal, norm2: func(x []float32) float64 { return float64(blas.Snrm2(n, x, 1)) }})
	timeComplex(newSuite[complex128](n, 1+1i), loops[complex128]{dot: blas.Zdotc, axpy: blas.Zaxpy, scale: blas.Zscal, norm2: func(x []complex128) float64 { return blas.Dznrm2(n, x, 1) }})
	timeComplex(newSuite[complex64](n, 1+1i), loops[complex64]{dot: blas.Cdotc, axpy: blas.Caxpy, scale: blas.Cscal, norm2: func(x []complex64) float64 { return float64(blas.Scnrm2(n, x, 1)) }})
}

func timeComplex[T complex64 | complex128](s *suite[T], peers loops[T]) {
	each := func(f func(complex128) complex128) func(z, x []T) {
		return func(z, x []T) {
			for i, v := range x {
				z[i] = T(f(complex128(v)))
			}
		}
	}
	peers.abs = each(func(v complex128) complex128 { return complex(cmplx.Abs(v), 0) })
	peers.sqrt = each(cmplx.Sqrt)
	peers.sign = each(func(v complex128) complex128 { r := cmplx.Abs(v); return complex(real(v)/r, imag(v)/r) })
	peers.norm1 = func(x []T) (sum float64) {
		for _, v := range x {
			sum += cmplx.Abs(complex128(v))
		}
		return sum
	}
	peers.largest = func(x []T) (most float64) {
		for _, v := range x {
			most = max(most, cmplx.Abs(complex128(v)))
		}
		return most
	}
	s.timeReductions(peers)
	s.timeTransformations(peers)
	s.timeRanges()
}

func (s *suite[T]) timeReductions(peers loops[T]) {
	x, y := s.x.Data(), s.y.Data()
	s.versus("Sum", vecop.Sum(&s.result, s.x), func() {
		var sum T
		for _, v := range x {
			sum += v
		}
		s.result = sum
	})
	s.versus("Dot", vecop.Dot(&s.result, s.x, s.y), func() { s.result = peers.dot(len(x), x, 1, y, 1) })
	s.versus("Norm1", vecop.Norm1(&s.size, s.x), func() { s.size = peers.norm1(x) })
	s.versus("Norm2", vecop.Norm2(&s.norm, s.x), func() { s.size = peers.norm2(x) })
	s.versus("NormInf", vecop.NormInf(&s.size, s.x), func() { s.size = peers.largest(x) })
	s.versus("MaxAbs", vecop.MaxAbs(new(vecop.Element[float64]), s.x), func() { s.size = peers.largest(x) })
	s.versus("CountNonzero", vecop.CountNonzero(&s.count, s.x), func() { s.count = count(x, func(v T) bool { return v != 0 }) })
	nonFinite := func() { s.count = count(x, func(v T) bool { return v*0 != 0 }) }
	s.versus("CountNonFinite", vecop.CountNonFinite(&s.count, s.x), nonFinite)
	s.versus("FirstNonFinite", vecop.FirstNonFinite(new(vecop.Element[T]), s.x), nonFinite)
}

// count and set are inlined with their functions, and so are plain loops.

func count[T any](x []T, test func(T) bool) (n int) {
	for _, v := range x {
		if test(v) {
			n++
		}
	}
	return n
}

func set[T any](z []T, value func(i int) T) {
	for i := range z {
		z[i] = value(i)
	}
}

func (s *suite[T]) timeTransformations(peers loops[T]) {
	x, y, z, ones := s.x.Data(), s.y.Data(), s.z.Data(), must(s.space.Wrap(slices.Repeat([]T{1}, s.space.Len())))
	n, one, a := len(z), ones.Data(), T(-1)
	s.versus("Fill", vecop.Fill(s.z, a), func() { set(z, func(int) T { return a }) })
	s.versus("Fill with 0", vecop.Fill(s.z, 0), func() { clear(z) })
	s.versus("Copy", vecop.Copy(s.z, s.x), func() { copy(z, x) })
	s.versus("AddScalar", vecop.AddScalar(s.z, a), func() { set(z, func(i int) T { return z[i] + a }) })
	s.versus("Scale", vecop.Scale(s.z, a), func() { peers.scale(n, a, z, 1) })
	s.versus("Axpy", vecop.Axpy(s.z, a, s.x), func() { peers.axpy(n, a, x, 1, z, 1) })
	s.versus("LinearCombination", vecop.LinearCombination(s.z, a, []T{2, 3}, []*vecop.Vector[T]{s.x, s.y}), func() { set(z, func(i int) T { return a*z[i] + 2*x[i] + 3*y[i] }) })
	product := func() { set(z, func(i int) T { return z[i] + a*x[i]*y[i] }) }
	s.versus("AddProduct", vecop.AddProduct(s.z, a, s.x, s.y), product)
	s.versus("AddConjProduct", vecop.AddConjProduct(s.z, a, s.x, s.y), product)
	s.versus("AddQuotient", vecop.AddQuotient(s.z, a, s.x, s.y), func() { set(z, func(i int) T { return z[i] + a*x[i]/y[i] }) })
	s.versus("Multiply", vecop.Multiply(s.z, a, ones), func() { set(z, func(i int) T { return z[i] * (a * one[i]) }) })
	s.versus("InverseDifference", vecop.InverseDifference(s.z, a, s.x, s.y), func() { set(z, func(i int) T { return a / (x[i] - y[i]) }) })
	s.versus("Reciprocal", vecop.Reciprocal(s.z, s.x), func() { set(z, func(i int) T { return 1 / x[i] }) })
	s.versus("Abs", vecop.Abs(s.z, s.x), func() { peers.abs(z, x) })
	s.versus("Sqrt", vecop.Sqrt(s.z, s.u), func() { peers.sqrt(z, s.u.Data()) })
	s.versus("Sign", vecop.Sign(s.z, s.x), func() { peers.sign(z, x) })
	negate := vecop.Transform[T]{Name: "negate", Outputs: 1, Apply: func(c vecop.Chunk[T]) error { negated(c.Out[0]); return nil }}
	s.versus("a user's Transform", negate.On(s.z), func() { negated(z) })
}

func negated[T vecop.Scalar](z []T) { set(z, func(i int) T { return -z[i] }) }

func (s *suite[T]) timeRanges() {
	x, z := s.x.Data(), s.z.Data()
	n := len(z)
	s.versus("GetRange", vecop.GetRange(z, s.x, 0), func() { copy(z, x) })
	s.versus("SetRange", vecop.SetRange(s.z, 0, n, x, 1), func() { copy(z, x) })
	for _, name := range []string{"unsorted", "sorted"} {
		indices := rand.New(rand.NewPCG(1, 2)).Perm(n)[:n/4]
		if name == "sorted" {
			slices.Sort(indices)
		}
		sparse := &vecop.Sparse[T]{Len: n, Count: len(indices), Values: x, Indices: indices, ValueStride: 1, IndexStride: 1, Sorted: name == "sorted"}
		s.versus("SetSparse, "+name, vecop.SetSparse(s.z, sparse), func() {
			clear(z)
			for k, i := range indices {
				z[i] = x[k]
			}
		})
	}
}

func timeReal[T vecop.Real](s *suite[T], peers loops[T]) {
	peers.abs = func(z, x []T) { set(z, func(i int) T { return T(math.Abs(float64(x[i]))) }) }
	peers.sqrt = func(z, x []T) { set(z, func(i int) T { return T(math.Sqrt(float64(x[i]))) }) }
	peers.sign = func(z, x []T) { set(z, func(i int) T { return T(math.Copysign(1, float64(x[i]))) }) }
	peers.norm1 = func(x []T) float64 { return total(len(x), func(i int) float64 { return math.Abs(float64(x[i])) }) }
	peers.largest = func(x []T) float64 {
		most, _ := greatest(len(x), func(i int) float64 { return math.Abs(float64(x[i])) })
		return most
	}
	s.timeReductions(peers)
	s.timeTransformations(peers)
	s.timeRanges()

	x, y, z, l, u := s.x.Data(), s.y.Data(), s.z.Data(), s.l.Data(), s.u.Data()
	n, r, e, none := len(x), rand.New(rand.NewPCG(1, 2)), new(vecop.Element[T]), T(math.Inf(-1))
	s.versus("Ascending", vecop.Ascending(s.z, 1), func() { set(z, func(i int) T { return 1 + T(i) }) })
	s.versus("Random", vecop.Random(s.z, 1, 0, 1), func() { set(z, func(int) T { return T(r.Float64()) }) })
	s.versus("MaxWithScalar", vecop.MaxWithScalar(s.z, 0), func() { set(z, func(i int) T { return max(z[i], 0) }) })
	s.versus("MaxWith", vecop.MaxWith(s.z, s.x), func() { set(z, func(i int) T { return max(z[i], x[i]) }) })
	s.versus("Clamp", vecop.Clamp(s.z, s.l, s.u), func() { set(z, func(i int) T { return min(max(z[i], l[i]), u[i]) }) })
	third := must(s.space.WrapStrided(make([]T, 3*n), 3))
	s.versus("Axpy from a strided vector", vecop.Axpy(s.z, 2, third), func() { peers.axpy(n, 2, third.Data(), 3, z, 1) })
	s.versus("Axpy from a vector in pieces", vecop.Axpy(s.z, 2, must(s.space.WrapPieces(slices.Collect(slices.Chunk(x, 512))))), func() {
		for first := 0; first < n; first += 512 {
			peers.axpy(min(512, n-first), 2, x[first:], 1, z[first:], 1)
		}
	})
	s.versus("Axpy in a Window", vecop.Axpy(s.z, 2, s.x).Window(n/4, n/2, 0), func() { peers.axpy(n/2, 2, x[n/4:], 1, z[n/4:], 1) })
	s.versus("WeightedNorm2", vecop.WeightedNorm2(&s.norm, s.u, s.x), func() { s.size = total(n, func(i int) float64 { return float64(u[i] * x[i] * x[i]) }) })
	s.versus("LogBarrier", vecop.LogBarrier(&s.result, s.x, s.l, s.u), func() {
		s.size = total(n, func(i int) float64 { return math.Log(float64(x[i]-l[i])) + math.Log(float64(u[i]-x[i])) })
	})
	s.versus("CountBounded", vecop.CountBounded(&s.count, s.l, s.u), func() { s.count = count(l, func(v T) bool { return v*0 == 0 }) })
	largest := func() { s.result, s.count = greatest(n, func(i int) T { return x[i] }) }
	s.versus("Min", vecop.Min(e, s.x), largest)
	s.versus("Max", vecop.Max(e, s.x), largest)
	below := func() { s.result, s.count = greatest(n, func(i int) T { return either(x[i] < 0, x[i], none) }) }
	s.versus("MinAbove", vecop.MinAbove(e, s.x, 0), below)
	s.versus("MaxBelow", vecop.MaxBelow(e, s.x, 0), below)
	s.versus("RelativeStep", vecop.RelativeStep(&s.size, s.x, s.y), func() {
		s.size, _ = greatest(n, func(i int) float64 { return math.Abs(float64(y[i])) / (1 + math.Abs(float64(x[i]))) })
	})
	s.versus("MaxStep", vecop.MaxStep(e, s.x, s.y, -2), func() {
		s.result, s.count = greatest(n, func(i int) T { return either(y[i] < 0, (x[i]+2)/y[i], none) })
	})
	s.versus("FractionToBoundary", vecop.FractionToBoundary(e, s.x, s.y, s.l, s.u, 0.9), func() {
		s.result, s.count = greatest(n, func(i int) T { return 0.9 * (x[i] - either(y[i] < 0, l[i], u[i])) / y[i] })
	})
	s.versus("MaxViolation", vecop.MaxViolation(e, s.x, s.l, s.u), func() {
		s.result, s.count = greatest(n, func(i int) T { return max(l[i]-x[i], x[i]-u[i]) })
	})
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func total(n int, term func(i int) float64) (sum float64) {
	for i := range n {
		sum += term(i)
	}
	return sum
}

func greatest[T vecop.Real](n int, value func(i int) T) (most T, at int) {
	most = T(math.Inf(-1))
	for i := range n {
		if v := value(i); v > most {
			most, at = v, i
		}
	}
	return most, at
}
