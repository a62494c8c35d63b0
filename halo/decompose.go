package halo

import "fmt"

// chooseRanks fills the zeros of s.ranks, so that they multiply to total.
// Of the grids that fit it takes the one that sends least, and on a tie the one
// that leaves the first axes whole, where rows are contiguous.
func (s *shape) chooseRanks(total int, idle bool) error {
	var best Point
	var bestShort, bestSent float64
	s.rankGrids(s.ranks, 0, total, func(ranks Point) {
		short, sent := s.shortfall(ranks), s.cellsSent(ranks)
		if best == (Point{}) || short < bestShort || short == bestShort && sent < bestSent {
			best, bestShort, bestSent = ranks, short, sent
		}
	})
	if best == (Point{}) {
		return fmt.Errorf("a rank grid of %v cannot hold %d ranks: its entries must multiply to that", s.ranks[:s.dims], total)
	}
	s.ranks = best
	if least := s.leastSize(best); least != s.size && !idle {
		return fmt.Errorf("size %v is too small for %d ranks at depth %v, because each rank must own at least one cell, "+
			"and as many as the depth, on each axis: on the rank grid %v, a size of %v or more would work",
			s.size[:s.dims], total, s.depth[:s.dims], best[:s.dims], least[:s.dims])
	}
	return nil
}

// rankGrids visits the ways to share left ranks among the axes from k on.
func (s *shape) rankGrids(ranks Point, k, left int, visit func(Point)) {
	if k == s.dims {
		if left == 1 {
			visit(ranks)
		}
		return
	}
	for n := 1; n <= left; n++ {
		if left%n == 0 && (s.ranks[k] == 0 || s.ranks[k] == n) {
			ranks[k] = n
			s.rankGrids(ranks, k+1, left/n, visit)
		}
	}
}

// leastSize is s.size, raised where it is too small for ranks.
func (s *shape) leastSize(ranks Point) Point {
	least := s.size
	for k := range s.dims {
		if s.cuts[k] == nil && (ranks[k] > 1 || s.periodic[k]) {
			least[k] = max(least[k], ranks[k]*max(s.depth[k], 1))
		}
	}
	return least
}

// shortfall is the factor by which the grid would have to grow to fit ranks.
func (s *shape) shortfall(ranks Point) float64 {
	factor := 1.0
	for k, n := range s.leastSize(ranks) {
		factor *= float64(n) / float64(s.size[k])
	}
	return factor
}

// cellsSent is proportional to the number of cells on faces between different ranks.
func (s *shape) cellsSent(ranks Point) float64 {
	sent := 0.0
	for k := range s.dims {
		cuts := ranks[k] - 1
		if s.periodic[k] && cuts > 0 {
			cuts++
		}
		// The conversion forbids a fused multiply-add: all ranks must choose alike.
		sent += float64(float64(cuts) * float64(s.depth[k]*(s.size.product()/s.size[k])))
	}
	return sent
}
