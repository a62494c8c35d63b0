package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// Term is floats that are added to a body's.
type Term struct {
	Values []byte
	// Rounding, which Append must have given for Values, is applied to them
	// first. It must not be pointwise.
	Rounding Rounding
	// Last makes this the second operand, which decides between the payloads of two NaNs.
	Last bool
}

// Add sets dst, which may be the term's values, to their sum with those of a
// body. It gives the same bits as Read, Apply and an addition, in fewer passes.
func (c *Coder) Add(dst []byte, t Term, body []byte, l Layout) error {
	if l.Width == 4 {
		return add(c, memory.View[uint32](dst), t, body, l)
	}
	return add(c, memory.View[uint64](dst), t, body, l)
}

func add[W kernel.Word](c *Coder, dst []W, t Term, body []byte, l Layout) error {
	values, addend := memory.View[W](t.Values), kernel.Addend[W]{Plain: t.Rounding.plain, Last: t.Last}
	if grid, onGrid, _ := method[W](t.Rounding.Precision); onGrid {
		addend.Grid = &grid
	}
	return c.eachSegment(body, len(dst), l, func(from, to int) {
		decoder[W]{c}.addNode(dst[from:to], values[from:to], &addend)
	})
}

// addNode adds codes and slices as it reads them, and decodes any other node first.
// own is given apart from the addend, which would otherwise escape to the heap with it.
func (d decoder[W]) addNode(dst, own []W, a *kernel.Addend[W]) {
	a.Values, d.coder.Ahead = own, memory.Bytes(dst)
	done, decoded := 0, words[W](&d.rounded, len(dst))
	switch kind := d.r.Byte(); {
	case kind == nodeMultiples:
		t := termOf(a, dst, own, true)
		d.multiples(dst, &t)
		return
	case kind == nodeSlicedWords && !wide[W]():
		t := termOf(a, dst, own, false)
		d.integers(kernel.As[int32](dst), &t)
		return
	case kind == nodeGrid || kind == nodeSlicedGrid:
		if g, codes := d.codes(kind, len(dst)); !d.r.Failed() {
			done = a.AddCodes(dst, &g, codes)
			g.Dequantize(decoded[done:], codes.From(done))
		}
	default:
		d.nodeOfKind(kind, decoded, 0)
	}
	if a.Values = a.Values[done:]; !d.r.Failed() {
		a.Add(dst[done:], decoded[done:])
	}
}
