package tree

import (
	"math"
	"math/bits"
	"slices"
)

// bisector orders points so that each cell's are consecutive. A cut selects its pivot and moves the points in time
// linear in their number. It keeps their order on each side, so equal coordinates are divided by index.
type bisector struct {
	g          *Geometry
	firstChild []int
	keys       [][]int // for each axis, the points' coordinates in the order of g.order, as by keyOf
	box        []int   // the keys of the low and the high corner that measure found last
	spare      []int
	after      []uint8 // for each point of a cut, 1 if it goes to the second side
	counts     [1 << radixBits]int
}

// keyOf maps coordinates to integers of the same order, which compare without branches. Both zeros get the key 0.
func keyOf(x float64) int {
	key := int(math.Float64bits(x))
	sign := key >> 63
	return (key&math.MaxInt64 ^ sign) - sign
}

func coordinateOf(key int) float64 {
	return math.Copysign(math.Float64frombits(uint64(max(key, -key))), float64(key))
}

// bisect fills in the order of the points and the boxes, given the cells and their spans.
func (g *Geometry) bisect(coordinates []float64, firstChild []int) {
	points, d := g.spans[0].len(), g.dimensions
	b := &bisector{g: g, firstChild: firstChild, box: make([]int, 2*d), spare: make([]int, points), after: make([]uint8, points)}
	g.order, g.boxes = make([]int, points), make([]float64, 2*d*len(g.spans))
	for i := range g.order {
		g.order[i] = i
	}
	for axis := range d {
		keys := make([]int, points)
		for i := range keys {
			keys[i] = keyOf(coordinates[i*d+axis])
		}
		b.keys = append(b.keys, keys)
	}
	b.divide(interval{0, 1})
}

// divide shares the points of some siblings among them, and then among their descendants. It goes depth first, so
// that the lower levels work in the cache.
func (b *bisector) divide(cells interval) {
	g := b.g
	span := interval{g.spans[cells.first].first, g.spans[cells.end-1].end}
	b.measure(span)
	for cells.len() == 1 {
		for i, key := range b.box {
			g.boxes[cells.first*len(b.box)+i] = coordinateOf(key)
		}
		cells = interval{b.firstChild[cells.first], b.firstChild[cells.first+1]}
	}
	if cells.len() == 0 {
		return
	}
	middle := cells.first + cells.len()/2
	b.cut(span, g.spans[middle].first-span.first)
	b.divide(interval{cells.first, middle})
	b.divide(interval{middle, cells.end})
}

func (b *bisector) measure(span interval) {
	for axis, keys := range b.keys {
		b.box[axis], b.box[len(b.keys)+axis] = extremes(keys[span.first:span.end])
	}
}

func extremes(keys []int) (low, high int) {
	low, high = keys[0], keys[0]
	for _, key := range keys {
		low, high = min(low, key), max(high, key)
	}
	return low, high
}

// cut moves to the front of a span the count points that come first along the longest side of its box.
func (b *bisector) cut(span interval, count int) {
	low, high := b.box[:len(b.keys)], b.box[len(b.keys):]
	longest, length := 0, 0.0
	for axis := range low {
		if side := coordinateOf(high[axis]) - coordinateOf(low[axis]); side > length {
			longest, length = axis, side
		}
	}
	keys, after := b.keys[longest][span.first:span.end], b.after[:span.len()]
	pivot, ties := b.selectKey(keys, count, low[longest], high[longest])
	for i, key := range keys {
		after[i] = oneIf(key >= pivot)
	}
	for i := 0; ties > 0; i++ {
		if keys[i] == pivot {
			after[i], ties = 0, ties-1
		}
	}
	for _, keys := range b.keys {
		separate(keys[span.first:span.end], b.spare, after)
	}
	separate(b.g.order[span.first:span.end], b.spare, after)
}

func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

// separate moves the values that after marks behind the others. It has no branch that depends on the data.
func separate(values, spare []int, after []uint8) {
	moved := 0
	after, spare = after[:len(values)], spare[:len(values)]
	for i, v := range values {
		values[i-moved], spare[moved] = v, v
		moved += int(after[i])
	}
	copy(values[len(values)-moved:], spare)
}

const (
	radixBits = 11 // the most bits of a key that one pass of selectKey looks at
	fewKeys   = 8  // selectKey sorts up to this many keys
)

// selectKey is a radix selection among keys from low to high. It returns the key that sorting would put at a
// position, and how many equal keys would come before it.
func (b *bisector) selectKey(keys []int, position, low, high int) (key, ties int) {
	for len(keys) > fewKeys && low < high {
		width := min(bits.Len(uint(len(keys)))-1, radixBits)
		shift := uint(max(bits.Len(uint(high-low))-width, 0)) & 63
		counts := b.counts[:1<<width]
		clear(counts)
		for _, key := range keys {
			counts[uint(key-low)>>shift]++
		}
		bucket := uint(0)
		for ; position >= counts[bucket]; bucket++ {
			position -= counts[bucket]
		}
		kept := b.spare[:0]
		for _, key := range keys {
			if uint(key-low)>>shift == bucket {
				kept = append(kept, key)
			}
		}
		keys = kept
		low, high = extremes(keys)
	}
	if low == high {
		return low, position
	}
	keys = append(b.spare[:0], keys...)
	slices.Sort(keys)
	return keys[position], position - slices.Index(keys, keys[position])
}
