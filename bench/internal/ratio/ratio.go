// Package ratio times a call beside the obvious alternative to it, and prints the two times and their ratio.
package ratio

import (
	"fmt"
	"slices"
	"time"
)

// Comparison is the median times of two calls, in nanoseconds, and the median of their ratios.
type Comparison struct{ Ours, Peer, Ratio float64 }

// Heading prints the line above a table's rows.
func Heading(title, peer string) { fmt.Printf("%-48s %12s %12s %6s\n", title, "ns", peer, "ratio") }

// Row prints a comparison.
func Row(name string, c Comparison) {
	fmt.Printf("  %-46s %12.0f %12.0f %6.2f\n", name, c.Ours, c.Peer, c.Ratio)
}

// Compare times ours and peer alternately, so that both meet the same noise. Each round makes the given number of
// calls to each, after one round that is not counted.
func Compare(rounds, calls int, ours, peer func()) Comparison {
	return CompareBetween(func() {}, rounds, calls, ours, peer)
}

// CompareBetween is Compare for collective calls. Each clock runs from a barrier before the calls to one after them.
func CompareBetween(barrier func(), rounds, calls int, ours, peer func()) Comparison {
	clock := func(f func()) float64 {
		barrier()
		start := time.Now()
		barrier() // No rank starts its calls before another has started its clock.
		for range calls {
			f()
		}
		barrier()
		return float64(time.Since(start)) / float64(calls)
	}
	clock(ours)
	clock(peer)
	var a, b, ratios []float64
	for i := range rounds {
		a, b = append(a, clock(ours)), append(b, clock(peer))
		ratios = append(ratios, a[i]/b[i])
	}
	return Comparison{median(a), median(b), median(ratios)}
}

func median(x []float64) float64 {
	slices.Sort(x)
	return x[len(x)/2]
}
