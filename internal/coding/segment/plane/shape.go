package plane

import (
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// Scatter is the j-th of a fixed sequence of indices that spreads evenly over
// 0 to n-1 and falls in step with no period of the data.
func Scatter(j, n int) int {
	const goldenRatio = 0x9e3779b9
	return int(uint64(uint32(j+1)*goldenRatio) * uint64(n) >> 32)
}

// noiseLength is the mean bit length of residuals from which packing saves
// nothing. That of random words is 30.
const noiseLength = 29

// findStride returns the distance between values of the same component, such as
// 2 for complex numbers, and the mean bit length of the best simple residual.
func findStride(p *Plane) (stride, meanLength int) {
	var room [32]int32
	places, curved := room[:min(max(p.n/256, 12), len(room))], 0
	for j := range places {
		i := margin + Scatter(j, p.n)
		places[j] = int32(i)
		curved += kernel.Length(p.data[i] - 2*p.data[i-1] + p.data[i-2])
	}
	costs := kernel.StrideCosts(p.data, places)
	stride = 1
	for s := 2; s <= kernel.MaxStride; s++ {
		if costs[s]+uint32(len(places)*3/4) < costs[stride] {
			stride = s
		}
	}
	return stride, min(int(min(costs[0], costs[stride])), curved) / len(places)
}

// rowCache remembers the row length that was last found, so that most planes of
// a long frame need no search.
type rowCache struct {
	values   int // the values in the whole array
	row      int
	searched int // the length of the plane in which row was found
	coded    int // the values coded so far
	due      int // search again when coded reaches this; the intervals grow
}

// effort is how hard a level searches for a row.
type effort struct {
	valuesPerLag int // the search tries one lag for each valuesPerLag values of the array
	probes       int // values compared at every lag
	finalists    int // the best lags, which are compared again at up to four times as many values
	keepFor      int // the most values coded between searches
}

var (
	fastEffort  = effort{valuesPerLag: 32, probes: 16, finalists: 3, keepFor: 1 << 19}
	denseEffort = effort{valuesPerLag: 12, probes: maxProbes, finalists: maxFinalists}
)

const (
	maxProbes    = 48
	maxFinalists = 8
	maxRowSearch = 1 << 13
)

// findRow returns the lag at which the differences at the stride repeat best.
func (c *Coder) findRow(p *Plane, stride, meanLength int) int {
	e, m := &fastEffort, &p.row
	if c.Entropy {
		e = &denseEffort
	}
	lags := min(max(min(m.values/e.valuesPerLag, p.n/8), 256), p.n/4, maxRowSearch) &^ (kernel.LagStep - 1)
	if lags > 0 && m.values != NoRows && (m.coded >= m.due || p.n > 2*m.searched) {
		costs := c.lagCosts(p, stride, lags, e.probes, 1<<min(meanLength+2, 26))
		finalists := cheapest(costs, e.finalists)
		best, least := kernel.MinRow, math.MaxInt
		for _, row := range append(finalists[:e.finalists], m.row) {
			if row < kernel.MinRow || row >= kernel.MinRow+lags {
				continue
			}
			if cost := rowCost(p, stride, row, kernel.MinRow+lags, min(4*e.probes, 16+p.n/128)); cost < least {
				best, least = row, cost
			}
		}
		m.row, m.searched, m.due = best, p.n, m.coded+min(max(3*m.coded, 1<<16), e.keepFor)
	}
	m.coded += p.n
	return max(m.row, kernel.MinRow)
}

// lagCosts returns a cost for each of the lags from MinRow on, the longest lag
// first, from count probes.
func (c *Coder) lagCosts(p *Plane, stride, lags, count int, ceiling uint32) []uint32 {
	var probes [maxProbes]kernel.Probe
	longest := kernel.MinRow + lags - 1
	for j := range count {
		i := margin + longest + Scatter(j, p.n-longest)
		probes[j] = kernel.Probe{Start: int32(i - longest), Want: p.data[i] - p.data[i-stride]}
	}
	kernel.LagCosts(wire.Resize(&c.costs, lags), p.data, stride, probes[:count], ceiling)
	return c.costs
}

// cheapest picks count lags from the result of lagCosts, the best first.
func cheapest(costs []uint32, count int) (lags [maxFinalists + 1]int) {
	var kept [maxFinalists]uint32
	wire.Fill(kept[:], math.MaxUint32)
	worst := kept[0]
	for j, cost := range slices.Backward(costs) {
		if cost < worst {
			at := count - 1
			for ; at > 0 && cost < kept[at-1]; at-- {
				kept[at], lags[at] = kept[at-1], lags[at-1]
			}
			kept[at], lags[at] = cost, kernel.MinRow+len(costs)-1-j
			worst = kept[count-1]
		}
	}
	return lags
}

// rowCost sums the bit lengths of the Plane predictor's residuals for a row
// length, at probes places from start on.
func rowCost(p *Plane, stride, row, start, probes int) (cost int) {
	for j := range probes {
		i := margin + start + Scatter(maxProbes+j, p.n-start)
		cost += kernel.Length(p.data[i] - p.data[i-stride] - p.data[i-row] + p.data[i-row-stride])
	}
	return cost
}

// findSlab returns the whole number of rows at which the Plane predictor's
// residuals repeat best, as they do from one layer or time step to the next. It
// returns 0 if the plane is too short.
func findSlab(p *Plane, s kernel.Shape) (slab int) {
	const maxCandidates, probes = 512, 128
	longest := min(p.n/2, maxLag-s.Row-s.Stride, maxCandidates*s.Row, p.n/256*s.Row)
	residual := func(i int) int32 {
		return p.data[i] - p.data[i-s.Stride] - p.data[i-s.Row] + p.data[i-s.Row-s.Stride]
	}
	var costs [maxCandidates + 1]int32
	rows := longest / s.Row
	for j := range min(probes, p.n/(8*rows+1)) {
		i := margin + longest + Scatter(j, p.n-longest)
		want := residual(i)
		for k := 3; k <= rows; k++ {
			costs[k] += int32(kernel.Length(want - residual(i-k*s.Row)))
		}
	}
	for k, least := 3, int32(math.MaxInt32); k <= rows; k++ {
		if costs[k] < least {
			slab, least = k*s.Row, costs[k]
		}
	}
	return slab
}
