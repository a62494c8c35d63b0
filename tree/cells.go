package tree

import (
	"fmt"
	"math"
)

// Table is a list of rows in compressed form: row i is
// Columns[Starts[i]:Starts[i+1]]. The zero Table has only empty rows.
type Table struct {
	Starts, Columns []int
}

// Row is row i, which shares the table's memory.
func (t Table) Row(i int) []int {
	if len(t.Starts) == 0 {
		return nil
	}
	return t.Columns[t.Starts[i]:t.Starts[i+1]:t.Starts[i+1]]
}

// checkRows checks that the table has the given number of rows, and that their starts fit Columns.
func (t Table) checkRows(name string, rows int) error {
	switch {
	case len(t.Starts) == 0 && len(t.Columns) == 0:
		return nil
	case len(t.Starts) != rows+1:
		return fmt.Errorf("%s has %d row starts, and %d cells need %d", name, len(t.Starts), rows, rows+1)
	case t.Starts[0] != 0 || t.Starts[rows] != len(t.Columns):
		return fmt.Errorf("%s has row starts from %d to %d, and its columns need 0 to %d", name, t.Starts[0], t.Starts[rows], len(t.Columns))
	}
	for i := range rows {
		if t.Starts[i] > t.Starts[i+1] {
			return fmt.Errorf("%s has a row for cell %d that starts at %d and ends at %d", name, i, t.Starts[i], t.Starts[i+1])
		}
	}
	return nil
}

// Cells describes a tree. Cells are numbered level by level from the root, 0,
// and within a level in the order of their parents.
type Cells struct {
	// Children is each cell's number of children, which fixes the tree's shape.
	Children []int
	// Near and Far have one row per cell, naming the cells of the same level
	// that it interacts with. They need not be symmetric or sorted.
	Near, Far Table
	// Weights is empty, or holds the work of each cell without its descendants, such as a leaf's number of points.
	// With weights, [New] evens out the total that each rank leads. Without them, siblings get equal numbers of ranks.
	Weights []float64
}

// maxCells lets a cell's number, like a rank, fit an int32.
const maxCells = math.MaxInt32
