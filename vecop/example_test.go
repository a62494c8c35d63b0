package vecop_test

import (
	"context"
	"fmt"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/vecop"
)

func Example() {
	parts := [][]float64{{3, -4}, {}, {0, 12, -4}}
	err := skein.RunLocal(context.Background(), len(parts), func(c *skein.Comm) error {
		mine := parts[c.Rank()]
		s, err := vecop.NewSpace[float64](c, len(mine))
		if err != nil {
			return err
		}
		defer s.Close()
		x, err := s.Wrap(mine)
		if err != nil {
			return err
		}

		// One pass over x, and one collective.
		var sum vecop.Exact[float64]
		var least vecop.Element[float64]
		if err := s.Apply(vecop.Scale(x, 2), vecop.ReproducibleSum(&sum, x), vecop.Min(&least, x)); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println("sum", sum.Value(), "minimum", least.Value(), "at", least.Index())
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: sum 14 minimum -8 at 1
}

func ExampleOperator() {
	type clipped struct {
		Count  int
		Excess float64
	}
	limit := 2.0
	clip := vecop.Operator[float64, clipped]{
		Name: "clip", Outputs: 1,
		Apply: func(acc *clipped, c vecop.Chunk[float64]) error {
			for i, v := range c.Out[0] {
				if v > limit {
					acc.Count, acc.Excess, c.Out[0][i] = acc.Count+1, acc.Excess+v-limit, limit
				}
			}
			return nil
		},
		Combine: func(acc, x *clipped) { acc.Count, acc.Excess = acc.Count+x.Count, acc.Excess+x.Excess },
	}

	s, err := vecop.NewSpace[float64](nil, 5) // serial
	if err != nil {
		log.Fatal(err)
	}
	x := s.New()
	var result clipped
	if err := s.Apply(vecop.Ascending(x, 0), clip.On(&result, x)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %+v\n", x.Data(), result)
	// Output: [0 1 2 2 2] {Count:2 Excess:3}
}
