package segment

import (
	"github.com/skein-hpc/skein/internal/kernel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/segment/wire"
)

// decoder takes nodes from the Coder's reader.
type decoder[W kernel.Word] struct{ *Coder }

// node fills dst, which is not empty.
func (d decoder[W]) node(dst []W, depth int) { d.nodeOfKind(d.r.Byte(), dst, depth) }

func (d decoder[W]) nodeOfKind(kind byte, dst []W, depth int) {
	switch kind {
	case nodeRaw:
		copy(memory.Bytes(dst), d.r.Take(len(memory.Bytes(dst))))
	case nodeConstant:
		d.constant(dst)
	case nodeWords:
		d.words(dst)
	case nodeGrid:
		if g, codes := d.codes(len(dst)); !d.r.Failed() {
			g.Dequantize(dst, codes)
		}
	case nodeFill, nodeSplit, nodeRepeat:
		d.parent(kind, dst, depth)
	default:
		d.r.Fail("a node is of an unknown kind")
	}
}

func (d decoder[W]) constant(dst []W) { wire.Fill(dst, W(d.r.Fixed(memory.SizeOf[W]()))) }

func (d decoder[W]) parent(kind byte, dst []W, depth int) {
	if depth >= maxDepth {
		d.r.Fail("nodes are nested too deeply")
		return
	}
	if kind == nodeFill {
		d.constant(dst)
	}
	m := d.mask(depth, len(dst))
	d.coder.ReadMask(m, &d.r, len(dst))
	flagged := m.Count()
	if flagged == 0 || flagged == len(dst) {
		d.r.Fail("a mask flags no value or all")
	}
	if kind == nodeSplit {
		d.child(dst, m, true, flagged, depth)
	}
	d.child(dst, m, false, len(dst)-flagged, depth)
	if kind == nodeRepeat {
		d.repeats(dst, m, flagged)
	}
}

// child reads the node of the count values of dst whose flag is flagged.
func (d decoder[W]) child(dst []W, m kernel.Mask, flagged bool, count, depth int) {
	if d.r.Failed() {
		return
	}
	part := words[W](&d.nested[depth].values, len(dst))
	if d.node(part[:count], depth+1); !d.r.Failed() {
		kernel.Expand(dst, part, m, flagged)
	}
}
