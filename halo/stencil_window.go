package halo

import (
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	// windowBytes limits the size of a window's buffers, to leave room in a second-level cache for the bricks being
	// prefetched.
	windowBytes = 256 << 10
	// rowBias is how many times longer along axis 0 than along axis 1 a tile may be, before its rows are cut.
	rowBias = 64
	// burstCells is how many cells are computed between prefetches. With more, the larger bursts of prefetches
	// stall the processor.
	burstCells = 256
	// Arrays of up to cachedBytes stay in the cache, and are not prefetched.
	cachedBytes = 256 << 10
)

// window applies a stencil to plain copies of the bricks' rows. It cuts the first two axes of a box into tiles, and
// slides along the third. Each step copies in one plane of a tile, in place of the oldest that it holds, and copies
// out one plane of results. That suits small bricks, taps that reach far, and user kernels, which cost a call for
// every row. It also serves all stencils of several sources, whose taps it brings into one buffer.
type window[T skein.Number] struct {
	layers  []Tap // the distinct taps, once their offsets on the first three axes are dropped
	layerOf []int // each tap's index in layers

	in, out          []T // a ring of planes for each layer, and a plane for each output
	row, plane, ring int // the lengths of a row, a plane and a ring in those buffers
	gather, scatter  planeCopier[T]
	target           [1]*Array[T]
	outputs          []Tap
	at               []strided.Rows
}

func (v *window[T]) init(taps []Tap) {
	for _, tap := range taps {
		layer := Tap{Offset: Point{3: tap.Offset[3], 4: tap.Offset[4]}, Field: tap.Field, Source: tap.Source}
		if !slices.Contains(v.layers, layer) {
			v.layers = append(v.layers, layer)
		}
		v.layerOf = append(v.layerOf, slices.Index(v.layers, layer))
	}
}

func (v *window[T]) run(w *sweep[T], box Box) {
	step, margin := v.tileExtents(w, box), w.reach.extents()
	v.row = step[0] + margin[0]
	v.plane = v.row * (step[1] + margin[1])
	v.ring = v.plane * (1 + margin[2])
	v.in, v.out = slices.Grow(v.in[:0], v.ring*len(v.layers)), slices.Grow(v.out[:0], v.plane*len(w.outputs))
	v.in, v.out = v.in[:cap(v.in)], v.out[:cap(v.out)]
	v.outputs = v.outputs[:0]
	for _, field := range w.outputs {
		v.outputs = append(v.outputs, Tap{Field: field})
	}
	for p := range box.points(step) {
		v.slide(w, box.within(Box{p, p.plus(step)}))
	}
}

func (v *window[T]) tileExtents(w *sweep[T], box Box) Point {
	tile, margin := slabs(box), w.reach.extents()
	planes := (1+margin[2])*len(v.layers) + len(w.outputs)
	for (tile[0]+margin[0])*(tile[1]+margin[1])*planes*memory.SizeOf[T]() > windowBytes {
		k := 1
		if tile[0] > rowBias*tile[1] {
			k = 0
		}
		if tile[k] <= max(2*margin[k], 1) {
			break // Smaller tiles would be mostly the margin that the taps reach into.
		}
		tile[k] = (tile[k] + 1) / 2
	}
	return tile
}

func (v *window[T]) slide(w *sweep[T], tile Box) {
	inputs, lead := w.inputsOf(tile), w.reach.Hi[2]-w.reach.Lo[2]
	inputs.Lo[3], inputs.Lo[4] = tile.Lo[3], tile.Lo[4] // Each layer adds its own offsets on these axes.
	v.gather.start(w.sources, v.layers, inputs, v.row, v.ring, outOfStore)
	v.target[0] = w.dst
	v.scatter.start(v.target[:], v.outputs, tile, v.row, v.plane, intoStore)
	for z := range inputs.Hi[2] - inputs.Lo[2] {
		v.gather.copyPlane(v.in[z%(lead+1)*v.plane:])
		if z >= lead {
			v.place(w, z-lead)
			v.compute(w, tile, z-lead)
			v.scatter.copyPlane(v.out)
		}
	}
}

// place finds the taps and outputs of a tile's plane z.
func (v *window[T]) place(w *sweep[T], z int) {
	v.at = v.at[:0]
	lo, planes := &w.reach.Lo, w.reach.Hi[2]-w.reach.Lo[2]+1
	for t := range w.taps {
		o := &w.taps[t].Offset
		start := v.layerOf[t]*v.ring + (z+o[2]-lo[2])%planes*v.plane + (o[1]-lo[1])*v.row + o[0] - lo[0]
		v.at = append(v.at, strided.Rows{Start: start, Stride: v.row})
	}
	for i := range w.outputs {
		v.at = append(v.at, strided.Rows{Start: i * v.plane, Stride: v.row})
	}
}

// compute does a plane a few rows at a time, and between them prefetches what the next
// two copies touch, so that waiting for memory overlaps the arithmetic.
func (v *window[T]) compute(w *sweep[T], tile Box, z int) {
	n, first := tile.extents(), tile.Lo
	first[2] += z
	if w.layout.stored.extents().product()*len(v.layers)*memory.SizeOf[T]() <= cachedBytes {
		w.compute(v.out, v.in, v.at, n[0], n[1], 1, first)
		return
	}
	rows := max(burstCells/n[0], 1)
	bursts := (n[1] + rows - 1) / rows
	reads, writes := v.gather.cells/bursts+1, v.scatter.cells/bursts+1
	for y := 0; y < n[1]; y += rows {
		v.gather.prefetch(reads)
		v.scatter.prefetch(writes)
		w.compute(v.out[y*v.row:], v.in[y*v.row:], v.at, n[0], min(rows, n[1]-y), 1, first)
		first[1] += rows
	}
}
