package main

import (
	"fmt"
	"io"
	"math"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/vecop"
)

// Throughout the program, float64(a*b) forbids a fused multiply-add, so that the
// results do not depend on the architecture either.

// profile returns the analytic solution's factor along axis k, a cubic that is zero on both walls, and minus its
// second derivative. Cells are 1 wide.
func (p *problem) profile(cell halo.Point, k int) (value, bend float64) {
	width := float64(p.size[k])
	t := (float64(cell[k]) + 0.5) / width
	return 2.5 * t * (1 - float64(t*t)), 15 * t / (width * width)
}

func (p *problem) solution(cell halo.Point) float64 {
	x, _ := p.profile(cell, 0)
	y, _ := p.profile(cell, 1)
	z, _ := p.profile(cell, 2)
	return float64(x * y * z)
}

// source is minus the Laplacian of the solution.
func (p *problem) source(cell halo.Point) float64 {
	x, bendX := p.profile(cell, 0)
	y, bendY := p.profile(cell, 1)
	z, bendZ := p.profile(cell, 2)
	return float64(bendX*y*z) + float64(x*bendY*z) + float64(x*y*bendZ)
}

func (p *problem) report(c *skein.Comm, out io.Writer, finest *level) error {
	if err := finest.residual(); err != nil {
		return err
	}
	var r, f vecop.ExactNorm
	if err := finest.space.Apply(vecop.ReproducibleNorm2(&r, finest.r.vector), vecop.ReproducibleNorm2(&f, finest.f.vector)); err != nil {
		return err
	}
	// The checksum adds a hash of each cell's place and bits, so their order does not matter.
	checksum, worst := uint64(0), 0.0
	for cell, u := range finest.u.Cells(0, finest.layout.Owned()) {
		place := cell[0] + p.size[0]*(cell[1]+p.size[1]*cell[2])
		checksum += scramble(scramble(uint64(place)) ^ math.Float64bits(*u))
		worst = max(worst, math.Abs(*u-p.solution(cell)))
	}
	checksum, err := skein.AllreduceValue(c, checksum, skein.Sum)
	if err != nil {
		return err
	}
	if worst, err = skein.AllreduceValue(c, worst, skein.Max); err != nil || c.Rank() != 0 {
		return err
	}
	_, err = fmt.Fprintf(out, "checksum: %016x\nresidual: %.3e\nerror: %.3e\n", checksum, r.Value()/f.Value(), worst)
	return err
}

func scramble(x uint64) uint64 {
	for range 2 {
		x = (x + 1) * 0x9e3779b97f4a7c15
		x ^= x >> 32
	}
	return x
}
