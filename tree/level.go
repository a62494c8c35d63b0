package tree

import (
	"fmt"
	"math"
	"slices"
	"sort"
)

// Level is one rank's view of one level. Global indices are the numbers of
// [Cells]; local ones count the cells of the local array. Its queries do not
// communicate, and take at most logarithmic time unless they return a list.
type Level struct {
	tree          *Tree
	index         int
	all, own      interval // the level's cells and this rank's block, by global index
	blocks        []block  // the local array
	offset, total int
	readers       []reader
	mostReaders   int // the most readers that any rank's block has
	sizes         *Operation[int64]
	starts        []int // from Sized: the sum of the sizes before each local cell, and then that of all
}

// block is one neighbour's cells.
type block struct {
	leader int
	cells  interval   // global
	offset int        // local
	listed []interval // the cells of it that the own block lists, by global index
}

// reader is another leader that keeps a copy of the own block.
type reader struct {
	rank   int
	listed []interval // the cells of the own block that it lists, by global index
}

// Own is the number of cells in this rank's block.
func (l *Level) Own() int { return l.own.len() }

// Offset is the local index of the first cell of this rank's block.
func (l *Level) Offset() int { return l.offset }

// Total is the number of cells in the local array.
func (l *Level) Total() int { return l.total }

// Sized returns a view of the level in which cells differ in length. An operation planned on the view takes arrays
// with seg*sizes[i] values for local cell i, from seg*starts[i] up to seg*starts[i+1]. The ranks must agree on the size
// of each cell that they exchange, as they do after [Level.ExchangeSizes]. Sized does not communicate.
func (l *Level) Sized(sizes []int64) (view *Level, starts []int, err error) {
	if len(sizes) != l.total {
		return nil, nil, failed("Sized", fmt.Errorf("there are %d sizes, and level %d has %d local cells", len(sizes), l.index, l.total))
	}
	starts = make([]int, l.total+1)
	for i, size := range sizes {
		if most := math.MaxInt - starts[i]; size < 0 || size > int64(most) {
			return nil, nil, failed("Sized", fmt.Errorf("local cell %d has the size %d, which is outside 0 to %d", i, size, most))
		}
		starts[i+1] = starts[i] + int(size)
	}
	sized := *l
	sized.starts = slices.Clone(starts)
	return &sized, starts, nil
}

// start is where a local cell starts in an array, in units of seg values. start(l.total) is the array's length.
func (l *Level) start(local int) int {
	if l.starts == nil {
		return local
	}
	return l.starts[local]
}

// Local is the local index of a cell, or -1 if it is not in the local array.
func (l *Level) Local(global int) int {
	local, present := l.position(global)
	if !present {
		return -1
	}
	return local
}

// position returns the number of local cells before a cell, and whether the cell is local.
func (l *Level) position(global int) (int, bool) {
	if l.own.contains(global) {
		return l.offset + global - l.own.first, true
	}
	i := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].cells.end > global })
	if i == len(l.blocks) {
		return l.total, false
	}
	b := &l.blocks[i]
	if global < b.cells.first {
		return b.offset, false
	}
	return b.offset + global - b.cells.first, true
}

// Global is the global index of a local cell, or -1 if there is no such cell.
func (l *Level) Global(local int) int {
	if local < 0 || local >= l.total {
		return -1
	}
	b := &l.blocks[sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].offset > local })-1]
	return b.cells.first + local - b.offset
}

// Children finds those children of a local cell that are in the next level's
// local array, where they are consecutive. If none is, both results are 0.
func (l *Level) Children(local int) (first, count int) {
	cell := l.Global(local)
	if cell < 0 || l.index+1 == len(l.tree.levels) {
		return 0, 0
	}
	below, children := &l.tree.levels[l.index+1], l.tree.children(cell)
	first, _ = below.position(children.first)
	end, _ := below.position(children.end)
	if first == end {
		return 0, 0
	}
	return first, end - first
}

// Parent finds a local cell's parent in the previous level's local array, and
// the cell's position among all its siblings. If it is not there, both are -1.
func (l *Level) Parent(local int) (parent, position int) {
	cell := l.Global(local)
	if cell <= 0 {
		return -1, -1
	}
	global := l.tree.parent(cell)
	if parent = l.tree.levels[l.index-1].Local(global); parent < 0 {
		return -1, -1
	}
	return parent, cell - l.tree.children(global).first
}

// Leads reports whether this rank has a block and is its leader. Work whose
// results are summed over ranks belongs to the leaders.
func (l *Level) Leads() bool { return l.sharers().len() > 0 && l.sharers().first == l.tree.rank }

// Neighbors lists the leaders of the local array's blocks, the own one too, ascending.
func (l *Level) Neighbors() []int {
	var leaders []int
	for _, b := range l.blocks {
		leaders = append(leaders, b.leader)
	}
	return leaders
}

// MergeGroup lists the distinct leaders of the children of this rank's block,
// ascending. It is nil unless the block is replicated and this rank is among them.
func (l *Level) MergeGroup() []int {
	if l.sharers().len() < 2 {
		return nil
	}
	if group := l.tree.childLeaders(l.own); slices.Contains(group, l.tree.rank) {
		return group
	}
	return nil
}

// ShareGroup lists the ranks of this rank's block, from its leader up. It is nil
// unless the block is replicated.
func (l *Level) ShareGroup() []int {
	var group []int
	if ranks := l.sharers(); ranks.len() > 1 {
		for rank := ranks.first; rank < ranks.end; rank++ {
			group = append(group, rank)
		}
	}
	return group
}

// sharers is the ranks that hold this rank's block, which are several if it is replicated.
func (l *Level) sharers() interval {
	if l.own.len() == 0 {
		return interval{}
	}
	return l.tree.ranks(l.own.first)
}
