package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// Term is the caller's own floats, to which [Coder.Add] adds a body's.
type Term struct {
	Values []byte
	// Rounding is applied to Values before they are added. It must be what Append
	// returned for them, and not pointwise.
	Rounding Rounding
	// Last makes Values the second operand. The order matters only if both operands
	// are NaN: the first one's payload survives.
	Last bool
}

// Add decodes a body and sets dst to the sum of its values and t's. dst may be
// t.Values. Add gives the same bits as Read, Apply and an addition, in fewer
// passes.
func (c *Coder) Add(dst []byte, t Term, body []byte, l Layout) error {
	if l.Width == 4 {
		return add(c, memory.View[uint32](dst), t, body, l)
	}
	return add(c, memory.View[uint64](dst), t, body, l)
}

func add[W kernel.Word](c *Coder, dst []W, t Term, body []byte, l Layout) error {
	values, addend := memory.View[W](t.Values), kernel.Addend[W]{Plain: t.Rounding.plain, Last: t.Last}
	if m := MethodFor[W](t.Rounding.Precision); m.OnGrid {
		addend.Grid = &m.Grid
	}
	return c.eachSegment(body, len(dst), l, func(from, to int) {
		decoder[W]{c}.addNode(dst[from:to], values[from:to], &addend)
	})
}

// addNode sets dst to own plus the next node's values. It adds grid codes and
// slices as it reads them, and decodes any other node first. own is a separate
// argument so that the addend does not escape to the heap with it.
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
