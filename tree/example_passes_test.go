package tree_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/tree"
)

// upward gives each own or listed cell the sum of the charges under it. charges holds each level's local array.
func upward(t *tree.Tree, charges [][]float64, chargeOf func(cell int) float64) error {
	for i := t.Levels() - 1; i >= 0; i-- {
		l, q := t.Level(i), charges[i]
		for cell := l.Offset(); cell < l.Offset()+l.Own() && l.Leads(); cell++ {
			q[cell] += chargeOf(l.Global(cell)) // only on the leader, since the merge is a sum
		}
		merge, mergeErr := tree.NewMerge[float64](l, 1)
		broadcast, broadcastErr := tree.NewBroadcast[float64](l, 1, tree.ListedCells)
		share, shareErr := tree.NewShare[float64](l, 1)
		if err := errors.Join(mergeErr, broadcastErr, shareErr); err != nil {
			return err
		}
		if err := errors.Join(merge.Run(q), broadcast.Run(q), share.Run(q)); err != nil {
			return err
		}
		for cell := l.Offset(); cell < l.Offset()+l.Own() && i > 0; cell++ {
			parent, _ := l.Parent(cell)
			charges[i-1][parent] += q[cell]
		}
	}
	return nil
}

// downward gives each own cell its parent's potential, and adds the charges of its far cells. It sends nothing.
func downward(t *tree.Tree, potentials, charges [][]float64, far []tree.Table) {
	for i := 1; i < t.Levels(); i++ {
		l := t.Level(i)
		for row := range l.Own() {
			cell := l.Offset() + row
			parent, _ := l.Parent(cell)
			potentials[i][cell] = potentials[i-1][parent]
			for _, other := range far[i].Row(row) {
				potentials[i][cell] += charges[i][other]
			}
		}
	}
}

// A multipole method whose kernel is 1, for 1,000 unit charges on 3 ranks. Every point must feel all the charges.
func Example_passes() {
	line := make([]float64, 1000)
	for i := range line {
		line[i] = float64(i)
	}
	g, err := tree.FromPoints(line, tree.Clustering{Dimensions: 1, LeafSize: 8})
	if err != nil {
		log.Fatal(err)
	}
	err = skein.RunLocal(context.Background(), 3, func(c *skein.Comm) error {
		t, err := tree.New(c, g.Cells)
		if err != nil {
			return err
		}
		defer t.Close()
		var charges, potentials [][]float64
		for i := range t.Levels() {
			charges = append(charges, make([]float64, t.Level(i).Total()))
			potentials = append(potentials, make([]float64, t.Level(i).Total()))
		}
		near, nearErr := t.Relations(g.Near)
		far, farErr := t.Relations(g.Far)
		// A leaf's weight is its number of points, and any other cell's is 0.
		if err := errors.Join(nearErr, farErr, upward(t, charges, func(cell int) float64 { return g.Weights[cell] })); err != nil {
			return err
		}
		downward(t, potentials, charges, far)

		last, right := t.Levels()-1, 0
		leaves := t.Level(last)
		for row := 0; row < leaves.Own() && leaves.Leads(); row++ {
			potential := potentials[last][leaves.Offset()+row]
			for _, other := range near[last].Row(row) {
				potential += charges[last][other]
			}
			if potential == 1000 {
				right += len(g.Points(leaves.Global(leaves.Offset() + row)))
			}
		}
		all, err := skein.GatherValue(c, right, 0)
		if c.Rank() == 0 {
			fmt.Println("points with the right potential, by rank:", all)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: points with the right potential, by rank: [343 328 329]
}
