package halo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/strided"
)

// Tap is one input of a stencil: a field's value at an offset from the cell
// being computed. Only [Stencil.Apply] uses the weight.
type Tap struct {
	Offset Point
	Field  int
	Weight float64
}

// Stencil computes each cell from cells near it. It copies a tile of bricks that
// fits the cache into plain rows, so brick edges cost no test in the inner loop.
// It does not communicate, and one goroutine uses it at a time.
type Stencil[T codec.Float] struct {
	layout  *Layout
	taps    []Tap
	weights []T
	fields  []int // that the taps read
	reach   Box   // the least and greatest offsets, zero included

	// The tile in hand. Its input has a part for each of fields, and its output
	// has the same strides.
	strides Point
	part    int
	starts  []int // of each tap's input, for the tile's first cell
	in, out []T
	rows    [][]T
}

// Kernel computes a row of cells along axis 0, starting at first: dst[i] from
// src[t][i] for each tap t. All the slices have the same length, and are valid
// only during the call. It must set all of dst and must not write src.
type Kernel[T codec.Float] func(dst []T, src [][]T, first Point)

// NewStencil makes a stencil for arrays of layout l. No tap may reach further
// than the ghosts do.
func NewStencil[T codec.Float](l *Layout, taps ...Tap) (*Stencil[T], error) {
	if len(taps) == 0 {
		return nil, callError("NewStencil", errors.New("there are no taps"))
	}
	s := &Stencil[T]{layout: l, taps: slices.Clone(taps), starts: make([]int, len(taps)), rows: make([][]T, len(taps))}
	for i, tap := range taps {
		for k, offset := range tap.Offset {
			if offset < -l.depth[k] || offset > l.depth[k] {
				return nil, callError("NewStencil", fmt.Errorf("tap %d has offset %d on axis %d, where the ghost depth is %d", i, offset, k, l.depth[k]))
			}
			s.reach.Lo[k], s.reach.Hi[k] = min(s.reach.Lo[k], offset), max(s.reach.Hi[k], offset)
		}
		if !slices.Contains(s.fields, tap.Field) {
			s.fields = append(s.fields, tap.Field)
		}
		s.weights = append(s.weights, T(tap.Weight))
	}
	return s, nil
}

// Apply sets a field of dst, in the boxes, to the weighted sum of the taps on
// src. It adds in the order of the taps and rounds every product, so the result
// has the same bits on every architecture and for every decomposition.
//
// dst may be src if no tap reads the field.
func (s *Stencil[T]) Apply(dst *Array[T], field int, src *Array[T], boxes ...Box) error {
	return callError("Apply", s.apply(dst, field, src, nil, boxes))
}

// ApplyFunc is Apply with a kernel in place of the weighted sum. It calls the
// kernel for each cell of each box once, in no particular order.
func (s *Stencil[T]) ApplyFunc(dst *Array[T], field int, src *Array[T], kernel Kernel[T], boxes ...Box) error {
	if kernel == nil {
		return callError("ApplyFunc", errors.New("the kernel is nil"))
	}
	return callError("ApplyFunc", s.apply(dst, field, src, kernel, boxes))
}

func (s *Stencil[T]) apply(dst *Array[T], field int, src *Array[T], kernel Kernel[T], boxes []Box) error {
	if err := cmp.Or(s.checkArrays(dst, field, src), s.checkBoxes(boxes)); err != nil {
		return err
	}
	for _, box := range boxes {
		if box = s.layout.normal(box); box.empty() {
			continue
		}
		step := s.prepare(box.extents())
		for p := range box.points(step) {
			tile := Box{Lo: p}
			for k := range p {
				tile.Hi[k] = min(p[k]+step[k], box.Hi[k])
			}
			inputs := s.inputsOf(tile)
			for i, f := range s.fields {
				src.copyBox(plain[T]{s.in[i*s.part:], inputs.Lo, s.strides}, f, inputs, outOfStore)
			}
			s.compute(tile, kernel)
			dst.copyBox(plain[T]{s.out, tile.Lo, s.strides}, field, tile, intoStore)
		}
	}
	return nil
}

func (s *Stencil[T]) inputsOf(b Box) Box {
	return Box{b.Lo.plus(s.reach.Lo), b.Hi.plus(s.reach.Hi)}
}

func (s *Stencil[T]) checkArrays(dst *Array[T], field int, src *Array[T]) error {
	if dst.layout != s.layout || src.layout != s.layout {
		return errors.New("the arrays and the stencil must have the same Layout")
	}
	for _, f := range s.fields {
		if err := src.checkField(f); err != nil {
			return fmt.Errorf("the source: %w", err)
		}
		if dst == src && f == field {
			return fmt.Errorf("field %d would be overwritten while it is being read: use a second array or field", f)
		}
	}
	if err := dst.checkField(field); err != nil {
		return fmt.Errorf("the destination: %w", err)
	}
	return nil
}

func (s *Stencil[T]) checkBoxes(boxes []Box) error {
	l := s.layout
	for _, box := range boxes {
		box = l.normal(box)
		if !box.empty() && (!l.stored.covers(box) || !l.stored.covers(s.inputsOf(box))) {
			return fmt.Errorf("computing the box %s would read %s, and this rank's cells and ghosts are %s",
				l.describe(box), l.describe(s.inputsOf(box)), l.describe(l.stored))
		}
	}
	return nil
}

var (
	// tileBytes lets a tile's input and output stay in a second-level cache.
	tileBytes = 128 << 10
	// rowBias is how much longer than its other sides a tile's rows should be.
	rowBias = 16
)

// prepare chooses the extents of the tiles of a box, and makes room for one.
func (s *Stencil[T]) prepare(tile Point) Point {
	apron := s.reach.extents()
	for tile.plus(apron).product()*len(s.fields)*memory.SizeOf[T]() > tileBytes {
		k := 1 + slices.Index(tile[1:], slices.Max(tile[1:]))
		if tile[0] > rowBias*tile[k] {
			k = 0
		}
		if tile[k] <= max(2*apron[k], 1) {
			break // smaller tiles would be mostly apron
		}
		tile[k] = (tile[k] + 1) / 2
	}
	s.strides, s.part = tile.plus(apron).strides(), tile.plus(apron).product()
	if len(s.out) < s.part {
		s.in, s.out = make([]T, s.part*len(s.fields)), make([]T, s.part)
	}
	for i, tap := range s.taps {
		s.starts[i] = slices.Index(s.fields, tap.Field)*s.part + tap.Offset.dot(s.strides) - s.reach.Lo.dot(s.strides)
	}
	return tile
}

// compute fills s.out from s.in.
func (s *Stencil[T]) compute(tile Box, kernel Kernel[T]) {
	n := tile.extents()
	for p := range tile.points(Point{n[0], n[1], 1, 1, 1}) {
		at := p.dot(s.strides) - tile.Lo.dot(s.strides)
		if kernel == nil {
			// One sum runs through the plane, gaps between rows included.
			strided.WeightedSum(s.out[at:][:(n[1]-1)*s.strides[1]+n[0]], s.in[at:], s.starts, s.weights)
			continue
		}
		for range n[1] {
			in := s.in[at:]
			for t, start := range s.starts {
				s.rows[t] = in[start:][:n[0]:n[0]]
			}
			kernel(s.out[at:][:n[0]:n[0]], s.rows, p)
			at += s.strides[1]
			p[1]++
		}
	}
}
