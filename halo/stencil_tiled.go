package halo

import (
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/halo/internal/strided"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	// tileBytes lets a tile's input and output stay in a second-level cache.
	tileBytes = 192 << 10
	// rowBias is how much longer than its other sides a tile's rows should be.
	rowBias = 16
)

// tiled applies a stencil by copying a tile of bricks and the cells round it into
// plain rows. That suits small bricks, and taps that reach far.
type tiled[T codec.Float] struct {
	in, out []T // a part for each field read or set, all of one shape
	at      []strided.Rows
}

func (t *tiled[T]) run(w *sweep[T], box Box) {
	step, apron := tileExtents(w, box), w.reach.extents()
	strides, part := step.plus(apron).strides(), step.plus(apron).product()
	if len(t.in) < part*len(w.fields) || len(t.out) < part*len(w.outputs) {
		t.in, t.out = make([]T, part*len(w.fields)), make([]T, part*len(w.outputs))
	}
	t.at = t.at[:0]
	for _, tap := range w.taps {
		start := slices.Index(w.fields, tap.Field)*part + tap.Offset.dot(strides) - w.reach.Lo.dot(strides)
		t.at = append(t.at, strided.Rows{Start: start, Stride: strides[1]})
	}
	for i := range w.outputs {
		t.at = append(t.at, strided.Rows{Start: i * part, Stride: strides[1]})
	}

	for p := range box.points(step) {
		tile := box.within(Box{p, p.plus(step)})
		inputs, n := w.inputsOf(tile), tile.extents()
		for i, f := range w.fields {
			w.src.copyBox(plain[T]{t.in[i*part:], inputs.Lo, strides}, f, inputs, outOfStore)
		}
		for first := range tile.points(Point{n[0], n[1], 1, 1, 1}) {
			plane := first.dot(strides) - p.dot(strides)
			w.compute(t.out[plane:], t.in[plane:], t.at, n[0], n[1], 1, first)
		}
		for i, f := range w.outputs {
			w.dst.copyBox(plain[T]{t.out[i*part:], p, strides}, f, tile, intoStore)
		}
	}
}

func tileExtents[T codec.Float](w *sweep[T], box Box) Point {
	tile, apron := box.extents(), w.reach.extents()
	for tile.plus(apron).product()*len(w.fields)*memory.SizeOf[T]() > tileBytes {
		k := 1 + slices.Index(tile[1:], slices.Max(tile[1:]))
		if tile[0] > rowBias*tile[k] {
			k = 0
		}
		if tile[k] <= max(2*apron[k], 1) {
			break // smaller tiles would be mostly apron
		}
		tile[k] = (tile[k] + 1) / 2
	}
	return tile
}
