package main

import (
	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/vecop"
)

// transfer joins a level to the next coarser one. A rank may own fine cells and no
// coarse ones, so the fine values first move to the ranks that own the coarse cells
// over them. One layer of ghosts is then enough to interpolate in either direction.
type transfer struct {
	fine, coarse *level

	layout   *halo.Layout // of the fine grid, cut where the coarse one is
	aligned  *halo.Array[float64]
	exchange *halo.Plan // of aligned
	down, up *halo.Plan // from the fine r to aligned, and back
}

func newTransfer(c *skein.Comm, fine *level, box [3]int) (*transfer, error) {
	var size [3]int
	for k, n := range fine.size {
		size[k] = (n + 1) / 2
	}
	layout, err := fine.layout.Resized(size[:]...)
	if err != nil {
		return nil, err
	}
	t := &transfer{fine: fine}
	if t.coarse, err = newLevel(c, layout, size, box); err != nil {
		return nil, err
	}
	if t.layout, err = layout.Resized(fine.size[:]...); err != nil {
		return nil, err
	}
	if t.aligned, err = halo.NewHeapArray[float64](t.layout, 1); err != nil {
		return nil, err
	}
	if t.exchange, err = halo.NewPlan(t.aligned, halo.PlanConfig{Method: halo.Pack}); err != nil {
		return nil, err
	}
	if t.down, err = halo.NewMovePlan(t.aligned, fine.r.Array); err != nil {
		return nil, err
	}
	t.up, err = halo.NewMovePlan(fine.r.Array, t.aligned)
	return t, err
}

// correction replaces the fine residual with the coarse level's estimate of the error.
func (t *transfer) correction() error {
	coarse := t.coarse
	if err := t.down.Exchange(); err != nil {
		return err
	}
	if err := fillGhosts(t.aligned, t.exchange); err != nil {
		return err
	}
	interpolate(coarse.f.Array, coarse.layout.Owned(), coarse.size, t.aligned, t.fine.size)
	if err := coarse.space.Apply(vecop.Fill(coarse.u.vector, 0)); err != nil {
		return err
	}
	if err := coarse.cycle(); err != nil {
		return err
	}
	if err := fillGhosts(coarse.u.Array, coarse.exchange); err != nil {
		return err
	}
	interpolate(t.aligned, t.layout.Owned(), t.fine.size, coarse.u.Array, coarse.size)
	return t.up.Exchange()
}

// interpolate sets the cells of dst in box from the eight cells of src round each center.
func interpolate(dst *halo.Array[float64], box halo.Box, dstSize [3]int, src *halo.Array[float64], srcSize [3]int) {
	for cell, value := range dst.Cells(0, box) {
		var first halo.Point
		var past [3]float64 // how far the center lies past that of first, in cells of src
		for k, n := range dstSize {
			position := (2*cell[k]+1)*srcSize[k] + n
			first[k], past[k] = position/(2*n)-1, float64(position%(2*n))/float64(2*n)
		}
		alongX := func(y, z int) float64 {
			return blend(src.At(0, halo.Point{first[0], y, z}), src.At(0, halo.Point{first[0] + 1, y, z}), past[0])
		}
		alongY := func(z int) float64 { return blend(alongX(first[1], z), alongX(first[1]+1, z), past[1]) }
		*value = blend(alongY(first[2]), alongY(first[2]+1), past[2])
	}
}

func blend(a, b, t float64) float64 { return a + float64(t*(b-a)) }
