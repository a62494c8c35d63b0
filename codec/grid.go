package codec

import (
	"math"

	"github.com/skein-hpc/skein/codec/internal/plane"
	"github.com/skein-hpc/skein/codec/internal/wire"
	"github.com/skein-hpc/skein/internal/kernel"
)

// round is what one value becomes.
func (e *encoder[W]) round(v W) W {
	value := [1]W{v}
	e.grid.Snap(value[:], value[:])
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
	e.lowOnly = e.grid.Quantize(high, low, offGrid, values)
}

// gridNode writes the codes in the planes.
func (e *encoder[W]) gridNode() {
	e.out = append(e.out, nodeGrid)
	if wide[W]() {
		e.out = wire.AppendFixed(e.out, math.Float64bits(e.grid.Wide.Step), 8)
		if e.lowOnly {
			e.out = plane.AppendConstant(e.out, 0)
		} else {
			e.out = e.AppendPlane(e.out, &e.planes[0])
		}
		e.out = e.AppendPlane(e.out, &e.planes[1])
		return
	}
	g := e.grid.Narrow
	e.out = wire.AppendFixed(e.out, uint64(math.Float32bits(g.Fine))|uint64(math.Float32bits(g.Coarse))<<32, 8)
	e.out = e.AppendPlane(wire.AppendVarint(e.out, int(g.FineCodes)), &e.planes[0])
}

func (d decoder[W]) gridNode(dst []W) {
	var g kernel.Grid[W]
	steps := d.r.Fixed(8)
	high, low := resizePlanes[W](d.workspace, len(dst))
	if wide[W]() {
		g.Wide.Step = math.Float64frombits(steps)
		d.ReadPlane(&d.planes[0], &d.r)
		d.ReadPlane(&d.planes[1], &d.r)
	} else {
		g.Narrow.Fine, g.Narrow.Coarse = math.Float32frombits(uint32(steps)), math.Float32frombits(uint32(steps>>32))
		g.Narrow.FineCodes = int32(d.r.Varint(1, kernel.KneeSteps))
		d.ReadPlane(&d.planes[0], &d.r)
	}
	if !d.r.Failed() {
		g.Dequantize(dst, high, low)
	}
}
