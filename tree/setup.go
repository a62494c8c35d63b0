package tree

import (
	"errors"
	"fmt"
	"slices"
)

// newTree does the part of New that needs no communication. It reads each cell, and each entry of the lists, once.
func newTree(cells Cells, chosen func(cell int) (leader, end int), rank, ranks int) (*Tree, fingerprint, error) {
	s, err := newShape(cells.Children)
	if err == nil {
		err = s.assignRanks(ranks, cells.Weights, chosen)
	}
	if err != nil {
		return nil, fingerprint{}, err
	}
	near, far := newHashedList("Near", cells.Near), newHashedList("Far", cells.Far)
	if err := errors.Join(near.checkRows(near.name, len(s.cells)), far.checkRows(far.name, len(s.cells))); err != nil {
		return nil, fingerprint{}, err
	}
	t := &Tree{shape: s, rank: rank, levels: make([]Level, len(s.levels))}
	for i, all := range s.levels {
		l := &t.levels[i]
		l.tree, l.index, l.all, l.own = t, i, all, s.block(all, rank)
		if err := l.scanLists(near, far); err != nil {
			return nil, fingerprint{}, err
		}
	}
	return t, newFingerprint(cells.Children, s, near, far), nil
}

// scanLists checks a level's rows of Near and Far. It finds the cells that the own block lists, and the ranks that
// list cells of the own block. The lists may be asymmetric, so it must read every row to find those ranks.
func (l *Level) scanLists(near, far hashedList) error {
	var listed, readers cellSet
	listed.within(l.all)
	readers.within(l.own)
	for first := l.all.first; first < l.all.end; {
		leader := l.tree.leader(first)
		rows := l.tree.block(l.all, leader)
		found := &readers
		if rows == l.own {
			found = &listed
		}
		if err := found.scan(near, rows, l); err != nil {
			return err
		}
		if err := found.scan(far, rows, l); err != nil {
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

// cellSet collects the distinct cells that lie in the interval wanted.
type cellSet struct {
	wanted interval
	seen   []bool
	cells  []int
}

func (m *cellSet) within(wanted interval) { m.wanted, m.seen = wanted, make([]bool, wanted.len()) }

// pieceLength is how many entries are scanned and then hashed at a time, so that they stay in the cache.
const pieceLength = 512

func (m *cellSet) scan(list hashedList, rows interval, l *Level) error {
	if len(list.Columns) == 0 {
		return nil
	}
	for first, end := list.Starts[rows.first], list.Starts[rows.end]; first < end; first += pieceLength {
		piece := list.Columns[first:min(first+pieceLength, end)]
		if stray := m.mark(piece, l.all); stray >= 0 {
			row, _ := slices.BinarySearch(list.Starts, first+stray+1)
			return l.strayEntry(list.name, row-1, piece[stray])
		}
		list.add(piece)
	}
	return nil
}

// mark adds the wanted ones of cells to the set. It returns the position of the first cell outside the level, or
// -1.
func (m *cellSet) mark(cells []int, level interval) int {
	wanted := m.wanted
	for i, cell := range cells {
		if !level.contains(cell) {
			return i
		}
		if wanted.contains(cell) && !m.seen[cell-wanted.first] {
			m.seen[cell-wanted.first] = true
			m.cells = append(m.cells, cell)
		}
	}
	return -1
}

func (l *Level) strayEntry(name string, row, cell int) error {
	return fmt.Errorf("%s names cell %d for cell %d, whose level %d has cells %d to %d", name, cell, row, l.index, l.all.first, l.all.end-1)
}

// take gives the cells in ascending order, valid until the next scan, and forgets them.
func (m *cellSet) take() []int {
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
