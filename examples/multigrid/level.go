package main

import (
	"errors"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/vecop"
)

// field is an array, and its owned cells as a vector in the same memory.
type field struct {
	*halo.Array[float64]
	vector *vecop.Vector[float64]
}

// level is the equation A u = f on one grid. Every level covers the same box, with
// half the cells of the one before on each axis, rounded up.
type level struct {
	layout   *halo.Layout
	size     [3]int
	space    *vecop.Space[float64]
	u, f, r  field
	exchange *halo.Plan             // of u
	operator *halo.Stencil[float64] // computes -A u
	step     float64                // of Jacobi's method
	coarser  *transfer              // nil if the grid is one cell
}

// wall holds the solution at zero on every side of the box.
var wall = halo.Boundary{Mirror: -1}

// newLevel makes a level, and all the coarser ones.
func newLevel(c *skein.Comm, layout *halo.Layout, size, box [3]int) (l *level, err error) {
	l = &level{layout: layout, size: size}
	if l.space, err = vecop.NewSpace[float64](c, layout.Count(layout.Owned())); err != nil {
		return nil, err
	}
	for _, f := range []*field{&l.u, &l.f, &l.r} {
		if f.Array, err = halo.NewHeapArray[float64](layout, 1); err != nil {
			return nil, err
		}
		if f.vector, err = l.space.WrapPieces(f.Pieces(0)); err != nil {
			return nil, err
		}
	}
	if l.exchange, err = halo.NewPlan(l.u.Array, halo.PlanConfig{Method: halo.Pack}); err != nil {
		return nil, err
	}
	taps, diagonal := laplacian(size, box)
	if l.operator, err = halo.NewStencil[float64](layout, taps...); err != nil {
		return nil, err
	}
	if size == [3]int{1, 1, 1} {
		l.step = 1 / diagonal // One step solves a grid of one cell.
		return l, nil
	}
	l.step = 6.0 / 7 / diagonal // This weight damps short waves best.
	l.coarser, err = newTransfer(c, l, box)
	return l, err
}

// laplacian gives the 7-point stencil, and the diagonal of A.
func laplacian(size, box [3]int) (taps []halo.Tap, diagonal float64) {
	taps = []halo.Tap{{}}
	for k, n := range size {
		perLength := float64(n) / float64(box[k])
		below, above := halo.Tap{Weight: perLength * perLength}, halo.Tap{Weight: perLength * perLength}
		below.Offset[k], above.Offset[k] = -1, 1
		taps = append(taps, below, above)
		both := float64(2 * below.Weight)
		taps[0].Weight -= both
		if diagonal += both; n == 1 {
			diagonal += both // the two neighbors mirror the cell itself
		}
	}
	return taps, diagonal
}

func fillGhosts(a *halo.Array[float64], exchange *halo.Plan) error {
	if err := exchange.Exchange(); err != nil {
		return err
	}
	return a.FillBoundary(0, wall)
}

// residual sets r to f - A u.
func (l *level) residual() error {
	if err := fillGhosts(l.u.Array, l.exchange); err != nil {
		return err
	}
	if err := l.operator.Apply(l.r.Array, 0, l.u.Array, l.layout.Owned()); err != nil {
		return err
	}
	return l.space.Apply(vecop.Axpy(l.r.vector, 1, l.f.vector))
}

func (l *level) smooth() error {
	const sweeps = 3
	for range sweeps {
		if err := l.residual(); err != nil {
			return err
		}
		if err := l.space.Apply(vecop.Axpy(l.u.vector, l.step, l.r.vector)); err != nil {
			return err
		}
	}
	return nil
}

// cycle improves u by one V-cycle.
func (l *level) cycle() error {
	if err := l.smooth(); err != nil || l.coarser == nil {
		return err
	}
	if err := l.residual(); err != nil {
		return err
	}
	if err := l.coarser.correction(); err != nil {
		return err
	}
	if err := l.space.Apply(vecop.Axpy(l.u.vector, 1, l.r.vector)); err != nil {
		return err
	}
	return l.smooth()
}

func (l *level) close() error {
	err := errors.Join(l.u.Close(), l.f.Close(), l.r.Close(), l.space.Close())
	if l.coarser != nil {
		err = errors.Join(err, l.coarser.aligned.Close(), l.coarser.coarse.close())
	}
	return err
}
