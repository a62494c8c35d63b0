package halo

import (
	"cmp"
	"fmt"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// plain is an ordinary array whose first element is the cell at origin.
type plain[T skein.Number] struct {
	data    []T
	origin  Point
	strides Point
}

// wholePlain is data as the cells of box and no others.
func wholePlain[T skein.Number](data []T, box Box) plain[T] {
	return plain[T]{data, box.Lo, box.extents().strides()}
}

// from is the data from cell p on.
func (a *plain[T]) from(p Point) []T {
	at := 0
	for k := range p {
		at += (p[k] - a.origin[k]) * a.strides[k]
	}
	return a.data[at:]
}

// inner is the strides of the second and third axes.
func (a *plain[T]) inner() strided.Strides {
	return strided.Strides{Row: a.strides[1], Plane: a.strides[2]}
}

// slabs is the step that cuts box into slabs: parts that are whole on the first three axes, and one cell thick on
// the others.
func slabs(box Box) Point {
	n := box.extents()
	return Point{n[0], n[1], n[2], 1, 1}
}

// CopyTo copies a field's values in box to a plain array of exactly those cells,
// axis 0 varying fastest.
func (a *Array[T]) CopyTo(dst []T, field int, box Box) error {
	return callError("CopyTo", a.copyChecked(dst, field, box, outOfStore))
}

// CopyFrom is the reverse of CopyTo.
func (a *Array[T]) CopyFrom(src []T, field int, box Box) error {
	return callError("CopyFrom", a.copyChecked(src, field, box, intoStore))
}

// direction says which way a copy goes between an array's storage and a plain array.
type direction uint8

const (
	outOfStore direction = iota
	intoStore
)

func (a *Array[T]) copyChecked(data []T, field int, box Box, dir direction) error {
	l := a.layout
	box = l.normal(box)
	if err := cmp.Or(a.checkField(field), l.checkStored(box)); err != nil {
		return err
	}
	if cells := l.Count(box); len(data) != cells {
		return fmt.Errorf("the plain array has %d elements, and the box %s has %d cells", len(data), l.describe(box), cells)
	}
	var err error
	switch {
	case dir == intoStore:
		err = a.use(field, box, writing)
	case a.checkIdle(field) != nil: // Stale corners may be copied, since the caller may not go on to use them.
		err = a.use(field, box, reading)
	}
	if err != nil {
		return err
	}
	a.copyBox(wholePlain(data, box), field, box, dir)
	return nil
}

// copyBox copies a field's values in box, which must be stored, to or from other.
func (a *Array[T]) copyBox(other plain[T], field int, box Box, dir direction) {
	var w slabWalk[T]
	for w.start(a, field, box); w.next(); {
		stored, outside := strided.Strides{Row: w.row, Plane: w.plane}, other.inner()
		dst, src, shape := w.data, other.from(w.lo), strided.Shape{Len: w.n[0], Rows: w.n[1], Planes: w.n[2], Dst: stored, Src: outside}
		if dir == outOfStore {
			dst, src, shape.Dst, shape.Src = src, dst, outside, stored
		}
		shape.Simplify()
		strided.Copy(dst, src, &shape)
	}
}
