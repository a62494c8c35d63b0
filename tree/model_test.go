package tree_test

import (
	"slices"

	"github.com/skein-hpc/skein/tree"
)

// model is the documented behaviour, serial and by brute force.
type model struct {
	tree.Cells
	size                    int
	parent, position, level []int
	leader, end             []int
	levels                  [][]int
	sized                   bool // operations are planned on views from Level.Sized
}

func newModel(cells tree.Cells, ranks int) *model {
	m := &model{Cells: cells, size: ranks, parent: []int{0}, position: []int{0}, level: []int{0}, leader: []int{0}, end: []int{ranks}}
	for cell, c := range cells.Children {
		a, size := m.leader[cell], m.end[cell]-m.leader[cell]
		for j := range c {
			lo, hi := j*size/c, (j+1)*size/c
			m.parent, m.position, m.level = append(m.parent, cell), append(m.position, j), append(m.level, m.level[cell]+1)
			m.leader, m.end = append(m.leader, a+lo), append(m.end, a+max(hi, lo+1))
		}
		if m.level[cell] == len(m.levels) {
			m.levels = append(m.levels, nil)
		}
		m.levels[m.level[cell]] = append(m.levels[m.level[cell]], cell)
	}
	return m
}

// withRanksOf makes the model use the ranks that a tree has given its cells.
func (m *model) withRanksOf(t *tree.Tree) *model {
	for cell := range m.Children {
		m.leader[cell], m.end[cell] = t.Ranks(cell)
	}
	return m
}

func (m *model) cellsWhere(level int, keep func(cell int) bool) []int {
	if level < 0 || level == len(m.levels) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.levels[level]), func(cell int) bool { return !keep(cell) })
}

func (m *model) leadersOf(cells []int) (leaders []int) {
	for _, cell := range cells {
		leaders = append(leaders, m.leader[cell])
	}
	slices.Sort(leaders)
	return slices.Compact(leaders)
}

// sizeOf is a cell's length, in units of seg.
func (m *model) sizeOf(cell int) int {
	if m.sized {
		return cell * 7 % 4
	}
	return 1
}

// view is one level on one rank.
type view struct {
	own, listed, local      []int
	neighbors, merge, share []int
	leads                   bool
}

func (m *model) view(level, rank int) view {
	var v view
	v.own = m.cellsWhere(level, func(cell int) bool { return m.leader[cell] <= rank && rank < m.end[cell] })
	for _, cell := range v.own {
		v.listed = slices.Concat(v.listed, m.Near.Row(cell), m.Far.Row(cell))
		v.leads = m.leader[cell] == rank
		if m.end[cell]-m.leader[cell] == 1 {
			continue
		}
		v.share = nil
		for r := m.leader[cell]; r < m.end[cell]; r++ {
			v.share = append(v.share, r)
		}
		group := m.leadersOf(m.cellsWhere(level+1, func(child int) bool { return slices.Contains(v.own, m.parent[child]) }))
		if slices.Contains(group, rank) {
			v.merge = group
		}
	}
	v.neighbors = m.leadersOf(slices.Concat(v.own, v.listed))
	for _, leader := range v.neighbors {
		v.local = append(v.local, m.cellsWhere(level, func(cell int) bool { return m.leader[cell] == leader })...)
	}
	return v
}

// exchanges reports whether a rank exchanges its copy of a cell with the owner.
func (v view) exchanges(cell int, scope tree.Scope) bool {
	if scope == tree.ListedCells && !slices.Contains(v.listed, cell) {
		return false
	}
	return v.leads && slices.Contains(v.local, cell) && !slices.Contains(v.own, cell)
}

// sources lists the ranks whose values for a cell add up, in this order, to what
// a rank holds after an operation. views is the level on every rank.
func (m *model) sources(operation string, scope tree.Scope, views []view, rank, cell int) []int {
	v := views[rank]
	switch {
	case operation == "broadcast" && v.exchanges(cell, scope):
		return []int{m.leader[cell]}
	case operation == "merge" && v.merge != nil:
		return v.merge
	case operation == "share" && v.share != nil:
		return v.share[:1]
	}
	sources := []int{rank}
	if operation == "reduce" && m.leader[cell] == rank {
		for other, theirs := range views {
			if theirs.exchanges(cell, scope) {
				sources = append(sources, other)
			}
		}
	}
	return sources
}
