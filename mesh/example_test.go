package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
)

// Three ranks own two vertices each of a ring. Each needs the vertex on either side of its own.
func Example() {
	err := skein.RunLocal(context.Background(), 3, func(c *skein.Comm) error {
		m, err := phase.New(c)
		if err != nil {
			return err
		}
		defer m.Close()
		first := 2 * c.Rank()
		g, err := mesh.NewContiguousGhosts(m, 2, []int{(first + 5) % 6, (first + 2) % 6})
		if err != nil {
			return err
		}
		defer g.Close()
		fill, fillErr := mesh.NewFill[int](g, 1)
		add, addErr := mesh.NewAdd[int](g, 1)
		if err := errors.Join(fillErr, addErr); err != nil {
			return err
		}

		owned, ghosts := []int{10 * first, 10*first + 10}, make([]int, 2)
		err = errors.Join(fill.Run(ghosts, owned), add.Run(owned, []int{1, 2}))
		if c.Rank() == 0 {
			fmt.Println("ghosts", ghosts, "owned", owned)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: ghosts [50 20] owned [2 11]
}

// Rank 0 has all the points of a line at first. The last is as heavy as the others together.
func ExamplePartition() {
	err := skein.RunLocal(context.Background(), 2, func(c *skein.Comm) error {
		m, err := phase.New(c)
		if err != nil {
			return err
		}
		defer m.Close()
		var x, weights []float64
		if c.Rank() == 0 {
			x, weights = []float64{0.3, 0.1, 0.2, 0.9}, []float64{1, 1, 1, 3}
		}
		owners, err := mesh.Partition(m, x, 1, weights)
		if err != nil {
			return err
		}
		if x, err = mesh.Migrate(m, x, x, owners); c.Rank() == 0 {
			fmt.Println(owners, x)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 0 0 1] [0.3 0.1 0.2]
}
