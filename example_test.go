package skein_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

func Example() {
	// skein.Run would take its ranks from mpirun or srun, if there is one.
	err := skein.RunLocal(context.Background(), 4, func(c *skein.Comm) error {
		field := make([]float32, 100_000)
		for i := range field {
			field[i] = float32(math.Cos(float64(i) / 1000))
		}
		if err := skein.Allreduce(c, field, field, skein.Sum, skein.Within(codec.Abs(1e-4))); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Printf("%.3f\n", field[0])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 4.000
}

func ExampleAllgatherv() {
	err := skein.RunLocal(context.Background(), 3, func(c *skein.Comm) error {
		var words skein.Parts[byte]
		if err := skein.Allgatherv(c, &words, []byte([]string{"warp", "and", "weft"}[c.Rank()])); err != nil || c.Rank() > 0 {
			return err
		}
		for rank, word := range words.All() {
			fmt.Println(rank, string(word))
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 warp
	// 1 and
	// 2 weft
}

func ExampleSummarize() {
	err := skein.RunLocal(context.Background(), 3, func(c *skein.Comm) error {
		s, err := skein.Summarize(c, float64(c.Rank()+1))
		if c.Rank() == 0 {
			fmt.Println(s)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [1, 2, 3] (σ: 1)
}
