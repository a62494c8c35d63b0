package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/examples/internal/mtx"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
	"github.com/skein-hpc/skein/vecop"
)

// matrix holds this rank's rows of A.
type matrix struct {
	rows     [][]mtx.Entry // After connect, a column is a position in x, or len(x) more than one in ghosts.
	first    int           // the global index of the first row
	diagonal []float64

	inner, outer []int     // the rows that use no ghost, and the others
	ghosts       []float64 // the elements of x that the rows use and other ranks own
	fill         *mesh.Plan[float64]
}

// connect finds the owners of the ghosts, plans filling them, and renumbers the columns. It is collective.
func (a *matrix) connect(c *skein.Comm) (*mesh.Ghosts, error) {
	var needed []int
	positions := map[int]int{}
	for i, row := range a.rows {
		list := &a.inner
		for k, e := range row {
			if row[k].Col -= a.first; row[k].Col >= 0 && row[k].Col < len(a.rows) {
				continue
			}
			if _, known := positions[e.Col]; !known {
				positions[e.Col], needed = len(needed), append(needed, e.Col)
			}
			row[k].Col, list = len(a.rows)+positions[e.Col], &a.outer
		}
		*list = append(*list, i)
	}
	m, err := phase.New(c)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	g, err := mesh.NewContiguousGhosts(m, len(a.rows), needed)
	if err != nil {
		return nil, err
	}
	a.ghosts = make([]float64, len(needed))
	a.fill, err = mesh.NewFill[float64](g, 1)
	return g, err
}

// multiply sets y to A·x. It is collective. The ghosts travel while the inner rows are multiplied.
func (a *matrix) multiply(y, x *vecop.Vector[float64]) error {
	if err := a.fill.Start(a.ghosts, x.Data()); err != nil {
		return err
	}
	a.multiplyRows(y.Data(), x.Data(), a.inner)
	if err := a.fill.Finish(); err != nil {
		return err
	}
	a.multiplyRows(y.Data(), x.Data(), a.outer)
	return nil
}

// multiplyRows adds each row's terms in the order of their global columns, so the bits do not depend on the ranks.
func (a *matrix) multiplyRows(y, x []float64, rows []int) {
	for _, i := range rows {
		sum := 0.0
		for _, e := range a.rows[i] {
			array, at := x, e.Col
			if at >= len(x) {
				array, at = a.ghosts, at-len(x)
			}
			sum += float64(e.Value * array[at]) // The conversion forbids a fused multiply-add, so every processor gives the same bits.
		}
		y[i] = sum
	}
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
	a := &matrix{first: len(rows) * c.Rank() / c.Size()}
	for i := a.first; i < len(rows)*(c.Rank()+1)/c.Size(); i++ {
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
