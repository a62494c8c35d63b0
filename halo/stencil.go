package halo

import (
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// Tap is one input of a stencil: a field's value at an offset from the cell
// being computed. Only [Stencil.Apply] uses the weight, which for integer cells is a whole number.
type Tap struct {
	Offset Point
	Field  int
	Weight float64
	// Source is the array to read: 0 for the src of the call, and 1, 2, ... for those of [Stencil.SetSources].
	Source int
}

// Stencil computes each cell from cells near it, a row at a time, so that brick
// edges cost no test in the inner loop. It does not communicate, and one
// goroutine uses it at a time.
type Stencil[T skein.Number] struct {
	layout *Layout
	taps   []Tap
	// sources is the arrays that the taps read. The first is the src of the current call.
	sources []*Array[T]
	mixed   bool // some tap has a Source other than 0
	sum     summer[T]
	reach   Box // the least and greatest offsets, zero included

	inPlace inPlace[T]
	window  window[T]
	rows    [][]T // a kernel's arguments: the taps, and then the outputs
	outputs []int // the fields that the current call sets
}

// sweep is the arguments of a call.
type sweep[T skein.Number] struct {
	*Stencil[T]
	dst, src *Array[T]
	// At most one of kernel and many is set. With neither, the call computes the weighted sum.
	kernel Kernel[T]
	many   func(dst, src [][]T, first Point)
}

func (w *sweep[T]) weighted() bool { return w.kernel == nil && w.many == nil }

// Kernel computes a row of cells along axis 0, starting at first: dst[i] from
// src[t][i] for each tap t. All the slices have the same length, and are valid
// only during the call. It must set all of dst and must not write src.
type Kernel[T skein.Number] func(dst []T, src [][]T, first Point)

// NewStencil makes a stencil for arrays of layout l. No tap may reach further
// than the ghosts do.
func NewStencil[T skein.Number](l *Layout, taps ...Tap) (*Stencil[T], error) {
	if len(taps) == 0 {
		return nil, callError("NewStencil", errors.New("there are no taps"))
	}
	s := &Stencil[T]{layout: l, taps: slices.Clone(taps), sources: make([]*Array[T], 1)}
	for i, tap := range taps {
		for k, offset := range tap.Offset {
			if offset < -l.depth[k] || offset > l.depth[k] {
				return nil, callError("NewStencil", fmt.Errorf("tap %d has offset %d on axis %d, where the ghost depth is %d", i, offset, k, l.depth[k]))
			}
			s.reach.Lo[k], s.reach.Hi[k] = min(s.reach.Lo[k], offset), max(s.reach.Hi[k], offset)
		}
		if tap.Source < 0 {
			return nil, callError("NewStencil", fmt.Errorf("tap %d has source %d, which must be at least 0", i, tap.Source))
		}
		if _, err := fromFloat[T](tap.Weight); err != nil {
			return nil, callError("NewStencil", fmt.Errorf("the weight of tap %d: %w", i, err))
		}
		s.mixed = s.mixed || tap.Source > 0
	}
	s.sum = weightedSum[T](taps)
	s.inPlace.init(s.taps)
	s.window.init(s.taps)
	return s, nil
}

// SetSources gives the arrays that taps with a Source of 1, 2, ... read in later calls. It costs little, so a program
// whose arrays change places may call it at every step.
func (s *Stencil[T]) SetSources(arrays ...*Array[T]) { s.sources = append(s.sources[:1], arrays...) }

// Apply sets a field of dst, in the boxes, to the weighted sum of the taps on
// src. It adds in the order of the taps and rounds every product, so the result
// has the same bits on every architecture and for every decomposition.
//
// dst may be a source if no tap reads the field there. There must be at least one box, which may be empty.
func (s *Stencil[T]) Apply(dst *Array[T], field int, src *Array[T], boxes ...Box) error {
	return callError("Apply", (&sweep[T]{s, dst, src, nil, nil}).apply(boxes, field))
}

// ApplyFunc is Apply with a kernel in place of the weighted sum. It calls the
// kernel for each cell of each box once, in no particular order.
func (s *Stencil[T]) ApplyFunc(dst *Array[T], field int, src *Array[T], kernel Kernel[T], boxes ...Box) error {
	if kernel == nil {
		return callError("ApplyFunc", errors.New("the kernel is nil"))
	}
	return callError("ApplyFunc", (&sweep[T]{s, dst, src, kernel, nil}).apply(boxes, field))
}

// ApplyMany is ApplyFunc for a kernel that sets several fields of dst in one pass.
// The kernel's dst[j] is the row of fields[j].
func (s *Stencil[T]) ApplyMany(dst *Array[T], fields []int, src *Array[T], kernel func(dst, src [][]T, first Point), boxes ...Box) error {
	switch {
	case kernel == nil:
		return callError("ApplyMany", errors.New("the kernel is nil"))
	case len(fields) == 0:
		return callError("ApplyMany", errors.New("there are no fields to set"))
	}
	return callError("ApplyMany", (&sweep[T]{s, dst, src, nil, kernel}).apply(boxes, fields...))
}

func (w *sweep[T]) apply(boxes []Box, outputs ...int) error {
	w.setOutputs(outputs...)
	w.sources[0] = w.src
	if err := w.checkArrays(); err != nil {
		return err
	}
	if err := w.checkBoxes(boxes); err != nil {
		return err
	}
	for _, box := range boxes {
		if box = w.layout.normal(box); box.empty() {
			continue
		}
		if w.inPlace.cut(w.layout, box); !w.mixed && w.inPlace.pays(w, box) {
			w.inPlace.run(w, box)
		} else {
			w.window.run(w, box)
		}
	}
	return nil
}

func (s *Stencil[T]) setOutputs(fields ...int) {
	s.outputs = append(s.outputs[:0], fields...)
	s.rows = slices.Grow(s.rows[:0], s.streams())[:s.streams()]
}

// streams is the number of rows that the current call reads and writes at a time.
func (s *Stencil[T]) streams() int { return len(s.taps) + len(s.outputs) }

// compute fills count rows of n cells, which follow each other along axis from cell
// first on. at places the rows of each tap in src, and then those of each output in dst.
func (w *sweep[T]) compute(dst, src []T, at []strided.Rows, n, count, axis int, first Point) {
	taps, outs := at[:len(w.taps)], at[len(w.taps):]
	if w.weighted() {
		w.sum(dst, outs[0], src, taps, n, count)
		return
	}
	in, out := w.rows[:len(taps):len(taps)], w.rows[len(taps):]
	if w.kernel != nil {
		w.kernel.overRows(dst, outs[0], in, src, taps, n, count, axis, first)
		return
	}
	for row := range count {
		cutRows(in, src, taps, row, n)
		cutRows(out, dst, outs, row, n)
		w.many(out, in, first)
		first[axis]++
	}
}

// overRows calls k for each row. It is a function of its own so that its loop has few values to reload after each
// call.
func (k Kernel[T]) overRows(dst []T, out strided.Rows, in [][]T, src []T, taps []strided.Rows, n, count, axis int, first Point) {
	for row := range count {
		cutRows(in, src, taps, row, n)
		k(dst[out.Start:out.Start+n:out.Start+n], in, first)
		out.Start += out.Stride
		first[axis]++
	}
}

// cutRows is not inlined, since its loop would then keep its variables on the stack.
//
//go:noinline
func cutRows[T skein.Number](rows [][]T, data []T, at []strided.Rows, row, n int) {
	if n <= 0 {
		return // This never happens, but it lets the compiler drop the loop's special case for empty slices.
	}
	rows = rows[:len(at)]
	for i, r := range at {
		start := r.Start + row*r.Stride
		rows[i] = data[start : start+n : start+n]
	}
}

func (s *Stencil[T]) inputsOf(b Box) Box {
	return Box{b.Lo.plus(s.reach.Lo), b.Hi.plus(s.reach.Hi)}
}

func (w *sweep[T]) checkArrays() error {
	for _, a := range w.sources {
		if a == nil || w.dst == nil || a.layout != w.layout || w.dst.layout != w.layout {
			return errors.New("the arrays must not be nil, and they and the stencil must have the same Layout")
		}
	}
	for i := range w.taps {
		tap := &w.taps[i]
		if tap.Source >= len(w.sources) {
			return fmt.Errorf("tap %d reads source %d, and SetSources has given %d arrays", i, tap.Source, len(w.sources)-1)
		}
		if err := w.sources[tap.Source].checkField(tap.Field); err != nil {
			return fmt.Errorf("the source: %w", err)
		}
		if w.dst == w.sources[tap.Source] && slices.Contains(w.outputs, tap.Field) {
			return fmt.Errorf("field %d would be overwritten while it is being read: use a second array or field", tap.Field)
		}
	}
	if err := w.dst.checkFields(w.outputs); err != nil {
		return fmt.Errorf("the destination: %w", err)
	}
	return nil
}

func (w *sweep[T]) checkBoxes(boxes []Box) error {
	if len(boxes) == 0 {
		return errNoBox
	}
	l := w.layout
	for _, box := range boxes {
		box = l.normal(box)
		if !box.empty() && (!l.stored.covers(box) || !l.stored.covers(w.inputsOf(box))) {
			return fmt.Errorf("computing the box %s would read %s, and this rank's cells and ghosts are %s",
				l.describe(box), l.describe(w.inputsOf(box)), l.describe(l.stored))
		}
		if err := w.checkHazards(box); err != nil {
			return err
		}
	}
	return nil
}

func (w *sweep[T]) checkHazards(box Box) error {
	if w.dst.hazards == nil {
		return nil
	}
	for t, tap := range w.taps {
		if err := w.sources[tap.Source].use(tap.Field, Box{box.Lo.plus(tap.Offset), box.Hi.plus(tap.Offset)}, reading); err != nil {
			return fmt.Errorf("tap %d, at offset %v: %w", t, tap.Offset[:w.layout.dims], err)
		}
	}
	for _, field := range w.outputs {
		if err := w.dst.use(field, box, writing); err != nil {
			return fmt.Errorf("the destination: %w", err)
		}
	}
	return nil
}
