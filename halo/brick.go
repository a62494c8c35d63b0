package halo

import (
	"fmt"
	"iter"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/inline"
)

// Brick is a box of an array's cells that is contiguous in memory. Bricks
// that face each other along an axis have the same extents on the other axes.
//
// Brick 0 is a dummy of one cell, which stands for "no neighbor".
type Brick[T skein.Number] struct {
	array  *Array[T]
	number int
}

// brickTable describes a layout's bricks by number.
type brickTable struct {
	boxes     []Box
	cells     []int
	entries   int   // 3^D
	adjacency []int // the entries of one brick after another

	// grid is the brick numbers by position, axis 0 varying fastest, with a layer of dummies on every side. along holds
	// each axis's part of an index into it, for every stored cell.
	grid  []int
	along [MaxDims][]int
}

func (l *Layout) newBrickTable() *brickTable {
	t := &brickTable{boxes: make([]Box, l.bricks), cells: make([]int, l.bricks), entries: signCount(l.dims)}
	t.boxes[0], t.cells[0], t.adjacency = Box{Hi: everyCell}, 1, make([]int, l.bricks*t.entries)
	if l.stored.empty() {
		return t
	}
	var strides Point
	stride := 1
	for k := range l.dims {
		position := 0
		for x := l.stored.Lo[k]; x < l.stored.Hi[k]; x++ {
			if l.axes[k].slotAt(x).skip == 0 {
				position++
			}
			t.along[k] = append(t.along[k], position*stride)
		}
		strides[k], stride = stride, stride*(position+2)
	}
	for k := l.dims; k < MaxDims; k++ {
		t.along[k] = []int{0}
	}
	t.grid = make([]int, stride)
	for p, more := l.stored.Lo, true; more; {
		number, box := l.brickAt(&p)
		step := box.extents()
		t.boxes[number], t.cells[number], t.grid[t.position(l, &p)] = box, step.product(), number
		more = l.stored.advance(&p, &step)
	}
	distances := make([]int, t.entries)
	for entry := range distances {
		distances[entry] = signsAt(entry, l.dims).dot(strides)
	}
	for number := 1; number < l.bricks; number++ {
		at := t.position(l, &t.boxes[number].Lo)
		for entry, distance := range distances {
			t.adjacency[number*t.entries+entry] = t.grid[at+distance]
		}
	}
	return t
}

// position is the index in t.grid of the brick that holds p, which must be stored.
func (t *brickTable) position(l *Layout, p *Point) (index int) {
	for k := range l.dims {
		index += t.along[k][p[k]-l.stored.Lo[k]]
	}
	return index
}

// brickAt works out the number and cells of the brick that begins at p.
func (l *Layout) brickAt(p *Point) (number int, box Box) {
	for k := MaxDims - 1; k >= 0; k-- {
		ax := &l.axes[k]
		s := ax.slotAt(p[k])
		box.Lo[k], box.Hi[k] = p[k], p[k]+s.extent
		number = number*ax.bricksIn(s.length) + s.start/ax.brick
	}
	return number + l.blocks[l.blockAt[l.locate(p, 0).table]].firstBrick, box
}

func (a *Array[T]) tabulate() {
	l := a.layout
	a.bricks, a.starts = l.brickTable(), make([]int, l.bricks)
	for number := 1; number < l.bricks; number++ {
		a.starts[number] = a.index(l.locate(&a.bricks.boxes[number].Lo, 0), 0)
	}
}

// Brick is the brick of a number below the last of [Layout.Ends]. Numbers mean the same in all arrays of a layout.
func (a *Array[T]) Brick(number int) Brick[T] {
	a.bricksOnce.Do(a.tabulate)
	if uint(number) >= uint(len(a.starts)) {
		panic(rangeError{"Brick", "number", "bricks", number, len(a.starts)})
	}
	return Brick[T]{a, number}
}

// rangeError is an index outside 0 to count-1. It is formatted only when read, so that a function that panics with one
// can be inlined.
type rangeError struct {
	call, name, among string
	index, count      int
}

func (e rangeError) Error() string {
	return fmt.Sprintf("halo: %s: %s %d is outside the %s 0 to %d", e.call, e.name, e.index, e.among, e.count-1)
}

// BrickAt is the brick that holds p, or the dummy if this rank does not store p.
func (a *Array[T]) BrickAt(p Point) (b Brick[T]) {
	inline.Call(func() {
		a.bricksOnce.Do(a.tabulate)
		t, lo := a.bricks, &a.layout.stored.Lo
		x, y, z := uint(p[0]-lo[0]), uint(p[1]-lo[1]), uint(p[2]-lo[2])
		if b.array = a; a.layout.dims <= 3 && p[3]|p[4] == 0 && x < uint(len(t.along[0])) && y < uint(len(t.along[1])) && z < uint(len(t.along[2])) {
			b.number = t.grid[t.along[0][x]+t.along[1][y]+t.along[2][z]]
		} else if a.layout.stored.contains(&p) {
			b.number = t.grid[t.position(a.layout, &p)]
		}
	})
	return b
}

// Bricks yields the bricks that each of the boxes touches, such as those of
// [Layout.Interior] or [Layout.Surface]. There must be at least one box, which may be empty.
func (a *Array[T]) Bricks(boxes ...Box) iter.Seq[Brick[T]] {
	return func(yield func(Brick[T]) bool) {
		l := a.layout
		must("Bricks", l.checkBoxes(boxes))
		a.bricksOnce.Do(a.tabulate)
		for _, box := range boxes {
			box = l.normal(box)
			for p, more := box.Lo, !box.empty(); more; {
				last := p
				last[0] = box.Hi[0] - 1
				row := a.bricks.grid[a.bricks.position(l, &p) : a.bricks.position(l, &last)+1]
				for _, number := range row {
					if !yield(Brick[T]{a, number}) {
						return
					}
				}
				step := Box{p, a.bricks.boxes[row[len(row)-1]].Hi}.extents()
				more = box.advance(&p, &step)
			}
		}
	}
}

// Number is the brick's position in storage; see [Layout.Ends].
func (b Brick[T]) Number() int { return b.number }

// Box is the brick's cells.
func (b Brick[T]) Box() Box { return b.array.bricks.boxes[b.number] }

// Field is the storage of one field, axis 0 varying fastest. The next field
// follows it directly.
func (b Brick[T]) Field(field int) (cells []T) {
	inline.Call(func() {
		a := b.array
		if uint(field) >= uint(a.fields) || a.data == nil || a.hazards != nil {
			b.checkField(field)
		}
		n := a.bricks.cells[b.number]
		cells = a.data[a.starts[b.number]+field*n:][:n:n]
	})
	return cells
}

func (b Brick[T]) checkField(field int) {
	must("Field", b.array.checkField(field))
	if b.number != 0 {
		must("Field", b.array.use(field, b.Box(), lending))
	}
}

// Neighbor gives one of the brick's 3^D adjacency entries. The brick at offsets
// o, each -1, 0 or 1, is entry Σ (o[k]+1)·3^k. So the middle entry is the brick
// itself, and entry 3^D-1-i leads back from entry i.
func (b Brick[T]) Neighbor(entry int) Brick[T] {
	t := b.array.bricks
	if uint(entry) >= uint(t.entries) {
		panic(rangeError{"Neighbor", "entry", "entries", entry, t.entries})
	}
	return Brick[T]{b.array, t.adjacency[b.number*t.entries+entry]}
}

// At is a field's value at an offset from the brick's first cell. The offset may
// reach into other bricks, and reads zero where there is none.
func (b Brick[T]) At(field int, offset Point) (value T) {
	inline.Call(func() {
		a := b.array
		lo, p := &a.bricks.boxes[b.number].Lo, &offset
		p[0], p[1], p[2], p[3], p[4] = lo[0]+p[0], lo[1]+p[1], lo[2]+p[2], lo[3]+p[3], lo[4]+p[4]
		if b.number != 0 && a.directory.holds(p) {
			value = *a.cell(field, p, reading)
		} else {
			value = b.anyCell(field, p)
		}
	})
	return value
}

func (b Brick[T]) anyCell(field int, p *Point) T {
	switch {
	case b.number != 0 && b.array.layout.stored.contains(p):
		return *b.array.anyCell(field, p, reading)
	case b.number == 0 && *p == Point{}:
		return b.Field(field)[0]
	}
	return 0
}
