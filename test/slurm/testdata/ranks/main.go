// Ranks adds a line about its job to the file "result".
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/skein-hpc/skein"
)

func main() {
	err := skein.Run(context.Background(), func(c *skein.Comm) error {
		processes := make([]int, c.Size())
		if err := skein.Allgather(c, processes, []int{os.Getpid()}); err != nil || c.Rank() != 0 {
			return err
		}
		f, err := os.OpenFile("result", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		if err != nil {
			return err
		}
		fmt.Fprintf(f, "%d ranks in %d", c.Size(), len(slices.Compact(processes)))
		return f.Close()
	})
	if err != nil {
		log.Fatal(err)
	}
}
