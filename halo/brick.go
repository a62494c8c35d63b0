package halo

import (
	"fmt"
	"iter"

	"github.com/skein-hpc/skein/codec"
)

// Brick is a box of an array's cells that is contiguous in memory. Bricks
// that face each other along an axis have the same extents on the other axes.
//
// Brick 0 is a dummy of one cell, which stands for "no neighbor".
type Brick[T codec.Float] struct {
	array  *Array[T]
	number int
	offset int
	box    Box
}

// BrickAt is the brick that holds p, or the dummy if this rank does not store p.
func (a *Array[T]) BrickAt(p Point) Brick[T] {
	l := a.layout
	if !l.stored.holds(p) {
		return Brick[T]{array: a, box: Box{Hi: everyCell}}
	}
	b := Brick[T]{array: a}
	for k := MaxDims - 1; k >= 0; k-- {
		ax := &l.axes[k]
		s := ax.slotAt(p[k])
		b.box.Lo[k] = p[k] - s.skip
		b.box.Hi[k] = b.box.Lo[k] + s.extent
		b.number = b.number*ax.bricksIn(s.length) + s.start/ax.brick
	}
	at := l.locate(&b.box.Lo, 0)
	b.number += l.blocks[l.blockAt[at.table]].firstBrick
	b.offset = a.index(at, 0)
	return b
}

// Bricks yields the bricks that each of the boxes touches, such as those of
// [Layout.Interior] or [Layout.Surface].
func (a *Array[T]) Bricks(boxes ...Box) iter.Seq[Brick[T]] {
	return func(yield func(Brick[T]) bool) {
		for _, box := range boxes {
			box = a.layout.normal(box)
			must("Bricks", a.layout.checkStored(box))
			for p, more := box.Lo, !box.empty(); more; {
				b := a.BrickAt(p)
				if !yield(b) {
					return
				}
				step := Box{p, b.box.Hi}.extents()
				more = box.advance(&p, &step)
			}
		}
	}
}

// Number is the brick's position in storage; see [Layout.Ends].
func (b Brick[T]) Number() int { return b.number }

// Box is the brick's cells.
func (b Brick[T]) Box() Box { return b.box }

// Field is the storage of one field, axis 0 varying fastest. The next field
// follows it directly.
func (b Brick[T]) Field(field int) []T {
	must("Field", b.array.checkField(field))
	b.array.mayWrite(b.box)
	n := b.box.extents().product()
	return b.array.data[b.offset+field*n:][:n:n]
}

// Neighbor gives one of the brick's 3^D adjacency entries. The brick at offsets
// o, each -1, 0 or 1, is entry Σ (o[k]+1)·3^k. So the middle entry is the brick
// itself, and entry 3^D-1-i leads back from entry i.
func (b Brick[T]) Neighbor(entry int) Brick[T] {
	dims := b.array.layout.dims
	if entry < 0 || entry >= signCount(dims) {
		must("Neighbor", fmt.Errorf("entry %d is outside the entries 0 to %d", entry, signCount(dims)-1))
	}
	if b.number == 0 {
		return b
	}
	p := b.box.Lo
	for k, sign := range signsAt(entry, dims) {
		p[k] = [...]int{p[k] - 1, p[k], b.box.Hi[k]}[sign+1]
	}
	return b.array.BrickAt(p)
}

// At is a field's value at an offset from the brick's first cell. The offset may
// reach into other bricks, and reads zero where there is none.
func (b Brick[T]) At(field int, offset Point) T {
	p := b.box.Lo.plus(offset)
	switch {
	case b.number != 0 && b.array.layout.stored.holds(p):
		return b.array.At(field, p)
	case b.box.holds(p):
		return b.Field(field)[0]
	}
	return 0
}

// cells yields the brick's cells that lie in box, and reports false if yield did.
func (b Brick[T]) cells(field int, box Box, yield func(Point, *T) bool) bool {
	box = box.within(b.box)
	values, length := wholePlain(b.Field(field), b.box), box.Hi[0]-box.Lo[0]
	for p := range box.points(Point{length, 1, 1, 1, 1}) {
		row := values.from(p)[:length]
		for i := range row {
			if !yield(p, &row[i]) {
				return false
			}
			p[0]++
		}
	}
	return true
}
