package halo

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/skein-hpc/skein/internal/inline"
)

// At is a field's value at an owned cell or a ghost. For many cells, Cells,
// CopyTo and [Stencil] are faster.
func (a *Array[T]) At(field int, p Point) (value T) {
	inline.Call(func() { value = *a.cell(field, &p, reading) })
	return value
}

// Set stores a field's value at an owned cell or a ghost.
func (a *Array[T]) Set(field int, p Point, value T) {
	inline.Call(func() { *a.cell(field, &p, writing) = value })
}

// directory is a set of tables that finds a cell without a division, in a grid of up to three axes. Its zero value
// holds no cell.
type directory struct {
	first  [3]int
	axes   [3][]axisEntry // for each stored cell, from first on
	starts []int          // where each brick begins in the data, axis 0 varying fastest
}

// axisEntry describes one position along an axis: its brick, that brick's extent, and how far into the brick it
// lies.
type axisEntry struct {
	brick        int // this axis's part of an index into starts
	extent, skip int
}

// An array that exceeds these limits gets no directory, which would take too much memory. Nor does one in
// checking mode.
const maxAxisEntries, maxStarts = 1 << 16, 1 << 20

func (a *Array[T]) newDirectory() (d directory) {
	l := a.layout
	n := l.stored.extents()
	if l.dims > len(d.axes) || l.stored.empty() || slices.Max(n[:]) > maxAxisEntries || l.bricks > maxStarts || a.hazards != nil {
		return d
	}
	stride := 1
	for k := range d.axes {
		d.first[k], d.axes[k] = l.stored.Lo[k], make([]axisEntry, n[k])
		bricks := 0
		for i := range d.axes[k] {
			s := l.axes[k].slotAt(d.first[k] + i)
			if s.skip == 0 {
				bricks++
			}
			d.axes[k][i] = axisEntry{(bricks - 1) * stride, s.extent, s.skip}
		}
		stride *= bricks
	}
	d.starts = make([]int, 0, stride)
	var w slabWalk[T]
	for w.start(a, 0, l.stored); w.advance(l); {
		d.starts = append(d.starts, w.measure(l))
	}
	return d
}

func (d *directory) holds(p *Point) bool {
	return uint(p[0]-d.first[0]) < uint(len(d.axes[0])) && uint(p[1]-d.first[1]) < uint(len(d.axes[1])) &&
		uint(p[2]-d.first[2]) < uint(len(d.axes[2])) && p[3]|p[4] == 0
}

// cell finds a cell through the directory. It leaves other cells, and all errors, to anyCell.
func (a *Array[T]) cell(field int, p *Point, how access) *T {
	return inline.Value(func() *T {
		d := &a.directory
		x, y, z := uint(p[0]-d.first[0]), uint(p[1]-d.first[1]), uint(p[2]-d.first[2])
		if x >= uint(len(d.axes[0])) || y >= uint(len(d.axes[1])) || z >= uint(len(d.axes[2])) || p[3]|p[4] != 0 || uint(field) >= uint(a.fields) {
			return a.anyCell(field, p, how)
		}
		atX, atY, atZ := d.axes[0][x], d.axes[1][y], d.axes[2][z]
		row := atY.skip + atY.extent*(atZ.skip+atZ.extent*field)
		return &a.data[d.starts[atX.brick+atY.brick+atZ.brick]+atX.skip+atX.extent*row]
	})
}

func (a *Array[T]) anyCell(field int, p *Point, how access) *T {
	l, call := a.layout, "At"
	if how == writing {
		call = "Set"
	}
	must(call, a.checkField(field))
	if !l.stored.contains(p) {
		must(call, fmt.Errorf("cell %v is outside this rank's cells and ghosts, %s", *p, l.describe(l.stored)))
	}
	if a.hazardous(field) {
		must(call, a.use(field, Box{*p, p.plus(everyCell)}, how))
	}
	return &a.data[a.index(l.locate(p, 0), field)]
}

// index is the position in a.data of a field's value at an address.
func (a *Array[T]) index(at address, field int) int {
	return a.offsets[a.layout.blockAt[at.table]] + at.before*a.fields + field*at.volume + at.within
}

// locate returns the address of p, which must be stored, over the axes from the highest down to last.
func (l *Layout) locate(p *Point, last int) address {
	at := address{volume: 1}
	for k := l.dims - 1; k >= last; k-- {
		s := l.axes[k].slotAt(p[k])
		at = l.axes[k].descend(at, &s)
	}
	return at
}

// Cells yields each cell of the boxes with a pointer to a field's value there,
// brick by brick. There must be at least one box, which may be empty.
func (a *Array[T]) Cells(field int, boxes ...Box) iter.Seq2[Point, *T] {
	// This function is kept short enough for the compiler to inline it, and the caller's loop into it.
	return func(yield func(Point, *T) bool) {
		a.checkCells(field, boxes)
		var w slabWalk[T]
		for i := range boxes {
			for w.start(a, field, a.layout.normal(boxes[i])); w.next(); {
				for z := range w.n[2] {
					for y := range w.n[1] {
						row, x := w.data[z*w.plane+y*w.row:][:w.n[0]], w.lo[0]
						for j := range row {
							if !yield(Point{x + j, w.lo[1] + y, w.lo[2] + z, w.lo[3], w.lo[4]}, &row[j]) {
								return
							}
						}
					}
				}
			}
		}
	}
}

func (a *Array[T]) checkCells(field int, boxes []Box) {
	must("Cells", cmp.Or(a.checkField(field), a.layout.checkBoxes(boxes)))
	for i := 0; i < len(boxes) && a.hazardous(field); i++ {
		must("Cells", a.use(field, a.layout.normal(boxes[i]), lending))
	}
}
