// Command vecop times the vector operators against gonum on one core, or, under an
// MPI launcher, fused reductions against a single one.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/skein-hpc/skein"
)

func main() {
	fused := flag.Bool("fused", false, "time fused reductions on the launcher's ranks")
	n := flag.Int("n", 4096, "elements on each rank")
	flag.Parse()
	log.SetFlags(0)
	if *fused {
		check(skein.Run(context.Background(), func(c *skein.Comm) error { return timeFusion(c, *n) }))
		return
	}
	timeKernels(*n)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// comparison is the median times of two calls, in nanoseconds, and the median of their ratios.
type comparison struct{ ours, peer, ratio float64 }

func (c comparison) String() string {
	return fmt.Sprintf("%12.0f %12.0f %6.2f", c.ours, c.peer, c.ratio)
}

func heading(title, peer string) { fmt.Printf("%-48s %12s %12s %6s\n", title, "ns", peer, "ratio") }

func row(name string, c comparison) { fmt.Printf("  %-46s %v\n", name, c) }

// compare times ours and peer alternately, so that both meet the same noise.
func compare(rounds, calls int, ours, peer func()) comparison {
	clock := func(f func()) float64 {
		start := time.Now()
		for range calls {
			f()
		}
		return float64(time.Since(start)) / float64(calls)
	}
	clock(ours)
	clock(peer)
	var a, b, ratios []float64
	for i := range rounds {
		a, b = append(a, clock(ours)), append(b, clock(peer))
		ratios = append(ratios, a[i]/b[i])
	}
	return comparison{median(a), median(b), median(ratios)}
}

func median(x []float64) float64 {
	slices.Sort(x)
	return x[len(x)/2]
}
