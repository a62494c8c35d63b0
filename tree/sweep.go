package tree

import (
	"cmp"
	"slices"
)

// sweeper divides the ranks of a tree that bisection leaves uneven, as it does one with a long chain of heavy cells.
// The leaves beside such a chain fall to its leader, so the chain needs more ranks than its weight suggests.
//
// It lists the cells depth first. A rank starts at a cell that is not a first child, and leads the cells from there on
// that are no higher in the tree, until a later rank takes over. It passes the higher ones on to earlier ranks.
type sweeper struct {
	places  []place
	limit   float64   // the most weight that a rank may lead
	pending []float64 // scratch space, with an entry for each level
}

// place is a cell in depth-first order.
type place struct {
	weight, before float64 // of the cell, and of all earlier places
	cell, level    int32
	firstChild     bool
}

// choice is where a rank starts, given where the later ranks do.
type choice struct {
	start   int
	passed  float64   // the weight from start on that falls to earlier ranks
	byLevel []float64 // the same for each level
	later   *choice
}

// keptChoices is how many starts of each rank a sweep pursues.
const keptChoices = 32

// sweep looks for ranks whose busiest leads less than most, and stops once that is down to enough. If it finds none,
// it leaves the ranks as they are.
func (b *balancer) sweep(enough, most float64) {
	s := sweeper{places: b.depthFirst(), limit: enough, pending: make([]float64, len(b.levels))}
	var best *choice
	for low := enough; most > low*(1+tolerance/8); s.limit = min((low+most)/2, low*(1+4*tolerance)) {
		if first := s.chooseStarts(b.ranks(0).len()); first != nil {
			best, most = first, s.limit
		} else {
			low = s.limit
		}
	}
	if best != nil {
		b.startRanksAt(s.places, best)
	}
}

func (b *balancer) depthFirst() []place {
	places, before := make([]place, 0, len(b.cells)), 0.0
	for stack := []place{{firstChild: true}}; len(stack) > 0; {
		p := stack[len(stack)-1]
		p.weight, p.before = b.own[p.cell], before
		places, stack, before = append(places, p), stack[:len(stack)-1], before+p.weight
		children := b.children(int(p.cell))
		for child := children.end - 1; child >= children.first; child-- {
			stack = append(stack, place{cell: int32(child), level: p.level + 1, firstChild: child == children.first})
		}
	}
	return places
}

// chooseStarts is a beam search for the ranks' starts, from the last rank to the first. It returns the first's choice,
// or nil if it finds none within the limit. It may leave ranks unused.
func (s *sweeper) chooseStarts(ranks int) *choice {
	choices := []choice{{start: len(s.places), byLevel: make([]float64, len(s.pending))}}
	for earlier := ranks - 1; earlier >= 0 && len(choices) > 0; earlier-- {
		var next []choice
		for i := range choices {
			next = append(next, s.choicesBefore(&choices[i], earlier)...)
		}
		if choices = mostPromising(next); len(choices) > 0 && choices[0].start == 0 {
			return &choices[0]
		}
		for i := range choices {
			c := &choices[i]
			c.byLevel = slices.Clone(c.later.byLevel)
			for _, p := range s.places[c.start:c.later.start] {
				c.byLevel[p.level] += p.weight
			}
			clear(c.byLevel[s.places[c.start].level:])
		}
	}
	return nil
}

// choicesBefore lists the starts of the rank before later that leave the earlier ranks no more than they can lead. It
// omits one if another starts sooner and passes no more on.
func (s *sweeper) choicesBefore(later *choice, earlier int) (choices []choice) {
	copy(s.pending, later.byLevel)
	total, higher, level := later.passed, 0.0, int32(0) // higher is what is pending above level.
	for i := later.start - 1; i >= 0 && total <= 2*s.limit; i-- {
		p := &s.places[i]
		for ; level < p.level; level++ {
			higher += s.pending[level]
		}
		for ; level > p.level; level-- {
			higher -= s.pending[level-1]
		}
		s.pending[level] += p.weight
		total += p.weight
		if i == 0 && total <= s.limit {
			return []choice{{later: later}}
		}
		if !p.firstChild && total-higher <= s.limit && p.before+higher <= s.limit*float64(earlier) {
			for len(choices) > 0 && choices[len(choices)-1].passed >= higher {
				choices = choices[:len(choices)-1]
			}
			choices = append(choices, choice{start: i, passed: higher, later: later})
		}
	}
	return choices
}

// mostPromising sorts choices by their starts, and drops those that pass on no less than one before them. It returns up
// to keptChoices of the rest, evenly spread.
func mostPromising(choices []choice) []choice {
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.passed, b.passed)) })
	front := choices[:0]
	for _, c := range choices {
		if len(front) == 0 || c.passed < front[len(front)-1].passed {
			front = append(front, c)
		}
	}
	kept := make([]choice, min(len(front), keptChoices))
	for i := range kept {
		kept[i] = front[i*(len(front)-1)/max(len(kept)-1, 1)]
	}
	return kept
}

// startRanksAt gives each cell the ranks from the last that starts at or before it, up to the next. Only ranks that
// start on its level or above count.
func (b *balancer) startRanksAt(places []place, first *choice) {
	b.setRanks(interval{1, len(b.cells)}, interval{})
	used := 0
	for c := first; c.later != nil; c, used = c.later, used+1 {
		b.cells[places[c.start].cell].firstRank = int32(used)
	}
	b.shareOut(interval{0, 1}, interval{0, used})
}

// shareOut divides a block's ranks among its descendants. Those at which a rank starts already have it as their leader.
func (b *balancer) shareOut(block, ranks interval) {
	for block = b.childrenOf(block); block.len() > 0; block = b.childrenOf(block) {
		for cell := block.end - 1; cell > block.first; cell-- {
			if leader := b.leader(cell); leader > 0 {
				b.setRanks(interval{cell, block.end}, interval{leader, ranks.end})
				b.shareOut(interval{cell, block.end}, interval{leader, ranks.end})
				block.end, ranks.end = cell, leader
			}
		}
		b.setRanks(block, ranks)
	}
}
