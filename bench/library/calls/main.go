// Calls times the calls of packages skein and phase on goroutine ranks, each beside what a program would do without it,
// and prints the ratios. An argument picks the calls by a regular expression.
//
//	go run ./bench/library/calls [PATTERN]
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skein-hpc/skein"
)

// shape is a number of ranks, and of float64 values in a rank's longest buffer.
type shape struct{ ranks, values int }

var (
	shapes = []shape{{2, 2}, {2, 1 << 20}, {32, 32}, {32, 1 << 15}, {1024, 1024}}
	titles = []string{"2 ranks, 16 B", "2 ranks, 8 MiB", "32, 256 B", "32, 256 KiB", "1,024, 8 KiB"}
)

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
}

func must[T any](v T, err error) T { check(err); return v }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	wanted := regexp.MustCompile(strings.Join(os.Args[1:], "|"))
	rows := slices.DeleteFunc(slices.Concat(messageRows, collectiveRows, phaseRows), func(r row) bool { return !wanted.MatchString(r.name) })
	cells := make([]string, len(rows))
	for _, s := range shapes {
		all := make([]*rank, s.ranks)
		err := skein.RunLocal(context.Background(), s.ranks, func(c *skein.Comm) error {
			r := newRank(c, all, s.values)
			check(c.Barrier())
			for i, row := range rows {
				if ratio := r.compare(row.prepare(r)); r.me == 0 {
					cells[i] += fmt.Sprintf(" %.1f |", ratio)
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

// compare returns the ratio of the two functions' best times, over rounds in which they take turns.
func (r *rank) compare(own, alternative func()) float64 {
	const rounds, roundTime = 6, 2 * time.Millisecond
	var best [2]float64
	var calls [2]int
	for round := range rounds { // Each round sets the number of calls in the next.
		for side, f := range []func(){own, alternative} {
			n := max(calls[side], 1)
			check(r.c.Barrier())
			start := time.Now()
			for range n {
				f()
			}
			check(r.c.Barrier())
			each := time.Since(start).Seconds() / float64(n)
			if round == 0 || each < best[side] {
				best[side] = each
			}
			calls[side] = must(skein.AllreduceValue(r.c, int(roundTime.Seconds()/each), skein.Min))
		}
	}
	return best[0] / best[1]
}
