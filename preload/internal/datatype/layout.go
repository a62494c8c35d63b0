//go:build cgo && linux

package datatype

import (
	"math"
	"slices"
)

const (
	// maxRuns is the most runs that a layout lists one by one. A short loop or list is unrolled into runs, so that
	// adjacent ones merge and the loop round them becomes the innermost.
	maxRuns = 32
	// A list records the offset of one block in every blocksPerCheckpoint. That trades its memory against the time
	// that a seek takes.
	blocksPerCheckpoint = 64
)

// layout says where the bytes of a message lie in memory, in the message's order.
// It is a loop, a list, or else runs, and never changes once it is made.
type layout struct {
	size      int // in the message
	low, high int // the offsets that it spans in memory

	runs []run

	origin int // of a loop or a list
	count  int
	body   element
	list   *list
}

// run is some contiguous bytes.
type run struct{ offset, length int }

// element is a layout, and the distance to its next repetition.
type element struct {
	layout *layout
	extent int
}

var nothing = new(layout)

// solid reports whether the bytes lie from low to high as they would in a message.
func (l *layout) solid() bool { return len(l.runs) == 1 }

// solid reports whether any number of the elements make one run.
func (e element) solid() bool { return e.layout.solid() && e.extent == e.layout.size }

// span is the offsets that count elements reach, which may be before the first.
func (e element) span(count int) (low, high int) {
	last := (count - 1) * e.extent
	return e.layout.low + min(last, 0), e.layout.high + max(last, 0)
}

func ofRuns(runs []run) *layout {
	l := &layout{runs: runs, low: math.MaxInt, high: math.MinInt}
	for _, r := range runs {
		l.size += r.length
		l.low, l.high = min(l.low, r.offset), max(l.high, r.offset+r.length)
	}
	return l
}

// times is the layout of count elements.
func (e element) times(count int) *layout {
	inner := e.layout
	switch {
	case count == 0 || inner.size == 0:
		return nothing
	case count == 1:
		return inner
	}
	if runs, ok := e.appendRuns(nil, 0, count); ok {
		return ofRuns(runs)
	}
	l := &layout{size: count * inner.size, count: count, body: e}
	l.low, l.high = e.span(count)
	if inner.count > 0 && inner.count*inner.body.extent == e.extent { // the inner loop just goes on
		l.origin, l.count, l.body = inner.origin, count*inner.count, inner.body
	}
	return l
}

// appendRuns adds the runs of count elements at an offset, and reports false if they are too many.
func (e element) appendRuns(runs []run, offset, count int) ([]run, bool) {
	own := e.layout.runs
	switch {
	case e.solid():
		runs = appendRun(runs, run{offset + own[0].offset, count * own[0].length})
	case len(own) == 0 || count > maxRuns/len(own):
		return nil, false
	default:
		runs = slices.Grow(runs, count*len(own))
		for i := range count {
			for _, r := range own {
				runs = appendRun(runs, run{offset + i*e.extent + r.offset, r.length})
			}
		}
	}
	return runs, len(runs) <= maxRuns
}

func appendRun(runs []run, r run) []run {
	if last := len(runs) - 1; last >= 0 && runs[last].offset+runs[last].length == r.offset {
		runs[last].length += r.length
		return runs
	}
	return append(runs, r)
}

// shifted is the same layout, offset bytes further on in memory.
func (l *layout) shifted(offset int) *layout {
	moved := *l
	moved.origin, moved.low, moved.high = l.origin+offset, l.low+offset, l.high+offset
	moved.runs = slices.Clone(l.runs)
	for i := range moved.runs {
		moved.runs[i].offset += offset
	}
	return &moved
}

// list is blocks of elements, each in a place of its own. There may be millions, so
// it keeps the arrays as MPI gave them.
type list struct {
	lengths, places numbers
	unit            int       // of the places, in bytes
	elements        []element // one for each block, or one for all
	checkpoints     []int     // where in the message every blocksPerCheckpoint-th block starts
}

// numbers is an array of either width, or else the same number throughout.
type numbers struct {
	narrow []int32
	wide   []int64
	every  int
}

func (n numbers) at(i int) int {
	switch {
	case n.narrow != nil:
		return int(n.narrow[i])
	case n.wide != nil:
		return int(n.wide[i])
	}
	return n.every
}

func (b *list) blocks() int { return len(b.places.narrow) + len(b.places.wide) }

func (b *list) block(i int) (e element, offset, count int) {
	return b.elements[min(i, len(b.elements)-1)], b.places.at(i) * b.unit, b.lengths.at(i)
}

func ofList(b list) *layout {
	l := &layout{list: &b, low: math.MaxInt, high: math.MinInt}
	b.checkpoints = make([]int, 0, b.blocks()/blocksPerCheckpoint+1)
	var runs []run
	few := true
	for i := range b.blocks() {
		if i%blocksPerCheckpoint == 0 {
			b.checkpoints = append(b.checkpoints, l.size)
		}
		e, offset, count := b.block(i)
		if count == 0 || e.layout.size == 0 {
			continue
		}
		low, high := e.span(count)
		l.size += count * e.layout.size
		l.low, l.high = min(l.low, offset+low), max(l.high, offset+high)
		if few {
			runs, few = e.appendRuns(runs, offset, count)
		}
	}
	if few {
		return ofRuns(runs)
	}
	return l
}

// anyBlock reports whether f holds for the offset of the start of any run or block.
// A loop stands for its first element.
func (l *layout) anyBlock(at int, f func(offset int) bool) bool {
	switch {
	case l.count > 0:
		return l.body.layout.anyBlock(at+l.origin, f)
	case l.list == nil:
		return slices.ContainsFunc(l.runs, func(r run) bool { return f(at + r.offset) })
	}
	for i := range l.list.blocks() {
		if e, offset, count := l.list.block(i); count > 0 && e.layout.anyBlock(at+l.origin+offset, f) {
			return true
		}
	}
	return false
}
