package tree

// Relations turns a list with one row per cell of the tree, such as Near or
// Far, into one table per level. A table has a row for each own cell, and holds
// local indices in the list's order, with -1 for a cell outside the local array.
// It does not communicate, and reads only the own cells' entries.
func (t *Tree) Relations(list Table) ([]Table, error) {
	if err := list.checkRows("the list", len(t.cells)); err != nil {
		return nil, failed("Relations", err)
	}
	tables := make([]Table, len(t.levels))
	for i := range tables {
		var err error
		if tables[i], err = t.levels[i].relations(list); err != nil {
			return nil, failed("Relations", err)
		}
	}
	return tables, nil
}

func (l *Level) relations(list Table) (Table, error) {
	table := Table{Starts: make([]int, l.Own()+1)}
	if len(list.Columns) == 0 {
		return table, nil
	}
	table.Columns = make([]int, 0, list.Starts[l.own.end]-list.Starts[l.own.first])
	for row := l.own.first; row < l.own.end; row++ {
		for _, cell := range list.Row(row) {
			if !l.all.contains(cell) {
				return Table{}, l.strayEntry("the list", row, cell)
			}
			table.Columns = append(table.Columns, l.Local(cell))
		}
		table.Starts[row-l.own.first+1] = len(table.Columns)
	}
	return table, nil
}
