package halo

import (
	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// storage is one field's memory: a field of an array, or else a plain array.
type storage[T skein.Number] struct {
	array *Array[T]
	field int
	plain plain[T]
}

func (a *Array[T]) storage(field int) storage[T] { return storage[T]{array: a, field: field} }

// eachSlab divides a box into slabs, each of which lies in a plain array.
func (s *storage[T]) eachSlab(box Box, visit func(plain[T], Box)) {
	if s.array == nil {
		step := slabs(box)
		for p := range box.points(step) {
			visit(s.plain, Box{p, p.plus(step)})
		}
		return
	}
	var w slabWalk[T]
	for w.start(s.array, s.field, box); w.next(); {
		visit(plain[T]{w.data, w.lo, Point{1, w.row, w.plane}}, Box{w.lo, w.lo.plus(w.n)})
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
	return storage[T]{plain: wholePlain(data, whole)}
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
	src.eachSlab(from, func(source plain[T], slab Box) {
		source.origin = source.origin.plus(shift)
		dst.eachSlab(Box{slab.Lo.plus(shift), slab.Hi.plus(shift)}, func(target plain[T], part Box) {
			n := part.extents()
			shape := strided.Shape{Len: n[0], Rows: n[1], Planes: n[2], Dst: target.inner(), Src: source.inner()}
			shape.Simplify()
			*list = append(*list, slabCopy[T]{target.from(part.Lo), source.from(part.Lo), shape})
		})
	})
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
