package main

import (
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/phase"
)

// groupByHand is what a program without communicators does to form a group: each rank makes a channel and a map of
// what it has received, and all learn who is in their group.
func (r *rank) groupByHand() {
	r.group = group{inbox: make(chan []float64, batch), early: map[int][]float64{}}
	for rank, color := range must(skein.AllgatherValue(r.c, r.me%2)) {
		if color == r.me%2 {
			r.group.members = append(r.group.members, rank)
		}
	}
}

type group struct {
	inbox   chan []float64
	early   map[int][]float64
	members []int
}

var setUpRows = []row{
	{"`Split`, `Close`", "`AllgatherValue` and a channel", func(r *rank) (_, _ func()) {
		return func() { check(must(r.c.Split(r.me%2, 0)).Close()) }, r.groupByHand
	}},
	{"`Dup`, `Close`", "the same", func(r *rank) (_, _ func()) {
		return func() { check(must(r.c.Dup()).Close()) }, r.groupByHand
	}},
	{"`phase.New`, `Close`", "`Dup`, `Close`", func(r *rank) (_, _ func()) {
		return func() { check(must(phase.New(r.c)).Close()) }, func() { check(must(r.c.Dup()).Close()) }
	}},
	{"`NewWindow`, `Close`", "`Dup`, `Close`", func(r *rank) (_, _ func()) {
		return func() { check(must(skein.NewWindow(r.c, r.dst)).Close()) }, func() { check(must(r.c.Dup()).Close()) }
	}},
	{"a `Grid`'s `Coords`, `Rank`, `Shift`", "the arithmetic", func(r *rank) (_, _ func()) {
		g := must(skein.NewGrid(r.c, []int{0, 0}, []bool{true, true}))
		dims := g.Dims()
		return func() {
				coords := must(g.Coords(r.right))
				from, to, err := g.Shift(1, 1)
				check(err)
				r.sink = must(g.Rank(coords)) + from + to
			}, func() {
				coords := slices.Clone([]int{r.right % dims[0], r.right / dims[0]})
				x, y := r.me%dims[0], r.me/dims[0]
				from, to := x+dims[0]*((y+dims[1]-1)%dims[1]), x+dims[0]*((y+1)%dims[1])
				r.sink = coords[0]%dims[0] + dims[0]*(coords[1]%dims[1]) + from + to
			}
	}},
}
