package halo

import (
	"cmp"
	"fmt"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// plain is an ordinary array whose first element is the cell at origin.
type plain[T codec.Float] struct {
	data    []T
	origin  Point
	strides Point
}

// wholePlain is data as the cells of box and no others.
func wholePlain[T codec.Float](data []T, box Box) plain[T] {
	return plain[T]{data, box.Lo, box.extents().strides()}
}

// from is the data from cell p on.
func (a *plain[T]) from(p Point) []T {
	return a.data[p.dot(a.strides)-a.origin.dot(a.strides):]
}

// slabs is the step that cuts box into slabs: parts that are whole on the first three axes, and one cell thick on
// the others.
func slabs(box Box) Point {
	n := box.extents()
	return Point{n[0], n[1], n[2], 1, 1}
}

// copyPlain copies the cells of box, or adds them if dir says so.
func copyPlain[T codec.Float](dst, src plain[T], box Box, dir direction) {
	step := slabs(box)
	shape := strided.Shape{
		Len: step[0], Rows: step[1], Planes: step[2],
		Dst: strided.Strides{Row: dst.strides[1], Plane: dst.strides[2]},
		Src: strided.Strides{Row: src.strides[1], Plane: src.strides[2]},
	}
	for p := range box.points(step) {
		if dir == ontoStore {
			strided.Add(dst.from(p), src.from(p), &shape)
		} else {
			strided.Copy(dst.from(p), src.from(p), &shape)
		}
	}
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
	ontoStore // as intoStore, but adding to what is there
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
	if dir == intoStore {
		a.mayWrite(box)
	}
	a.copyBox(wholePlain(data, box), field, box, dir)
	return nil
}

// copyBox copies a field's values in box, which must be stored, to or from other.
func (a *Array[T]) copyBox(other plain[T], field int, box Box, dir direction) {
	step := slabs(box)
	strides := strided.Strides{Row: other.strides[1], Plane: other.strides[2]}
	for p := range box.points(step) {
		a.copySlab(other.from(p), strides, field, &p, &step, dir)
	}
}

// copySlab copies n cells from p on, along the first three axes, brick by brick.
func (a *Array[T]) copySlab(other []T, strides strided.Strides, field int, p, n *Point, dir direction) {
	l := a.layout
	axX, axY, axZ := &l.axes[0], &l.axes[1], &l.axes[2]
	firstX, firstY := axX.slotAt(p[0]), axY.slotAt(p[1])
	slab := l.locate(p, 3)

	shape := strided.Shape{Dst: strides, Src: strides}
	inBrick := &shape.Src
	if dir != outOfStore {
		inBrick = &shape.Dst
	}
	for z, sz := 0, axZ.slotAt(p[2]); z < n[2]; axZ.step(&sz) {
		shape.Planes = min(sz.extent-sz.skip, n[2]-z)
		planes := axZ.descend(slab, &sz)
		for y, sy := 0, firstY; y < n[1]; axY.step(&sy) {
			shape.Rows = min(sy.extent-sy.skip, n[1]-y)
			rows := axY.descend(planes, &sy)
			outside := other[z*strides.Plane+y*strides.Row:]
			for x, sx := 0, firstX; x < n[0]; axX.step(&sx) {
				shape.Len = min(sx.extent-sx.skip, n[0]-x)
				*inBrick = strided.Strides{Row: sx.extent, Plane: sx.extent * sy.extent}
				inside := a.data[a.index(axX.descend(rows, &sx), field):]
				switch dir {
				case outOfStore:
					strided.Copy(outside[x:], inside, &shape)
				case intoStore:
					strided.Copy(inside, outside[x:], &shape)
				case ontoStore:
					strided.Add(inside, outside[x:], &shape)
				}
				x += shape.Len
			}
			y += shape.Rows
		}
		z += shape.Planes
	}
}
