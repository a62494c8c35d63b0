package codec

import (
	"math"

	"github.com/skein-hpc/skein/codec/internal/wire"
	"github.com/skein-hpc/skein/internal/kernel"
)

// grid is the kernel's grid for W. The low plane is used by float64 alone.
type grid[W kernel.Word] struct {
	narrow kernel.Grid32
	wide   kernel.Grid64
}

// init returns false if the tolerance is too small for a grid.
func (g *grid[W]) init(tolerance float64) (ok bool) {
	if wide[W]() {
		g.wide, ok = kernel.NewGrid64(tolerance)
	} else {
		g.narrow, ok = kernel.NewGrid32(tolerance)
	}
	return ok
}

func (g *grid[W]) quantize(high, low []int32, offGrid kernel.Mask, values []W) {
	if wide[W]() {
		g.wide.Quantize(high, low, offGrid, as[uint64](values))
	} else {
		g.narrow.Quantize(high, offGrid, as[uint32](values))
	}
}

func (g *grid[W]) dequantize(values []W, high, low []int32) {
	if wide[W]() {
		g.wide.Dequantize(as[uint64](values), high, low)
	} else {
		g.narrow.Dequantize(as[uint32](values), high)
	}
}

// round is what one value becomes.
func (g *grid[W]) round(v W) W {
	var high, low [1]int32
	var offGrid [1]uint64
	value := [1]W{v}
	if g.quantize(high[:], low[:], offGrid[:], value[:]); offGrid[0] == 0 {
		g.dequantize(value[:], high[:], low[:])
	}
	return value[0]
}

// resizePlanes makes room for n values in as many planes as W has words.
func resizePlanes[W kernel.Word](w *workspace, n int) (high, low []int32) {
	if wide[W]() {
		low = w.planes[1].Resize(n)
	}
	return w.planes[0].Resize(n), low
}

// quantize leaves the codes of values in the planes.
func (e *encoder[W]) quantize(values []W, offGrid kernel.Mask) {
	high, low := resizePlanes[W](e.workspace, len(values))
	e.grid.quantize(high, low, offGrid, values)
}

// gridNode writes the codes in the planes.
func (e *encoder[W]) gridNode() {
	out := append(e.out, nodeGrid) //nolint:gocritic // It goes back to e.out below.
	if wide[W]() {
		out = wire.AppendFixed(out, math.Float64bits(e.grid.wide.Step), 8)
		e.out = e.AppendPlane(e.AppendPlane(out, &e.planes[0]), &e.planes[1])
		return
	}
	g := e.grid.narrow
	out = wire.AppendFixed(out, uint64(math.Float32bits(g.Fine))|uint64(math.Float32bits(g.Coarse))<<32, 8)
	e.out = e.AppendPlane(wire.AppendVarint(out, int(g.FineCodes)), &e.planes[0])
}

func (d decoder[W]) gridNode(dst []W) {
	var g grid[W]
	steps := d.r.Fixed(8)
	high, low := resizePlanes[W](d.workspace, len(dst))
	if wide[W]() {
		g.wide.Step = math.Float64frombits(steps)
		d.ReadPlane(&d.planes[0], d.r)
		d.ReadPlane(&d.planes[1], d.r)
	} else {
		g.narrow.Fine, g.narrow.Coarse = math.Float32frombits(uint32(steps)), math.Float32frombits(uint32(steps>>32))
		g.narrow.FineCodes = int32(d.r.Varint(1, kernel.KneeSteps))
		d.ReadPlane(&d.planes[0], d.r)
	}
	if !d.r.Failed() {
		g.dequantize(dst, high, low)
	}
}
