package tree

import (
	"math"
	"slices"
)

// list builds Near and Far. For each pair of near cells, it puts each pair of their children in one list or the
// other. It judges all the pairs of a level before it lists any, so that each list grows once for each level.
func (g *Geometry) list(separation float64, firstChild []int) {
	cells := len(g.Children)
	reach := make([]float64, cells)
	for cell := range reach {
		// Even cells of no size are far only across a positive gap.
		reach[cell] = max(separation*(separation*g.squaredDiagonal(cell)), math.SmallestNonzeroFloat64)
	}
	g.Near = Table{Starts: append(make([]int, 0, cells+1), 0, 1), Columns: []int{0}}
	g.Far = Table{Starts: make([]int, 2, cells+1)}
	var isFar []uint8
	for level := (interval{0, 1}); level.end < cells; level = (interval{level.end, firstChild[level.end]}) {
		isFar = isFar[:0]
		g.eachCandidates(level, firstChild, func(cell int, others []int) { isFar = g.judge(isFar, cell, others, reach) })
		far := 0
		for _, flag := range isFar {
			far += int(flag)
		}
		// addRows writes one entry past the end of each list.
		g.Near.Columns, g.Far.Columns = slices.Grow(g.Near.Columns, len(isFar)-far+1), slices.Grow(g.Far.Columns, far+1)
		rest := isFar
		g.eachCandidates(level, firstChild, func(_ int, others []int) {
			g.addRows(others, rest)
			rest = rest[len(others):]
		})
	}
}

// eachCandidates calls f for each child of the parents, with the children of the cells near its parent.
func (g *Geometry) eachCandidates(parents interval, firstChild []int, f func(cell int, others []int)) {
	var others []int
	for parent := parents.first; parent < parents.end; parent++ {
		others = others[:0]
		for _, uncle := range g.Near.Row(parent) {
			for other := firstChild[uncle]; other < firstChild[uncle+1]; other++ {
				others = append(others, other)
			}
		}
		for cell := firstChild[parent]; cell < firstChild[parent+1]; cell++ {
			f(cell, others)
		}
	}
}

// judge appends 1 for each of others that is far from a cell, and 0 for the rest. reach is the square of the least
// gap that each cell asks for.
func (g *Geometry) judge(isFar []uint8, cell int, others []int, reach []float64) []uint8 {
	low, high := g.Box(cell)
	boxes, d, own := g.boxes, len(low), reach[cell]
	high = high[:d]
	for _, other := range others {
		box, gap := boxes[2*d*other:][:2*d], 0.0
		for axis, x := range low {
			gap += square(positivePart(x-box[d+axis]) + positivePart(box[axis]-high[axis]))
		}
		isFar = append(isFar, oneIf(gap >= own)&oneIf(gap >= reach[other]))
	}
	return isFar
}

// addRows appends a row to Near and one to Far. It writes each cell to both, and keeps it in one, to avoid a branch.
func (g *Geometry) addRows(others []int, isFar []uint8) {
	near, far := g.Near.Columns, g.Far.Columns
	n, f := len(near), len(far)
	near, far = near[:cap(near)], far[:cap(far)]
	for i, other := range others {
		near[n], far[f] = other, other
		n, f = n+1-int(isFar[i]), f+int(isFar[i])
	}
	g.Near = Table{append(g.Near.Starts, n), near[:n]}
	g.Far = Table{append(g.Far.Starts, f), far[:f]}
}

// positivePart is max(x, 0), without the built-in function's cost of handling NaN.
func positivePart(x float64) float64 {
	b := int64(math.Float64bits(x))
	return math.Float64frombits(uint64(b &^ (b >> 63)))
}

// square is x*x, rounded. If one machine fused the product with a later sum, its rank could build a different tree.
func square(x float64) float64 { return float64(x * x) }

func (g *Geometry) squaredDiagonal(cell int) (sum float64) {
	low, high := g.Box(cell)
	for axis := range low {
		sum += square(high[axis] - low[axis])
	}
	return sum
}
