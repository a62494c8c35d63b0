package halo

import (
	"iter"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// storage is one field's memory. It divides a box into slabs, each of which lies in a plain array.
type storage[T skein.Number] func(box Box) iter.Seq2[plain[T], Box]

func (a *Array[T]) storage(field int) storage[T] {
	return func(box Box) iter.Seq2[plain[T], Box] {
		return func(yield func(plain[T], Box) bool) {
			var w slabWalk[T]
			for w.start(a, field, box); w.next(); {
				if !yield(plain[T]{w.data, w.lo, Point{1, w.row, w.plane}}, Box{w.lo, w.lo.plus(w.n)}) {
					return
				}
			}
		}
	}
}

func (a *Array[T]) allFields() []storage[T] {
	fields := make([]storage[T], a.fields)
	for i := range fields {
		fields[i] = a.storage(i)
	}
	return fields
}

// plainStorage is data as the cells of whole.
func plainStorage[T skein.Number](data []T, whole Box) storage[T] {
	values := wholePlain(data, whole)
	return func(box Box) iter.Seq2[plain[T], Box] {
		return func(yield func(plain[T], Box) bool) {
			step := slabs(box)
			for p := range box.points(step) {
				if !yield(values, Box{p, p.plus(step)}) {
					return
				}
			}
		}
	}
}

// copyList is copies whose addresses were worked out when a plan was made.
type copyList[T skein.Number] []slabCopy[T]

type slabCopy[T skein.Number] struct {
	dst, src []T
	shape    strided.Shape
}

// add plans to copy the cells of from in src to those of to in dst. The two boxes have the same extents.
func (list *copyList[T]) add(dst storage[T], to Box, src storage[T], from Box) {
	shift := to.Lo.plus(from.Lo.negated())
	for source, slab := range src(from) {
		source.origin = source.origin.plus(shift)
		for target, part := range dst(Box{slab.Lo.plus(shift), slab.Hi.plus(shift)}) {
			n := part.extents()
			shape := strided.Shape{Len: n[0], Rows: n[1], Planes: n[2], Dst: target.inner(), Src: source.inner()}
			shape.Simplify()
			*list = append(*list, slabCopy[T]{target.from(part.Lo), source.from(part.Lo), shape})
		}
	}
}

// run makes the copies in order. If adding, each adds to what its destination holds.
func (list *copyList[T]) run(adding bool) {
	for i := range *list {
		if c := &(*list)[i]; adding {
			strided.Add(c.dst, c.src, &c.shape)
		} else {
			strided.Copy(c.dst, c.src, &c.shape)
		}
	}
}
