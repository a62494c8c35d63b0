package halo

import (
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// inPlace applies a stencil to the bricks where they lie. It cuts the first three
// axes of a box wherever a tap crosses into another brick, so that in each piece
// every tap reads evenly spaced rows of one brick. That suits large bricks.
type inPlace[T skein.Number] struct {
	streams []stream // the taps, and then one for all the outputs
	axes    [3]cuts

	// For each piece along axis 0, an entry for every tap and output.
	at     []strided.Rows
	planes []int // for each entry of at, the distance to its next plane
}

// stream is a tap, or the outputs, as a sequence of rows that a call reads or writes.
type stream struct {
	Tap
	shift [3]int  // for each axis, the index of the tap's offset in cuts.offsets
	slab  address // the tap's address over the axes past the third
}

// cuts divides one axis of a box into pieces, within which no tap crosses into another brick.
type cuts struct {
	offsets []int // the streams' distinct offsets along the axis
	lengths []int
	slots   []slot // for each piece, where every offset leads from its first cell
}

func (c *cuts) slotsOf(piece int) []slot { return c.slots[piece*len(c.offsets):] }

func (ip *inPlace[T]) init(taps []Tap) {
	for _, tap := range append(slices.Clone(taps), Tap{}) {
		s := stream{Tap: tap}
		for k := range ip.axes {
			c := &ip.axes[k]
			if !slices.Contains(c.offsets, tap.Offset[k]) {
				c.offsets = append(c.offsets, tap.Offset[k])
			}
			s.shift[k] = slices.Index(c.offsets, tap.Offset[k])
		}
		ip.streams = append(ip.streams, s)
	}
}

func (ip *inPlace[T]) cut(l *Layout, box Box) {
	for k := range ip.axes {
		c := &ip.axes[k]
		c.lengths, c.slots = c.lengths[:0], c.slots[:0]
		for x := box.Lo[k]; x < box.Hi[k]; {
			length := box.Hi[k] - x
			for _, offset := range c.offsets {
				s := l.axes[k].slotAt(x + offset)
				c.slots, length = append(c.slots, s), min(length, s.extent-s.skip)
			}
			c.lengths = append(c.lengths, length)
			x += length
		}
	}
}

// pays reports whether computing box in place costs less than copying it through the window. The weights come from
// BenchmarkStencil.
func (ip *inPlace[T]) pays(w *sweep[T], box Box) bool {
	const perPiece, perSummedRow, perKernelRow, perCopiedCell, perCopiedRow = 20, 4, 14, 4, 10
	n, x, y, z := box.extents(), len(ip.axes[0].lengths), len(ip.axes[1].lengths), len(ip.axes[2].lengths)
	perRow := perSummedRow
	if !w.weighted() {
		perRow = perKernelRow
	}
	rows := n[1] * n[2]
	return w.streams()*(x*y*z*perPiece+(x-1)*rows*perRow) < rows*(n[0]*perCopiedCell+perCopiedRow)*len(w.window.layers)
}

func (ip *inPlace[T]) run(w *sweep[T], box Box) {
	for corner := range box.points(slabs(box)) {
		for i := range ip.streams {
			p := corner.plus(ip.streams[i].Offset)
			ip.streams[i].slab = w.layout.locate(&p, 3)
		}
		first := corner
		for z, planes := range ip.axes[2].lengths {
			first[1] = corner[1]
			for y, rows := range ip.axes[1].lengths {
				ip.place(w, y, z)
				if rows == 1 {
					ip.computeAcrossPlanes(w, first, planes)
				} else {
					ip.computePlanes(w, first, rows, planes)
				}
				first[1] += rows
			}
			first[2] += planes
		}
	}
}

// place finds every stream's rows in each piece along axis 0, for piece y of axis 1 and piece z of axis 2.
func (ip *inPlace[T]) place(w *sweep[T], y, z int) {
	axes, count, pieces := &w.layout.axes, w.streams(), len(ip.axes[0].lengths)
	ip.at, ip.planes = slices.Grow(ip.at[:0], count*pieces)[:count*pieces], slices.Grow(ip.planes[:0], count*pieces)[:count*pieces]
	for i := range count {
		s := &ip.streams[min(i, len(w.taps))]
		a, field := w.src, s.Field
		if i >= len(w.taps) {
			a, field = w.dst, w.outputs[i-len(w.taps)]
		}
		sy, sz := &ip.axes[1].slotsOf(y)[s.shift[1]], &ip.axes[2].slotsOf(z)[s.shift[2]]
		rows := axes[1].descend(axes[2].descend(s.slab, sz), sy)
		for x := range pieces {
			sx := &ip.axes[0].slotsOf(x)[s.shift[0]]
			ip.at[x*count+i] = strided.Rows{Start: a.index(axes[0].descend(rows, sx), field), Stride: sx.extent}
			ip.planes[x*count+i] = sx.extent * sy.extent
		}
	}
}

// computePlanes finishes each plane before the next, while its cells are cached.
func (ip *inPlace[T]) computePlanes(w *sweep[T], first Point, rows, planes int) {
	for range planes {
		ip.computeRows(w, first, rows, 1)
		for i, stride := range ip.planes {
			ip.at[i].Start += stride
		}
		first[2]++
	}
}

// computeAcrossPlanes computes planes that have a single row each, all in one call.
func (ip *inPlace[T]) computeAcrossPlanes(w *sweep[T], first Point, planes int) {
	for i, stride := range ip.planes {
		ip.at[i].Stride = stride
	}
	ip.computeRows(w, first, planes, 2)
}

// computeRows computes the long pieces first. They stream from memory, which brings into the cache what the short
// ones need.
func (ip *inPlace[T]) computeRows(w *sweep[T], first Point, rows, axis int) {
	const longRow = 4
	count := w.streams()
	for _, long := range [...]bool{true, false} {
		p := first
		for x, n := range ip.axes[0].lengths {
			if n >= longRow == long {
				w.compute(w.dst.data, w.src.data, ip.at[x*count:][:count], n, rows, axis, p)
			}
			p[0] += n
		}
	}
}
