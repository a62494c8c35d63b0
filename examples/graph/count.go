package main

import (
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/phase"
)

// triangles counts each u < v < w once: u's owner sends v's owner those of u's
// neighbours that lie above v, and that rank looks for them among v's.
func (g *graph) triangles() (int, error) {
	count := 0
	var candidates []int
	err := g.exchange(g.sendWedges, func(m *phase.Message) error {
		header, err := phase.Read[note](m)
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
			if err := phase.Append(g.ownerOf(v), note{v, len(above)}); err != nil {
				return err
			}
			if err := phase.Append(g.ownerOf(v), above...); err != nil {
				return err
			}
		}
	}
	return nil
}

// components spreads the lowest vertex number through each component, one step a
// phase. In the end one vertex of each has heard of none below its own.
func (g *graph) components() (int, error) {
	lowered := map[int]int{} // the labels that are below their vertex's number
	changed := map[int]int{} // the labels that the neighbours have yet to hear
	for v := range g.neighbors {
		changed[v] = v
	}
	for spreading := 1; spreading > 0; {
		err := g.exchange(func() error { return g.sendLabels(changed) }, func(m *phase.Message) error {
			n, err := phase.Read[note](m)
			if label, ok := lowered[n.vertex]; n.value < n.vertex && (!ok || n.value < label) {
				lowered[n.vertex], changed[n.vertex] = n.value, n.value
			}
			return err
		})
		if err == nil {
			spreading, err = skein.AllreduceValue(g.comm, len(changed), skein.Sum)
		}
		if err != nil {
			return 0, err
		}
	}
	joined, err := skein.AllreduceValue(g.comm, len(lowered), skein.Sum)
	return g.vertices - joined, err
}

func (g *graph) sendLabels(changed map[int]int) error {
	defer clear(changed)
	for v, label := range changed {
		for _, w := range g.neighbors[v] {
			if err := phase.Append(g.ownerOf(w), note{w, label}); err != nil {
				return err
			}
		}
	}
	return nil
}
