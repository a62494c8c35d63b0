package tree

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// assignRanks gives every cell its ranks: those that the caller chose, or else by the weights, or else evenly.
func (s *shape) assignRanks(ranks int, weights []float64, chosen func(cell int) (leader, end int)) error {
	s.setRanks(interval{0, 1}, interval{0, ranks})
	switch {
	case chosen != nil:
		return s.adopt(chosen)
	case len(weights) > 0:
		return s.balance(weights)
	}
	for cell := range s.cells {
		children, ranks, low := s.children(cell), s.ranks(cell), 0
		for j := range children.len() {
			high := (j + 1) * ranks.len() / children.len()
			s.setRanks(interval{children.first + j, children.first + j + 1}, interval{ranks.first + low, ranks.first + max(high, low+1)})
			low = high
		}
	}
	return nil
}

func (s *shape) setRanks(cells, ranks interval) {
	for cell := cells.first; cell < cells.end; cell++ {
		s.cells[cell].firstRank, s.cells[cell].endRank = int32(ranks.first), int32(ranks.end)
	}
}

// adopt takes the ranks of WithRanks, and checks them against the rules that its comment gives.
func (s *shape) adopt(chosen func(cell int) (leader, end int)) error {
	if leader, end := chosen(0); (interval{leader, end}) != s.ranks(0) {
		return fmt.Errorf("WithRanks gives the root the ranks [%d, %d), and it must have all, [0, %d)", leader, end, s.ranks(0).end)
	}
	for _, level := range s.levels {
		var before, beforeOuter interval // the ranks of the previous child, and of its parent
		for parent := level.first; parent < level.end; parent++ {
			outer, children := s.ranks(parent), s.children(parent)
			for cell := children.first; cell < children.end; cell++ {
				var r interval
				r.first, r.end = chosen(cell)
				var fault string
				switch {
				case r.first >= r.end || r.first < outer.first || r.end > outer.end:
					fault = fmt.Sprintf("they must be one or more of its parent's, [%d, %d)", outer.first, outer.end)
				case r != before && r.first < before.end:
					fault = fmt.Sprintf("they must equal or follow those of cell %d, [%d, %d)", cell-1, before.first, before.end)
				case outer != beforeOuter && r.first != outer.first:
					fault = fmt.Sprintf("as the first child of a block it must have that block's leader, %d", outer.first)
				default:
					s.setRanks(interval{cell, cell + 1}, r)
					before, beforeOuter = r, outer
					continue
				}
				return fmt.Errorf("WithRanks gives cell %d the ranks [%d, %d), and %s", cell, r.first, r.end, fault)
			}
		}
	}
	return nil
}

// tolerance is how far above the mean a rank's load may rise so that fewer cells are replicated.
const tolerance = 0.03

// balancer divides ranks among weighted cells. It never adds a product without rounding it first, since a machine
// that fused the two could choose other ranks than the rest.
type balancer struct {
	*shape
	own, subtree []float64 // each cell's weight, without and with its descendants
	limit        float64   // the load that no rank should exceed
}

func (s *shape) balance(weights []float64) error {
	if len(weights) != len(s.cells) {
		return fmt.Errorf("there are %d weights, and the tree has %d cells", len(weights), len(s.cells))
	}
	b := balancer{shape: s, own: weights, subtree: make([]float64, len(weights))}
	for cell, w := range slices.Backward(weights) {
		if !(w >= 0 && w <= math.MaxFloat64) {
			return fmt.Errorf("cell %d has the weight %v, which must be finite and not negative", cell, w)
		}
		b.subtree[cell] = w + sumOver(b.subtree, s.children(cell))
	}
	if math.IsInf(b.subtree[0], 0) {
		return fmt.Errorf("the weights add up to more than %v", math.MaxFloat64)
	}
	b.limit = b.subtree[0] / float64(s.ranks(0).len()) * (1 + tolerance)
	b.divide(interval{0, 1}, s.ranks(0), 0)
	if busiest, heaviest := b.busiest(), slices.Max(weights); busiest > b.limit+heaviest {
		b.sweep(max(b.limit, heaviest), busiest)
	}
	return nil
}

// busiest is the most weight that any rank leads.
func (b *balancer) busiest() float64 {
	led := make([]float64, b.ranks(0).len())
	for cell, w := range b.own {
		led[b.leader(cell)] += w
	}
	return slices.Max(led)
}

func sumOver(weights []float64, cells interval) (sum float64) {
	for _, w := range weights[cells.first:cells.end] {
		sum += w
	}
	return sum
}

// divide shares ranks among consecutive cells of a level, and then among their descendants. led is the weight of the
// cells that the first rank leads on the levels above.
//
// Where no cut between the cells is even enough, they all keep all the ranks, and the next level offers finer cuts.
// The first rank then leads them all, so the best cut is taken anyway if it costs no more than that.
func (b *balancer) divide(cells, ranks interval, led float64) {
	for cells.len() > 0 {
		ledIfWhole, below := led+sumOver(b.own, cells), b.childrenOf(cells)
		if cells.len() > 1 && ranks.len() > 1 {
			if c := b.bestCut(cells, ranks.len(), led); c.even || c.load <= ledIfWhole || below.len() == 0 {
				b.divide(interval{cells.first, c.cell}, interval{ranks.first, ranks.first + c.ranks}, led)
				cells.first, ranks.first, led = c.cell, ranks.first+c.ranks, 0
				continue
			}
		}
		b.setRanks(cells, ranks)
		cells, led = below, ledIfWhole
	}
}

// cut gives the cells before one cell a number of ranks, and the other cells the rest.
type cut struct {
	cell, ranks int
	load        float64 // for each rank of the heavier side
	even        bool    // both sides are within their share of the tolerance
	skew        int     // how far ranks is from half
}

// bestCut returns the even cut that is nearest to halving the ranks or, if none is even, the cut of the least load.
func (b *balancer) bestCut(cells interval, ranks int, led float64) (best cut) {
	total := led + sumOver(b.subtree, cells)
	mean := total / float64(ranks)
	slack := max(b.limit-mean, mean*(tolerance/4))
	// A side of n ranks will be halved about log2(n) more times, and leaves slack for those cuts.
	allows := func(load float64, n int) bool { return load <= mean+slack/float64(bits.Len(uint(n))) }
	left := led
	for cell := cells.first + 1; cell < cells.end; cell++ {
		left += b.subtree[cell-1]
		ideal := ranks * (cell - cells.first) / cells.len()
		if mean > 0 {
			ideal = int(left / mean)
		}
		for n := ideal; n <= ideal+1; n++ {
			n := min(max(n, 1), ranks-1)
			first, second := left/float64(n), (total-left)/float64(ranks-n)
			c := cut{cell, n, max(first, second), allows(first, n) && allows(second, ranks-n), max(2*n-ranks, ranks-2*n)}
			if best.ranks == 0 || c.beats(best) {
				best = c
			}
		}
	}
	return best
}

func (c cut) beats(other cut) bool {
	switch {
	case c.even != other.even:
		return c.even
	case c.even && c.skew != other.skew, c.load == other.load:
		return c.skew < other.skew
	}
	return c.load < other.load
}
