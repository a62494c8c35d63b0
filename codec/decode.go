package codec

import (
	"github.com/skein-hpc/skein/codec/internal/wire"
	"github.com/skein-hpc/skein/internal/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// decoder takes nodes from the workspace's reader.
type decoder[W kernel.Word] struct{ *workspace }

// readSegments returns what is wrong with body, or "".
func readSegments[W kernel.Word](dst []W, body []byte, segmentBits int) (problem string) {
	d := decoder[W]{acquire()}
	d.r = wire.NewReader(body)
	defer d.release()
	for len(dst) > 0 && !d.r.Failed() {
		n := min(len(dst), 1<<segmentBits)
		d.node(dst[:n], 0)
		dst = dst[n:]
	}
	if len(d.r.Rest()) > 0 {
		return "bytes are left after the last value"
	}
	return d.r.Problem()
}

// node fills dst, which is not empty.
func (d decoder[W]) node(dst []W, depth int) {
	switch kind := d.r.Byte(); kind {
	case nodeRaw:
		copy(memory.Bytes(dst), d.r.Take(len(memory.Bytes(dst))))
	case nodeConstant:
		d.constant(dst)
	case nodeWords:
		d.words(dst)
	case nodeGrid:
		d.gridNode(dst)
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
	d.ReadMask(m, &d.r, len(dst))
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
