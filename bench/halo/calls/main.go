// Command calls times package halo's calls on goroutine ranks, each beside what a program with plain arrays would do.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/bench/internal/ratio"
	"github.com/skein-hpc/skein/halo"
)

func main() {
	ranks := flag.Int("ranks", 1, "goroutine ranks; the calls that do not communicate are timed only on 1")
	n := flag.Int("n", 64, "cells on each of a rank's three axes")
	depth := flag.Int("depth", 1, "ghost cells on each side")
	brick := flag.Int("brick", 0, "a brick's extent on each axis; 0 for the default")
	flag.Parse()
	log.SetFlags(0)
	ratio.Heading(fmt.Sprintf("%d ranks of %d³ cells, depth %d, brick %d", *ranks, *n, *depth, *brick), "plain, ns")
	check(skein.RunLocal(context.Background(), *ranks, func(c *skein.Comm) error {
		b := newBench(c, *n, *depth, *brick)
		if c.Size() == 1 {
			b.timeCells()
			b.timeBricks()
			b.timeStencils()
		}
		b.timeOwners()
		b.timePlans()
		b.timeFiles()
		check(b.u.Close())
		return b.v.Close()
	}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// bench is one rank's two arrays, and two plain arrays of the same cells and ghosts.
type bench struct {
	comm     *skein.Comm
	n, depth int
	cfg      halo.Config
	layout   *halo.Layout
	u, v     *halo.Array[float64]
	x, y     plain
	sink     float64 // keeps the compiler from dropping a loop
}

func newBench(c *skein.Comm, n, depth, brick int) *bench {
	ranks := must(skein.NewGrid(c, make([]int, 3), nil)).Dims()
	b := &bench{comm: c, n: n, depth: depth}
	b.cfg = halo.Config{Size: []int{n * ranks[0], n * ranks[1], n * ranks[2]}, Ranks: ranks, Depth: []int{depth}, Periodic: []bool{true}}
	if brick > 0 {
		b.cfg.Brick = []int{brick}
	}
	b.layout = must(halo.NewLayout(c, b.cfg))
	b.u, b.v = must(halo.NewArray[float64](b.layout, 1)), must(halo.NewArray[float64](b.layout, 1))
	b.x, b.y = newPlain(b.layout.Stored()), newPlain(b.layout.Stored())
	for i := range b.x.data {
		b.x.data[i] = float64(i % 101)
	}
	check(b.u.CopyFrom(b.x.data, 0, b.layout.Stored()))
	return b
}

// versus is collective. It times calls that cost about as much as a pass over every rank's cells.
func (b *bench) versus(name string, ours, peer func()) {
	cells := b.comm.Size() * len(b.x.data)
	rounds := min(max(2_000_000/cells, 3), 15)
	c := ratio.CompareBetween(func() { check(b.comm.Barrier()) }, rounds, 1+50_000/cells, ours, peer)
	if b.comm.Rank() == 0 {
		ratio.Row(name, c)
	}
}
