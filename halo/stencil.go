package halo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// Tap is one input of a stencil: a field's value at an offset from the cell
// being computed. Only [Stencil.Apply] uses the weight.
type Tap struct {
	Offset Point
	Field  int
	Weight float64
}

// Stencil computes each cell from cells near it, a row at a time, so that brick
// edges cost no test in the inner loop. It does not communicate, and one
// goroutine uses it at a time.
type Stencil[T codec.Float] struct {
	layout  *Layout
	taps    []Tap
	weights []T
	fields  []int // that the taps read
	reach   Box   // the least and greatest offsets, zero included

	inPlace inPlace[T]
	tiled   tiled[T]
	rows    [][]T // a kernel's argument
}

// sweep is the arguments of a call.
type sweep[T codec.Float] struct {
	*Stencil[T]
	dst, src *Array[T]
	field    int
	kernel   Kernel[T] // nil for the weighted sum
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
	s := &Stencil[T]{layout: l, taps: slices.Clone(taps), rows: make([][]T, len(taps))}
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
	s.inPlace.init(s.taps)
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
	w := sweep[T]{s, dst, src, field, kernel}
	for _, box := range boxes {
		if box = s.layout.normal(box); box.empty() {
			continue
		}
		if s.inPlace.cut(s.layout, box); s.inPlace.pays(&w, box) {
			s.inPlace.run(&w, box)
		} else {
			s.tiled.run(&w, box)
		}
	}
	return nil
}

// compute fills count rows of n cells, which follow each other along axis from cell
// first on. at places the rows of each tap in src, and then the result's in dst.
func (w *sweep[T]) compute(dst, src []T, at []strided.Rows, n, count, axis int, first Point) {
	taps, out := at[:len(at)-1], at[len(at)-1]
	if w.kernel == nil {
		strided.WeightedSum(dst, out, src, taps, w.weights, n, count)
		return
	}
	rows := w.rows[:len(taps)]
	for row := range count {
		for t, in := range taps {
			start := in.Start + row*in.Stride
			rows[t] = src[start : start+n : start+n]
		}
		start := out.Start + row*out.Stride
		w.kernel(dst[start:start+n:start+n], rows, first)
		first[axis]++
	}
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
