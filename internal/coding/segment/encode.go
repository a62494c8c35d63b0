package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// A segment is a tree of nodes, each of which stands for some of its values.
const (
	nodeRaw         = iota // the values' bytes
	nodeConstant           // one value for all
	nodeWords              // the values' bits, in planes
	nodeGrid               // multiples of a step, in planes
	nodeFill               // one value for those flagged, and a node for the rest
	nodeSplit              // a node for those flagged, and one for the rest
	nodeRepeat             // copies of earlier values for those flagged, and a node for the rest
	nodeSlicedWords        // the values' bits, in slices
	nodeSlicedGrid         // multiples of a step, in slices
	nodeMultiples          // multiples of a single step, with short codes, in slices
)

const (
	maxDepth     = 8 // nodes with children are less deep than this; the root has depth 0
	maxFillDepth = 5 // the same for fill nodes, which leaves room below for a split and a repeat
)

// encoder appends nodes to out.
type encoder[W kernel.Word] struct {
	*Coder
	out  []byte
	grid kernel.Grid[W]

	plain bool // every value so far has been plain: see kernel.Grid.Quantize
}

func appendSegments[W kernel.Word](c *Coder, dst, src []byte, p Precision) ([]byte, Rounding) {
	m := MethodFor[W](p)
	e := encoder[W]{Coder: c, grid: m.Grid, plain: m.OnGrid}
	width := memory.SizeOf[W]()
	for size := width << LayoutOf(width, c.level).Bits; len(src) > 0; {
		n := min(len(src), size)
		values := memory.View[W](src[:n])
		// The memory after the last segment is prefetched too, since it is most likely
		// the caller's next piece.
		e.out, c.coder.Ahead = c.segment[:0], src[n:min(cap(src), n+min(n, width<<FastBits))]
		switch {
		case m.OnGrid:
			e.absolute(values)
		case m.Drop > 0:
			e.pointwise(values, &m)
		default:
			e.exact(values, 0)
		}
		dst, src, c.segment = append(dst, e.out...), src[n:], e.out
	}
	c.coder.Ahead = nil // so as not to keep the caller's memory alive
	return dst, Rounding{p, e.plain}
}

// absolute writes a segment under an absolute bound. If that does not shrink
// it, the values are stored raw but still rounded, so that a result never
// depends on a value's neighbours.
func (e *encoder[W]) absolute(values []W) {
	if e.quantized(values, 0); e.exceedsRaw(0, values) {
		rounded := words[W](&e.rounded, len(values))
		e.grid.Snap(rounded, values)
		e.raw(0, rounded)
	}
}

func (e *encoder[W]) pointwise(values []W, m *Method[W]) {
	rounded, unrounded := words[W](&e.rounded, len(values)), e.mask(0, len(values))
	m.Round(rounded, unrounded, nil, values)
	if flagged := unrounded.Count(); flagged == 0 || flagged == len(values) {
		e.exact(rounded, 0)
		return
	}
	e.exact(e.split(rounded, unrounded, 0), 1)
	if e.exceedsRaw(0, rounded) {
		e.raw(0, rounded)
	}
}

// exact writes a node that keeps every bit.
func (e *encoder[W]) exact(values []W, depth int) {
	const minWords = 8 // fewer would not pay for the planes' headers
	start := len(e.out)
	if plane.Uniform(values) {
		e.value(nodeConstant, values[0])
		return
	}
	if len(values) < minWords {
		e.raw(start, values)
		return
	}
	if common, found := commonValue(values, true); found && depth < maxFillDepth {
		e.exact(e.fill(values, common, common, depth), depth+1)
	} else if e.level == Fastest {
		e.slicedWords(values)
	} else if e.words(values); e.level == Dense {
		e.tryRepeats(start, values, depth)
	}
	if e.exceedsRaw(start, values) {
		e.raw(start, values)
	}
}

// quantized writes a node that rounds values to the grid, and keeps exactly
// those that the grid cannot hold.
func (e *encoder[W]) quantized(values []W, depth int) {
	if plane.Uniform(values) {
		e.value(nodeConstant, e.round(values[0]))
		return
	}
	if common, found := commonValue(values, false); found && depth < maxFillDepth {
		e.quantized(e.fill(values, common, e.round(common), depth), depth+1)
		return
	}
	if e.level == Fastest && e.multiples(values) {
		return
	}
	offGrid := e.mask(depth, len(values))
	if e.quantize(values, offGrid) {
		e.gridNode(true)
		return
	}
	switch offGrid.Count() {
	case 0:
		e.gridNode(false)
	case len(values):
		e.exact(values, depth)
	default:
		e.gridNode(e.quantize(e.split(values, offGrid, depth), offGrid))
	}
}

// fill starts a node in which every value equal to common decodes as stored. It
// returns the other values, whose node the caller must write next.
func (e *encoder[W]) fill(values []W, common, stored W, depth int) []W {
	m := e.mask(depth, len(values))
	rest := kernel.Remove(e.room(len(values), depth), values, m, common)
	e.value(nodeFill, stored)
	e.out = e.coder.AppendMask(e.out, m, len(values))
	return rest
}

// split starts a node that keeps the flagged values exactly. It returns the
// other values, whose node the caller must write next.
func (e *encoder[W]) split(values []W, m kernel.Mask, depth int) []W {
	e.out = e.coder.AppendMask(append(e.out, nodeSplit), m, len(values))
	e.exact(e.part(values, m, true, depth), depth+1)
	return e.part(values, m, false, depth)
}

// part copies the flagged values, or the unflagged ones, into the scratch
// memory of the node at depth.
func (e *encoder[W]) part(values []W, m kernel.Mask, flagged bool, depth int) []W {
	return kernel.Compact(e.room(len(values), depth), values, m, flagged)
}

func (e *encoder[W]) room(n, depth int) []W { return words[W](&e.nested[depth].values, n) }

func (e *encoder[W]) value(node byte, v W) {
	e.out = wire.AppendFixed(append(e.out, node), uint64(v), memory.SizeOf[W]())
}

func (e *encoder[W]) exceedsRaw(start int, values []W) bool {
	return len(e.out)-start > len(memory.Bytes(values))
}

// raw replaces the node at e.out[start:] with a raw one.
func (e *encoder[W]) raw(start int, values []W) {
	e.out = append(append(e.out[:start], nodeRaw), memory.Bytes(values)...)
}
