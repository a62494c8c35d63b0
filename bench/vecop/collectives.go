package main

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/bench/internal/ratio"
	"github.com/skein-hpc/skein/vecop"
)

// timeCollectives compares the calls that communicate with the same work done by gonum and package skein.
func timeCollectives(c *skein.Comm, n int) error {
	versus := func(name string, ours, peer func()) {
		result := ratio.CompareBetween(func() { check(c.Barrier()) }, 5, 1+1024/c.Size(), ours, peer)
		if c.Rank() == 0 {
			ratio.Row(name, result)
		}
	}
	if c.Rank() == 0 {
		ratio.Heading(fmt.Sprintf("%d ranks of %d elements", c.Size(), n), "plain, ns")
	}
	byHand := func() {
		must(skein.AllgatherValue(c, n))
		check(must(c.Dup()).Close())
	}
	ranges := [][2]int{{c.Rank() * n, (c.Rank() + 1) * n}}
	versus("NewSpace", func() { check(must(vecop.NewSpace[float64](c, n)).Close()) }, byHand)
	versus("NewSpaceInRanges", func() { check(must(vecop.NewSpaceInRanges[float64](c, ranges)).Close()) }, byHand)

	s := must(vecop.NewSpace[float64](c, n))
	x := s.New()
	var result float64
	dot := func() { result = must(skein.AllreduceValue(c, floats.Dot(x.Data(), x.Data()), skein.Sum)) }
	versus("Apply of Dot", func() { check(s.Apply(vecop.Dot(&result, x, x))) }, dot)
	total := make([]float64, 1)
	versus("Start and Finish of Dot", func() { check(s.Start(vecop.Dot(&result, x, x))); check(s.Finish()) }, func() {
		total[0] = floats.Dot(x.Data(), x.Data())
		request := must(skein.Iallreduce(c, total, total, skein.Sum))
		must(request.Wait())
	})
	versus("Apply of Get", func() { check(s.Apply(vecop.Get(&result, x, 0))) }, func() { result = must(skein.BcastValue(c, x.Data()[0], 0)) })
	return s.Close()
}
