package tree_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/tree"
)

// Four leaves in a row, on two ranks. Each leaf adds up the values of the leaves near it.
func Example() {
	cells := tree.Cells{
		Children: []int{2, 2, 2, 0, 0, 0, 0},
		Near: tree.Table{
			Starts:  []int{0, 0, 0, 0, 2, 5, 8, 10},
			Columns: []int{3, 4, 3, 4, 5, 4, 5, 6, 5, 6},
		},
	}
	err := skein.RunLocal(context.Background(), 2, func(c *skein.Comm) error {
		t, err := tree.New(c, cells)
		if err != nil {
			return err
		}
		defer t.Close()
		leaves := t.Level(2)
		near, nearErr := t.Relations(cells.Near)
		broadcast, planErr := tree.NewBroadcast[float64](leaves, 1, tree.ListedCells)
		if err := errors.Join(nearErr, planErr); err != nil {
			return err
		}

		values := make([]float64, leaves.Total())
		for i := leaves.Offset(); i < leaves.Offset()+leaves.Own(); i++ {
			values[i] = float64(leaves.Global(i))
		}
		if err := broadcast.Run(values); err != nil {
			return err
		}

		for row := range leaves.Own() {
			sum := 0.0
			for _, i := range near[2].Row(row) {
				sum += values[i]
			}
			if c.Rank() == 1 {
				fmt.Println("cell", leaves.Global(leaves.Offset()+row), "sum", sum)
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// cell 5 sum 15
	// cell 6 sum 11
}

func ExampleFromPoints() {
	onALine := []float64{9, 0, 1, 10, 2, 11, 3, 12}
	g, err := tree.FromPoints(onALine, tree.Clustering{Dimensions: 1, LeafSize: 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Children, g.Points(1), g.Near.Row(1), g.Far.Row(1))
	// Output: [2 0 0] [1 2 4 6] [1] [2]
}
