package tree

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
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

// checkRows checks all but the columns' values.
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
}

// fingerprint tells trees apart.
type fingerprint struct {
	cells               int
	children, near, far uint64
}

func (c Cells) fingerprint() fingerprint {
	return fingerprint{len(c.Children), checksum(0, c.Children), c.Near.checksum(), c.Far.checksum()}
}

func (t Table) checksum() uint64 {
	if len(t.Columns) == 0 {
		return 0
	}
	return checksum(checksum(0, t.Starts), t.Columns)
}

// checksum joins the two CRCs that processors accelerate, over pieces that stay
// in the cache for the second.
func checksum(sum uint64, values []int) uint64 {
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	high, low := uint32(sum>>32), uint32(sum)
	for piece := range slices.Chunk(memory.Bytes(values), 16<<10) {
		high = crc32.Update(high, castagnoli, piece)
		low = crc32.Update(low, crc32.IEEETable, piece)
	}
	return uint64(high)<<32 | uint64(low)
}

// compare names the first difference from rank 0's tree.
func (f fingerprint) compare(first fingerprint) error {
	const differ = "the ranks have different trees: "
	switch {
	case f.cells != first.cells:
		return fmt.Errorf(differ+"this one has %d cells, and rank 0's has %d", f.cells, first.cells)
	case f.children != first.children:
		return errors.New(differ + "Children is not the same as on rank 0")
	case f.near != first.near:
		return errors.New(differ + "Near is not the same as on rank 0")
	case f.far != first.far:
		return errors.New(differ + "Far is not the same as on rank 0")
	}
	return nil
}

// maxCells lets a cell's number, like a rank, fit an int32.
const maxCells = math.MaxInt32
