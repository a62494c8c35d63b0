package halo

import "github.com/skein-hpc/skein"

// slabWalk visits a field's cells in a box, as slabs: the parts that each lie in one brick, and are one cell thick
// past the third axis. Axis 0 varies fastest.
type slabWalk[T skein.Number] struct {
	array *Array[T]
	field int
	box   Box
	begun bool
	first [MaxDims]slot // where the box begins on each axis
	slots [MaxDims]slot // where the slab begins

	// The current slab has n cells from lo on. data begins with the first, and row and plane are its strides.
	lo, n      Point
	data       []T
	row, plane int
}

// start readies w for a box, which must be stored.
func (w *slabWalk[T]) start(a *Array[T], field int, box Box) {
	w.array, w.field, w.box, w.begun = a, field, box, false
}

// next moves to the next slab, and reports false if there is none.
func (w *slabWalk[T]) next() bool {
	l := w.array.layout
	if !w.advance(l) {
		return false
	}
	w.data = w.array.data[w.measure(l):]
	w.row, w.plane = w.slots[0].extent, w.slots[0].extent*w.slots[1].extent
	return true
}

// measure sets the slab's extents, and returns the position of its first cell in the array's data.
func (w *slabWalk[T]) measure(l *Layout) int {
	at := address{volume: 1}
	for k := max(l.dims, 3) - 1; k >= 0; k-- {
		s := &w.slots[k]
		if at = l.axes[k].descend(at, s); k < 3 {
			w.n[k] = min(s.extent-s.skip, w.box.Hi[k]-w.lo[k])
		}
	}
	return w.array.index(at, w.field)
}

func (w *slabWalk[T]) advance(l *Layout) bool {
	if !w.begun {
		if w.box.empty() {
			return false
		}
		for k := range w.first {
			w.first[k] = l.axes[k].slotAt(w.box.Lo[k])
		}
		w.begun, w.slots, w.lo, w.n = true, w.first, w.box.Lo, everyCell
		return true
	}
	for k := range l.dims {
		s := &w.slots[k]
		if w.lo[k] += w.n[k]; w.lo[k] < w.box.Hi[k] {
			if s.skip += w.n[k]; s.skip == s.extent {
				l.axes[k].step(s)
			}
			return true
		}
		w.lo[k], *s = w.box.Lo[k], w.first[k]
	}
	return false
}
