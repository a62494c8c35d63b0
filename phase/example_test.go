package phase_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/phase"
)

func Example() {
	err := skein.RunLocal(context.Background(), 5, func(c *skein.Comm) error {
		x, err := phase.New(c)
		if err != nil {
			return err
		}
		defer x.Close()

		if err := x.Begin(); err != nil {
			return err
		}
		if c.Rank()%2 == 1 { // Rank 0 does not know who will write.
			fmt.Fprintf(x.To(0), "my square is %d", c.Rank()*c.Rank())
		}
		if err := x.Send(); err != nil {
			return err
		}
		for m, err := range x.Messages() {
			if err != nil {
				return err
			}
			text, _ := io.ReadAll(m)
			fmt.Printf("rank %d: %s\n", m.Sender(), text)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// rank 1: my square is 1
	// rank 3: my square is 9
}
