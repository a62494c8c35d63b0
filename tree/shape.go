package tree

import (
	"fmt"
	"sort"
)

// interval is the cells, ranks or values from first up to, but without, end.
type interval struct{ first, end int }

func (v interval) len() int            { return v.end - v.first }
func (v interval) contains(i int) bool { return uint(i-v.first) < uint(v.end-v.first) }

// shape is the whole tree without its lists. On one level, any two cells have the same ranks or none in common, and
// later cells have higher ranks.
type shape struct {
	levels []interval
	cells  []node
}

type node struct {
	firstChild, endChild int32
	firstRank, endRank   int32
	parent               int32
}

// newShape checks and links the cells. They have no ranks until assignRanks.
func newShape(children []int) (*shape, error) {
	count := len(children)
	if count == 0 || count > maxCells {
		return nil, fmt.Errorf("Children describes %d cells, and a tree has 1 to %d", count, maxCells)
	}
	s := &shape{levels: []interval{{0, 1}}, cells: make([]node, count)}
	next := 1
	for cell, n := range children {
		switch {
		case cell == next:
			return nil, fmt.Errorf("cell %d is nobody's child: the cells before it have %d children in all", cell, next-1)
		case n < 0 || n > count-next:
			return nil, fmt.Errorf("cell %d has %d children, and a tree of %d cells leaves it 0 to %d", cell, n, count, count-next)
		case cell == s.levels[len(s.levels)-1].end:
			s.levels = append(s.levels, interval{cell, next})
		}
		s.cells[cell].firstChild, s.cells[cell].endChild = int32(next), int32(next+n)
		for end := next + n; next < end; next++ {
			s.cells[next].parent = int32(cell)
		}
	}
	return s, nil
}

func (s *shape) ranks(cell int) interval {
	return interval{int(s.cells[cell].firstRank), int(s.cells[cell].endRank)}
}

func (s *shape) leader(cell int) int { return int(s.cells[cell].firstRank) }

func (s *shape) children(cell int) interval {
	return interval{int(s.cells[cell].firstChild), int(s.cells[cell].endChild)}
}

// childrenOf is the children of one or more consecutive cells.
func (s *shape) childrenOf(cells interval) interval {
	return interval{s.children(cells.first).first, s.children(cells.end - 1).end}
}

// parent is the parent of a cell, which must not be the root.
func (s *shape) parent(cell int) int { return int(s.cells[cell].parent) }

// block is the cells of a level whose ranks include rank.
func (s *shape) block(level interval, rank int) interval {
	first := sort.Search(level.len(), func(i int) bool { return s.ranks(level.first+i).end > rank })
	end := sort.Search(level.len(), func(i int) bool { return s.leader(level.first+i) > rank })
	return interval{level.first + first, level.first + end}
}

// childLeaders is the distinct leaders of a block's children, ascending.
func (s *shape) childLeaders(block interval) []int {
	var leaders []int
	children := s.childrenOf(block)
	for child := children.first; child < children.end; child++ {
		if leader := s.leader(child); len(leaders) == 0 || leaders[len(leaders)-1] != leader {
			leaders = append(leaders, leader)
		}
	}
	return leaders
}
