package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/examples/internal/mtx"
	"github.com/skein-hpc/skein/vecop"
)

// matrix holds this rank's rows of A.
type matrix struct {
	comm     *skein.Comm
	rows     [][]mtx.Entry
	diagonal []float64
	gathered skein.Parts[float64]
}

// multiply sets y to A·x. It is collective. For brevity it gathers the whole of x,
// where a large solver would exchange only the elements that its rows use.
func (a *matrix) multiply(y, x *vecop.Vector[float64]) error {
	if err := skein.Allgatherv(a.comm, &a.gathered, x.Data()); err != nil {
		return err
	}
	for i, row := range a.rows {
		sum := 0.0
		for _, e := range row {
			sum += float64(e.Value * a.gathered.Values[e.Col]) // The conversion forbids a fused multiply-add, so every processor gives the same bits.
		}
		y.Data()[i] = sum
	}
	return nil
}

// load reads the file and keeps an even share of the rows.
func load(c *skein.Comm, path string) (*matrix, error) {
	file, err := mtx.Read(path)
	if err != nil {
		return nil, err
	}
	rows, err := assemble(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	a := &matrix{comm: c}
	for i := len(rows) * c.Rank() / c.Size(); i < len(rows)*(c.Rank()+1)/c.Size(); i++ {
		if err := checkRow(rows, i); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		a.rows, a.diagonal = append(a.rows, rows[i]), append(a.diagonal, at(rows[i], i))
	}
	return a, nil
}

// assemble gives each row in order of column, with mirror images filled in and repeated entries added up.
func assemble(file *mtx.Matrix) ([][]mtx.Entry, error) {
	if file.Rows != file.Cols || file.Rows == 0 {
		return nil, fmt.Errorf("the matrix is %d by %d, and must be square and not empty", file.Rows, file.Cols)
	}
	if len(file.Entries) < file.Rows {
		return nil, fmt.Errorf("the matrix is not positive definite: it has %d rows and only %d entries", file.Rows, len(file.Entries))
	}
	entries := file.Entries
	for _, e := range file.Entries {
		if file.Mirror != 0 && e.Row != e.Col {
			entries = append(entries, mtx.Entry{Row: e.Col, Col: e.Row, Value: file.Mirror * e.Value})
		}
	}
	slices.SortStableFunc(entries, func(e, f mtx.Entry) int { return cmp.Compare(e.Col, f.Col) })
	rows := make([][]mtx.Entry, file.Rows)
	for _, e := range entries {
		if row := rows[e.Row]; len(row) > 0 && row[len(row)-1].Col == e.Col {
			row[len(row)-1].Value += e.Value
		} else {
			rows[e.Row] = append(row, e)
		}
	}
	return rows, nil
}

func checkRow(rows [][]mtx.Entry, i int) error {
	for _, e := range rows[i] {
		if math.IsNaN(e.Value) || math.IsInf(e.Value, 0) {
			return fmt.Errorf("entry (%d, %d) is %g", i+1, e.Col+1, e.Value)
		}
		// A file that stores both triangles may have rounded them differently.
		if mirror := at(rows[e.Col], i); math.Abs(mirror-e.Value) > 1e-12*math.Abs(e.Value) {
			return fmt.Errorf("the matrix is not symmetric: entry (%d, %d) is %g, and its mirror image is %g", i+1, e.Col+1, e.Value, mirror)
		}
	}
	if d := at(rows[i], i); d <= 0 {
		return fmt.Errorf("the matrix is not positive definite: diagonal entry %d is %g", i+1, d)
	}
	return nil
}

func at(row []mtx.Entry, col int) float64 {
	if k, ok := slices.BinarySearchFunc(row, col, func(e mtx.Entry, col int) int { return cmp.Compare(e.Col, col) }); ok {
		return row[k].Value
	}
	return 0
}
