package tree

import (
	"errors"
	"fmt"
	"slices"
)

// newTree is all of one rank's set-up but the agreement with the others. It
// reads each cell and each entry of the lists once.
func newTree(cells Cells, rank, ranks int) (*Tree, error) {
	s, err := newShape(cells.Children, ranks)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(cells.Near.checkRows("Near", len(s.cells)), cells.Far.checkRows("Far", len(s.cells))); err != nil {
		return nil, err
	}
	t := &Tree{shape: s, rank: rank, levels: make([]Level, len(s.levels))}
	for i, all := range s.levels {
		l := &t.levels[i]
		l.tree, l.index, l.all, l.own = t, i, all, s.block(all, rank)
		if err := l.survey(cells); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// survey checks a level's rows, and finds whose cells the own block lists and
// who lists the own block's. The lists may be asymmetric, so the second takes
// every row.
func (l *Level) survey(cells Cells) error {
	var listed, readers marks
	listed.within(l.all)
	readers.within(l.own)
	for first := l.all.first; first < l.all.end; {
		leader := l.tree.leader(first)
		rows := l.tree.block(l.all, leader)
		found := &readers
		if rows == l.own {
			found = &listed
		}
		if err := found.scan(cells.Near, "Near", rows, l); err != nil {
			return err
		}
		if err := found.scan(cells.Far, "Far", rows, l); err != nil {
			return err
		}
		if rows != l.own && len(readers.cells) > 0 {
			l.readers = append(l.readers, reader{leader, runsOf(readers.take())})
		}
		first = rows.end
	}
	if l.own.len() > 0 {
		l.arrange(listed.take())
	}
	return nil
}

// marks collects the distinct cells of an interval.
type marks struct {
	wanted interval
	seen   []bool
	cells  []int
}

func (m *marks) within(wanted interval) { m.wanted, m.seen = wanted, make([]bool, wanted.len()) }

func (m *marks) scan(list Table, name string, rows interval, l *Level) error {
	if len(list.Columns) == 0 {
		return nil
	}
	all, wanted := l.all, m.wanted
	entries := list.Columns[list.Starts[rows.first]:list.Starts[rows.end]]
	for i, cell := range entries {
		if !all.contains(cell) {
			row, _ := slices.BinarySearch(list.Starts, list.Starts[rows.first]+i+1)
			return l.strayEntry(name, row-1, cell)
		}
		if wanted.contains(cell) && !m.seen[cell-wanted.first] {
			m.seen[cell-wanted.first] = true
			m.cells = append(m.cells, cell)
		}
	}
	return nil
}

func (l *Level) strayEntry(name string, row, cell int) error {
	return fmt.Errorf("%s names cell %d for cell %d, whose level %d has cells %d to %d", name, cell, row, l.index, l.all.first, l.all.end-1)
}

// take gives the cells in ascending order, valid until the next scan, and forgets them.
func (m *marks) take() []int {
	cells := m.cells
	slices.Sort(cells)
	for _, cell := range cells {
		m.seen[cell-m.wanted.first] = false
	}
	m.cells = cells[:0]
	return cells
}

// runsOf joins ascending cells into intervals.
func runsOf(cells []int) []interval {
	var runs []interval
	for _, cell := range cells {
		if last := len(runs) - 1; last >= 0 && runs[last].end == cell {
			runs[last].end++
		} else {
			runs = append(runs, interval{cell, cell + 1})
		}
	}
	return runs
}

// arrange lays out the local array, given the cells that the own block lists.
func (l *Level) arrange(listed []int) {
	if at, found := slices.BinarySearch(listed, l.own.first); !found {
		listed = slices.Insert(listed, at, l.own.first)
	}
	for len(listed) > 0 {
		leader := l.tree.leader(listed[0])
		b := block{leader: leader, cells: l.tree.block(l.all, leader), offset: l.total}
		count, _ := slices.BinarySearch(listed, b.cells.end)
		if b.cells == l.own {
			l.offset = b.offset
		} else {
			b.listed = runsOf(listed[:count])
		}
		l.blocks = append(l.blocks, b)
		l.total += b.cells.len()
		listed = listed[count:]
	}
}
