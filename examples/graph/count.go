package main

import (
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/phase"
)

// triangles counts each triangle u < v < w once. u's owner sends u's neighbours above v to v's owner, which looks
// for them among v's neighbours.
func (g *graph) triangles() (int, error) {
	count := 0
	var candidates []int
	err := g.exchange(g.sendWedges, func(m *phase.Message) error {
		header, err := phase.Read[pair](m)
		if err != nil {
			return err
		}
		candidates = slices.Grow(candidates[:0], header.value)[:header.value]
		err = phase.ReadInto(candidates, m)
		for _, w := range candidates {
			if _, found := slices.BinarySearch(g.neighbors[header.vertex], w); found {
				count++
			}
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return skein.AllreduceValue(g.comm, count, skein.Sum)
}

func (g *graph) sendWedges() error {
	for u, list := range g.neighbors {
		for i, _ := slices.BinarySearch(list, u); i < len(list)-1; i++ {
			v, above := list[i], list[i+1:]
			to := g.phases.To(g.owner(v))
			if err := phase.Append(to, pair{v, len(above)}); err != nil {
				return err
			}
			if err := phase.Append(to, above...); err != nil {
				return err
			}
		}
	}
	return nil
}

// forest is a union-find structure: the parent of each vertex that is not a root.
type forest map[int]int

func (f forest) root(v int) int {
	for {
		parent, ok := f[v]
		if !ok {
			return v
		}
		if grandparent, ok := f[parent]; ok {
			f[v] = grandparent
		}
		v = f[v]
	}
}

func (f forest) join(u, v int) {
	if u, v = f.root(u), f.root(v); u != v {
		f[max(u, v)] = min(u, v)
	}
}

// components counts the connected components. It reduces each rank's edges to a spanning forest, and merges the
// forests in pairs, one phase for each halving. The count is the vertices less the edges of the final forest.
func (g *graph) components() (int, error) {
	f, rank := forest{}, g.comm.Rank()
	for u, list := range g.neighbors {
		for _, v := range list {
			f.join(u, v)
		}
	}
	for step := 1; step < g.comm.Size(); step *= 2 {
		err := g.exchange(func() error {
			if rank%(2*step) != step {
				return nil
			}
			return f.write(g.phases.To(rank - step))
		}, func(m *phase.Message) error {
			edge, err := phase.Read[pair](m)
			f.join(edge.vertex, edge.value)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return skein.BcastValue(g.comm, g.vertices-len(f), 0)
}

func (f forest) write(w phase.Writer) error {
	for v, parent := range f {
		if err := phase.Append(w, pair{v, parent}); err != nil {
			return err
		}
	}
	return nil
}
