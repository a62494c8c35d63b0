package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/kernel/sliced"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// decoder takes nodes from the Coder's reader.
type decoder[W kernel.Word] struct{ *Coder }

// node decodes the next node into dst, which is not empty.
func (d decoder[W]) node(dst []W, depth int) { d.nodeOfKind(d.r.Byte(), dst, depth) }

func (d decoder[W]) nodeOfKind(kind byte, dst []W, depth int) {
	switch kind {
	case nodeRaw:
		copy(memory.Bytes(dst), d.r.Take(len(memory.Bytes(dst))))
	case nodeConstant:
		wire.Fill(dst, d.word())
	case nodeWords:
		d.words(dst)
	case nodeSlicedWords:
		d.slicedWords(dst)
	case nodeMultiples:
		d.multiples(dst, &sliced.Term{})
	case nodeGrid, nodeSlicedGrid:
		if g, codes := d.codes(kind, len(dst)); !d.r.Failed() {
			g.Dequantize(dst, codes)
		}
	case nodeFill, nodeSplit, nodeRepeat:
		d.parent(kind, dst, depth)
	default:
		d.r.Fail("a node is of an unknown kind")
	}
}

func (d decoder[W]) word() W { return W(d.r.Fixed(memory.SizeOf[W]())) }

func (d decoder[W]) parent(kind byte, dst []W, depth int) {
	if depth >= maxDepth {
		d.r.Fail("nodes are nested too deeply")
		return
	}
	var fill W
	if kind == nodeFill {
		fill = d.word()
	}
	m := d.mask(depth, len(dst))
	d.coder.ReadMask(m, &d.r, len(dst))
	flagged := m.Count()
	if flagged == 0 || flagged == len(dst) {
		d.r.Fail("a mask flags no value or all")
	}
	part := words[W](&d.nested[depth].values, len(dst))
	if kind == nodeSplit && d.child(part[:flagged], depth) {
		kernel.Expand(dst, part, m, true)
	}
	if !d.child(part[:len(dst)-flagged], depth) {
		return
	}
	if kind == nodeFill {
		kernel.Insert(dst, part, m, fill)
		return
	}
	if kernel.Expand(dst, part, m, false); kind == nodeRepeat {
		d.repeats(dst, m, flagged)
	}
}

// child decodes a child of the node at depth, and reports whether the reader is
// still free of errors.
func (d decoder[W]) child(dst []W, depth int) bool {
	if !d.r.Failed() {
		d.node(dst, depth+1)
	}
	return !d.r.Failed()
}
