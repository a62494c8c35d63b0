package main

import (
	"fmt"
	"runtime"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/bench/internal/ratio"
	"github.com/skein-hpc/skein/vecop"
)

func timeFusion(c *skein.Comm, n int) error {
	s, err := vecop.NewSpace[float64](c, n)
	if err != nil {
		return err
	}
	x, y := s.New(), s.New()
	check(s.Apply(vecop.Random(x, 1, -1, 1), vecop.Random(y, 2, -1, 1)))
	var (
		dot, sum float64
		norm     vecop.Norm
	)
	one := func() { check(s.Apply(vecop.Dot(&dot, x, y))) }
	fused := func() { check(s.Apply(vecop.Dot(&dot, x, y), vecop.Norm2(&norm, x), vecop.Sum(&sum, y))) }
	apart := func() {
		one()
		check(s.Apply(vecop.Norm2(&norm, x)))
		check(s.Apply(vecop.Sum(&sum, y)))
	}
	tasks := []vecop.Task[float64]{vecop.Dot(&dot, x, y), vecop.Norm2(&norm, x), vecop.Sum(&sum, y)}
	const rounds, calls = 101, 500
	kept := ratio.Compare(rounds, calls, func() { check(s.Apply(tasks...)) }, func() { check(s.Apply(tasks[:1]...)) })
	together, separate := ratio.Compare(rounds, calls, fused, one), ratio.Compare(rounds, calls, apart, one)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 10000 {
		fused()
	}
	runtime.ReadMemStats(&after)
	if c.Rank() == 0 {
		ratio.Heading(fmt.Sprintf("%d ranks of %d elements", c.Size(), n), "dot, ns")
		ratio.Row("dot, 2-norm and sum, fused", together)
		ratio.Row("the same, reusing the tasks", kept)
		ratio.Row("the same in three calls", separate)
		fmt.Printf("  allocations in 10000 fused calls: %d\n", after.Mallocs-before.Mallocs)
	}
	return s.Close()
}
