package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"github.com/skein-hpc/skein/bench/internal/ratio"
	"github.com/skein-hpc/skein/vecop"
)

// operands is a serial space and two vectors of normal deviates.
func operands[T vecop.Real](n int) (s *vecop.Space[T], x, y *vecop.Vector[T]) {
	s, err := vecop.NewSpace[T](nil, n)
	check(err)
	x, y = s.New(), s.New()
	r := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		x.Data()[i], y.Data()[i] = T(r.NormFloat64()), T(r.NormFloat64())
	}
	return s, x, y
}

// timeKernels times whole calls: making the task, applying it and reading its result.
func timeKernels(n int) {
	rounds, calls := 101, 1+200000/n
	if n > 1e6 {
		rounds = 11
	}
	versus := func(name string, ours, peer func()) { ratio.Row(name, ratio.Compare(rounds, calls, ours, peer)) }
	var (
		result    float64
		result32  float32
		norm      vecop.Norm
		exact     vecop.Exact[float64]
		exactNorm vecop.ExactNorm
	)
	s, x, y := operands[float64](n)
	sum := func() { check(s.Apply(vecop.Sum(&result, x))) }
	dot := func() { check(s.Apply(vecop.Dot(&result, x, y))) }
	norm2 := func() { norm = vecop.Norm{}; check(s.Apply(vecop.Norm2(&norm, x))); result = norm.Value() }
	ratio.Heading(fmt.Sprint(n, " elements"), "gonum, ns")
	versus("sum", sum, func() { result = floats.Sum(x.Data()) })
	versus("dot", dot, func() { result = floats.Dot(x.Data(), y.Data()) })
	versus("2-norm", norm2, func() { result = floats.Norm(x.Data(), 2) })
	versus("axpy", func() { check(s.Apply(vecop.Axpy(y, 1e-9, x))) }, func() { floats.AddScaled(y.Data(), 1e-9, x.Data()) })

	s32, u, v := operands[float32](n)
	gu, gv := blas32.Vector{N: n, Inc: 1, Data: u.Data()}, blas32.Vector{N: n, Inc: 1, Data: v.Data()}
	versus("dot, float32", func() { check(s32.Apply(vecop.Dot(&result32, u, v))) }, func() { result32 = blas32.Dot(gu, gv) })
	versus("2-norm, float32", func() { norm = vecop.Norm{}; check(s32.Apply(vecop.Norm2(&norm, u))); result = norm.Value() }, func() { result32 = blas32.Nrm2(gu) })
	versus("axpy, float32", func() { check(s32.Apply(vecop.Axpy(v, 1e-4, u))) }, func() { blas32.Axpy(1e-4, gu, gv) })

	exactly := func(t vecop.Task[float64]) { exact = vecop.Exact[float64]{}; check(s.Apply(t)); result = exact.Value() }
	exactDot := func() { exactly(vecop.ReproducibleDot(&exact, x, y)) }
	ratio.Heading(fmt.Sprint(n, " elements, reproducible"), "plain, ns")
	versus("sum", func() { exactly(vecop.ReproducibleSum(&exact, x)) }, sum)
	versus("dot", exactDot, dot)
	versus("2-norm", func() {
		exactNorm = vecop.ExactNorm{}
		check(s.Apply(vecop.ReproducibleNorm2(&exactNorm, x)))
		result = exactNorm.Value()
	}, norm2)
	r := rand.New(rand.NewPCG(3, 4))
	for _, decades := range []float64{15, 40, 300} {
		for i := range n {
			x.Data()[i] = math.Exp(math.Ln10 * decades * (r.Float64() - 0.5))
		}
		versus(fmt.Sprintf("dot, neighbours up to %g decades apart", decades), exactDot, dot)
	}
}
