package main

import (
	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
)

// plain is an ordinary array of the cells of a box.
type plain struct {
	data       []float64
	first      int // the index that cell (0, 0, 0) would have
	row, plane int
}

func newPlain(box halo.Box) plain {
	a := plain{row: box.Hi[0] - box.Lo[0]}
	a.plane = a.row * (box.Hi[1] - box.Lo[1])
	a.data, a.first = make([]float64, a.plane*(box.Hi[2]-box.Lo[2])), -a.index(box.Lo[0], box.Lo[1], box.Lo[2])
	return a
}

func (a *plain) index(x, y, z int) int { return a.first + x + y*a.row + z*a.plane }

// transfer copies the cells of from in src to the box of the same extents at to in a, or adds them.
func (a *plain) transfer(to halo.Point, src *plain, from halo.Box, adding bool) {
	n := from.Hi[0] - from.Lo[0]
	for z := range from.Hi[2] - from.Lo[2] {
		for y := range from.Hi[1] - from.Lo[1] {
			out, in := a.data[a.index(to[0], to[1]+y, to[2]+z):][:n], src.data[src.index(from.Lo[0], from.Lo[1]+y, from.Lo[2]+z):][:n]
			if !adding {
				copy(out, in)
				continue
			}
			for i, v := range in {
				out[i] += v
			}
		}
	}
}

// plainExchange is a ghost exchange written by hand: a buffer and a message for each of the 26 neighbors.
type plainExchange struct {
	comm     *skein.Comm
	cells    *plain
	adding   bool
	sides    []plainSide
	requests []skein.Request
}

type plainSide struct {
	rank          int
	from, to      halo.Box
	sent, arrived plain
}

func (b *bench) newPlainExchange(reverse bool) *plainExchange {
	x := &plainExchange{comm: must(b.comm.Dup()), cells: &b.y, adding: reverse}
	for i := range 27 {
		side, edge, ghosts := halo.Point{i%3 - 1, i/3%3 - 1, i/9 - 1}, b.layout.Owned(), b.layout.Owned()
		for k, sign := range side {
			if sign < 0 {
				edge.Hi[k], ghosts.Lo[k], ghosts.Hi[k] = edge.Lo[k]+b.depth, edge.Lo[k]-b.depth, edge.Lo[k]
			} else if sign > 0 {
				edge.Lo[k], ghosts.Lo[k], ghosts.Hi[k] = edge.Hi[k]-b.depth, edge.Hi[k], edge.Hi[k]+b.depth
			}
		}
		if reverse {
			edge, ghosts = ghosts, edge
		}
		if side != (halo.Point{}) {
			x.sides = append(x.sides, plainSide{b.layout.Neighbor(side), edge, ghosts, newPlain(edge), newPlain(ghosts)})
		}
	}
	return x
}

func (x *plainExchange) run() {
	x.requests = x.requests[:0]
	for i := range x.sides {
		if s := &x.sides[i]; s.rank != x.comm.Rank() {
			s.sent.transfer(s.from.Lo, x.cells, s.from, false)
			x.requests = append(x.requests,
				must(skein.Irecv(x.comm, s.arrived.data, s.rank, len(x.sides)-1-i)), must(skein.Isend(x.comm, s.sent.data, s.rank, i)))
		}
	}
	check(skein.WaitAll(x.requests...))
	for i := range x.sides {
		if s := &x.sides[i]; s.rank != x.comm.Rank() {
			x.cells.transfer(s.to.Lo, &s.arrived, s.to, x.adding)
		} else {
			x.cells.transfer(s.to.Lo, x.cells, x.sides[len(x.sides)-1-i].from, x.adding)
		}
	}
}
