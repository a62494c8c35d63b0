package segment

import (
	"bytes"
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/kernel/sliced"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// round rounds one value to the grid. It clears e.plain unless the value is
// zero, since it does not check whether any other is plain.
func (e *encoder[W]) round(v W) W {
	value := [1]W{v}
	e.grid.Snap(value[:], value[:])
	e.plain = e.plain && v == 0
	return value[0]
}

// resizeCodes makes room for n codes in the planes.
func resizeCodes[W kernel.Word](c *Coder, n int) kernel.Codes {
	first, second := resizePlanes[W](c, n)
	if wide[W]() {
		return kernel.Codes{High: first, Low: second}
	}
	return kernel.Codes{Low: first}
}

// quantize leaves the codes of values in the planes.
func (e *encoder[W]) quantize(values []W, offGrid kernel.Mask) (plain bool) {
	plain = e.grid.Quantize(resizeCodes[W](e.Coder, len(values)), offGrid, values)
	e.plain = e.plain && plain
	return plain
}

// gridNode writes a node of the codes that quantize left in the planes. If they
// are plain, their high plane is unset, and is written as zeros.
func (e *encoder[W]) gridNode(plain bool) {
	if e.level == Fastest {
		e.out = append(e.out, nodeSlicedGrid)
	} else {
		e.out = append(e.out, nodeGrid)
	}
	if wide[W]() {
		e.out = wire.AppendFixed(e.out, math.Float64bits(e.grid.Wide.Step), 8)
		switch {
		case !plain:
			e.appendCodes(&e.planes[0])
		case e.level == Fastest:
			e.out = append(e.out, sliced.AllZeros)
		default:
			e.out = plane.AppendConstant(e.out, 0)
		}
		e.appendCodes(&e.planes[1])
		return
	}
	g := e.grid.Narrow
	e.out = wire.AppendFixed(e.out, uint64(math.Float32bits(g.Fine))|uint64(math.Float32bits(g.Coarse))<<32, 8)
	e.out = wire.AppendVarint(e.out, int(g.FineCodes))
	e.appendCodes(&e.planes[0])
}

func (e *encoder[W]) appendCodes(p *plane.Plane) {
	if e.level == Fastest {
		e.out = e.slicer.AppendIntegers(e.out, p.Values())
	} else {
		e.out = e.coder.AppendPlane(e.out, p)
	}
}

func (d decoder[W]) readCodes(kind byte, p *plane.Plane) {
	if kind == nodeSlicedGrid {
		d.integers(p.Values(), &sliced.Term{})
	} else {
		d.coder.ReadPlane(p, &d.r)
	}
}

// skipZeros consumes the next plane of codes if it is stored as all zeros, and
// reports whether it did.
func (d decoder[W]) skipZeros(kind byte) bool {
	if kind == nodeSlicedGrid {
		return bytes.HasPrefix(d.r.Rest(), []byte{sliced.AllZeros}) && d.r.Take(1) != nil
	}
	return plane.SkipZeros(&d.r)
}

// codes reads the steps and the n codes of a grid node, after its kind.
func (d decoder[W]) codes(kind byte, n int) (g kernel.Grid[W], codes kernel.Codes) {
	steps := d.r.Fixed(8)
	codes = resizeCodes[W](d.Coder, n)
	if wide[W]() {
		g.Wide.Step = math.Float64frombits(steps)
		if d.skipZeros(kind) {
			codes.High = nil
		} else {
			d.readCodes(kind, &d.planes[0])
		}
		d.readCodes(kind, &d.planes[1])
		return g, codes
	}
	g.Narrow.Fine, g.Narrow.Coarse = math.Float32frombits(uint32(steps)), math.Float32frombits(uint32(steps>>32))
	g.Narrow.FineCodes = int32(d.r.Varint(1, kernel.KneeSteps))
	d.readCodes(kind, &d.planes[0])
	return g, codes
}
