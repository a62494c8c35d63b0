// Command vecop times the vector operators against gonum and plain loops on one core, the collective calls on goroutine
// ranks, or, under an MPI launcher, fused reductions against a single one.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/skein-hpc/skein"
)

func main() {
	fused := flag.Bool("fused", false, "time fused reductions on the launcher's ranks")
	n := flag.Int("n", 4096, "elements on each rank")
	every := flag.Bool("every", false, "time every standard operator on every type, against a plain loop or gonum")
	ranks := flag.Int("ranks", 0, "time the collective calls on this many goroutine ranks, against package skein's")
	flag.Parse()
	log.SetFlags(0)
	switch {
	case *fused:
		check(skein.Run(context.Background(), func(c *skein.Comm) error { return timeFusion(c, *n) }))
	case *ranks > 0:
		check(skein.RunLocal(context.Background(), *ranks, func(c *skein.Comm) error { return timeCollectives(c, *n) }))
	case *every:
		timeEvery(*n)
	default:
		timeKernels(*n)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
