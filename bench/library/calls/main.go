// Calls times the calls of packages skein and phase on goroutine ranks, each beside what a program would do without it,
// and prints the ratios. An argument picks the calls by a regular expression.
//
//	go run ./bench/library/calls [-ns] [-ranks N] [PATTERN]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/bench/internal/ratio"
)

// shape is a number of ranks, and of float64 values in a rank's longest buffer.
type shape struct {
	ranks, values int
	title         string
}

var shapes = []shape{
	{2, 2, "2 ranks, 16 B"}, {2, 1 << 20, "2 ranks, 8 MiB"}, {32, 32, "32, 256 B"}, {32, 1 << 15, "32, 256 KiB"}, {1024, 1024, "1,024, 8 KiB"},
}

// row is a call and its alternative. Every rank runs each of the two functions that prepare returns.
type row struct {
	name, beside string
	prepare      func(r *rank) (own, alternative func())
}

// rank is one rank's buffers, and its view of the others'.
type rank struct {
	c           *skein.Comm
	all         []*rank
	me, size    int
	left, right int
	dst, src    []float64
	part        int // the values of src for each rank
	inbox       chan []float64
	copied      chan struct{}
	group       group
	sink        int // keeps the compiler from dropping a result
}

func must[T any](v T, err error) T { check(err); return v }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	showTimes := flag.Bool("ns", false, "print the two times, in nanoseconds, after each ratio")
	ranks := flag.Int("ranks", 0, "time only the columns with this many ranks")
	flag.Parse()
	wanted := regexp.MustCompile(strings.Join(flag.Args(), "|"))
	shapes := slices.DeleteFunc(shapes, func(s shape) bool { return *ranks != 0 && s.ranks != *ranks })
	rows := slices.DeleteFunc(slices.Concat(messageRows, collectiveRows, phaseRows, setUpRows), func(r row) bool { return !wanted.MatchString(r.name) })
	cells := make([]string, len(rows))
	var titles []string
	for _, s := range shapes {
		titles = append(titles, s.title)
		all := make([]*rank, s.ranks)
		err := skein.RunLocal(context.Background(), s.ranks, func(c *skein.Comm) error {
			r := newRank(c, all, s.values)
			check(c.Barrier())
			for i, row := range rows {
				times := r.compare(row.prepare(r))
				if r.me == 0 && *showTimes {
					cells[i] += fmt.Sprintf(" %.1f (%.0f / %.0f) |", times.Ratio, times.Ours, times.Peer)
				} else if r.me == 0 {
					cells[i] += fmt.Sprintf(" %.1f |", times.Ratio)
				}
			}
			return nil
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("| call | beside | %s |\n|%s\n", strings.Join(titles, " | "), strings.Repeat(" --- |", 2+len(titles)))
	for i, row := range rows {
		fmt.Printf("| %s | %s |%s\n", row.name, row.beside, cells[i])
	}
}

func newRank(c *skein.Comm, all []*rank, values int) *rank {
	me, size := c.Rank(), c.Size()
	all[me] = &rank{
		c: c, all: all, me: me, size: size, left: (me + size - 1) % size, right: (me + 1) % size, part: values / size,
		dst: make([]float64, values), src: slices.Repeat([]float64{math.Pi}, values),
		inbox: make(chan []float64, batch), copied: make(chan struct{}, batch),
	}
	return all[me]
}

// compare times the two functions in turn, with enough calls in each round that the barriers round it do not count.
func (r *rank) compare(own, alternative func()) ratio.Comparison {
	const rounds, leastCalls, roundTime = 9, 3, float64(3 * time.Millisecond)
	barrier := func() { check(r.c.Barrier()) }
	trial := ratio.CompareBetween(barrier, 1, max(1, 1024/r.size/len(r.src)), own, alternative)
	calls := must(skein.BcastValue(r.c, int(roundTime/max(trial.Ours, trial.Peer)), 0))
	return ratio.CompareBetween(barrier, rounds, max(calls, leastCalls), own, alternative)
}
