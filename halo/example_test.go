package halo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
)

// Each rank computes the Laplacian of x² + y², and works on its interior while
// the ghosts travel.
func Example() {
	err := skein.RunLocal(context.Background(), 4, func(c *skein.Comm) error {
		layout, err := halo.NewLayout(c, halo.Config{Size: []int{100, 100}, Depth: []int{1}})
		if err != nil {
			return err
		}
		a, err := halo.NewArray[float64](layout, 1)
		if err != nil {
			return err
		}
		b, err := halo.NewArray[float64](layout, 1)
		if err != nil {
			return err
		}
		for p, value := range a.Cells(0, layout.Owned()) {
			*value = float64(p[0]*p[0] + p[1]*p[1])
		}
		plan, err := halo.NewPlan(a, halo.PlanConfig{Star: true})
		if err != nil {
			return err
		}
		stencil, err := halo.NewStencil[float64](layout,
			halo.Tap{Weight: -4},
			halo.Tap{Offset: halo.Point{-1, 0}, Weight: 1}, halo.Tap{Offset: halo.Point{1, 0}, Weight: 1},
			halo.Tap{Offset: halo.Point{0, -1}, Weight: 1}, halo.Tap{Offset: halo.Point{0, 1}, Weight: 1})
		if err != nil {
			return err
		}
		err = errors.Join(
			plan.Start(),
			stencil.Apply(b, 0, a, layout.Interior()),
			plan.Finish(),
			stencil.Apply(b, 0, a, layout.Surface()...),
		)
		if c.Rank() == 0 {
			fmt.Println("ranks", layout.Ranks(), "and at rank 0's corner", b.At(0, halo.Point{49, 49}))
		}
		return errors.Join(err, a.Close(), b.Close())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: ranks [2 2] and at rank 0's corner 4
}

// A program that keeps its own arrays needs only a layout and a plan.
func ExampleNewPlainPlan() {
	err := skein.RunLocal(context.Background(), 2, func(c *skein.Comm) error {
		layout, err := halo.NewLayout(c, halo.Config{Size: []int{7}, Depth: []int{2}, Periodic: []bool{true}})
		if err != nil {
			return err
		}
		stored, owned := layout.Stored(), layout.Owned()
		field := make([]float32, layout.Count(stored))
		for x := owned.Lo[0]; x < owned.Hi[0]; x++ {
			field[x-stored.Lo[0]] = float32(x)
		}
		plan, err := halo.NewPlainPlan(layout, [][]float32{field}, halo.PlanConfig{})
		if err != nil {
			return err
		}
		err = plan.Exchange()
		if c.Rank() == 0 {
			fmt.Println(field)
		}
		return errors.Join(err, plan.Close())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [5 6 0 1 2 3 4 5]
}
