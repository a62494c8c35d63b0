// Heat diffuses a warm spot through a periodic 3-D box, with a 7-point stencil
// whose interior overlaps the ghost exchange.
//
//	go run ./examples/heat -size 96,64,64 -steps 200 -png heat.png
//	mpirun -n 8 ./heat -method shift
//
// It prints a checksum of the final field, which is the same for every method,
// back end, rank count and architecture, and the largest error against the
// analytic solution.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
)

type problem struct {
	size   [3]int
	steps  int
	method halo.Method
	png    string
}

func main() {
	p := problem{size: [3]int{64, 64, 64}}
	flag.Func("size", "cells along `X,Y,Z` (default 64,64,64)", p.parseSize)
	flag.IntVar(&p.steps, "steps", 100, "time steps")
	flag.TextVar(&p.method, "method", halo.Auto, "auto, runs, views, shift, onesided or pack")
	flag.StringVar(&p.png, "png", "", "write the middle Z slice to this `file`")
	flag.Parse()

	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case p.steps < 0:
		err = fmt.Errorf("-steps is %d, and must be at least 0", p.steps)
	default:
		err = skein.Run(context.Background(), func(c *skein.Comm) error { return p.run(c, os.Stdout) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "heat:", err)
		os.Exit(1)
	}
}

func (p *problem) parseSize(text string) error {
	parts := strings.Split(text, ",")
	if len(parts) != len(p.size) {
		return errors.New("want three numbers, such as 64,64,64")
	}
	for k, part := range parts {
		n, err := strconv.Atoi(strings.TrimSpace(part))
		if err != nil || n < 1 {
			return fmt.Errorf("%q is not a positive whole number", part)
		}
		p.size[k] = n
	}
	return nil
}

// diffusivity is in cells² per step. The scheme is stable up to 1/6.
const diffusivity = 1.0 / 8

func (p *problem) run(c *skein.Comm, out io.Writer) error {
	layout, err := halo.NewLayout(c, halo.Config{Size: p.size[:], Depth: []int{1}, Periodic: []bool{true}})
	if err != nil {
		return err
	}
	taps := []halo.Tap{{Weight: 1 - 6*diffusivity}}
	for k := range p.size {
		for _, step := range []int{-1, 1} {
			tap := halo.Tap{Weight: diffusivity}
			tap.Offset[k] = step
			taps = append(taps, tap)
		}
	}
	stencil, err := halo.NewStencil[float64](layout, taps...)
	if err != nil {
		return err
	}

	now, err := newState(layout, p.method)
	if err != nil {
		return err
	}
	next, err := newState(layout, now.plan.Method())
	if err != nil {
		return err
	}
	initial := p.solution(0)
	for cell, u := range now.u.Cells(0, layout.Owned()) {
		*u = initial(cell)
	}

	interior, surface := layout.Interior(), layout.Surface()
	for range p.steps {
		if err := errors.Join(
			now.plan.Start(),
			stencil.Apply(next.u, 0, now.u, interior),
			now.plan.Finish(),
			stencil.Apply(next.u, 0, now.u, surface...),
		); err != nil {
			return err
		}
		now, next = next, now
	}
	if err := p.report(c, out, layout, now); err != nil {
		return err
	}
	return errors.Join(now.u.Close(), next.u.Close())
}

// state is the temperature at one time, and the plan that fills its ghosts.
type state struct {
	u    *halo.Array[float64]
	plan *halo.Plan
}

func newState(layout *halo.Layout, method halo.Method) (s state, err error) {
	if s.u, err = halo.NewArray[float64](layout, 1); err != nil {
		return s, err
	}
	s.plan, err = halo.NewPlan(s.u, halo.PlanConfig{Method: method, Star: true})
	return s, err
}
