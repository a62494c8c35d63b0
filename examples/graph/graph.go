package main

import (
	"fmt"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/examples/internal/mtx"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
)

// graph is one rank's share of a graph. Vertex v belongs to rank v mod the number of ranks.
type graph struct {
	comm      *skein.Comm
	phases    *phase.Messenger
	vertices  int           // on all ranks
	neighbors map[int][]int // of each own vertex that has any, ascending
}

// pair is a vertex and a second number: another vertex, or the length of a list that follows.
type pair struct{ vertex, value int }

func (g *graph) owner(vertex int) int { return vertex % g.comm.Size() }

// exchange runs one phase. read is called for as long as there is something to read.
func (g *graph) exchange(write func() error, read func(*phase.Message) error) error {
	if err := g.phases.Begin(); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if err := g.phases.Send(); err != nil {
		return err
	}
	for m, err := range g.phases.Unread() {
		if err == nil {
			err = read(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// distribute has rank 0 read the file and send each edge to the owners of its ends.
func distribute(c *skein.Comm, path string) (g *graph, err error) {
	matrix := new(mtx.Matrix)
	if c.Rank() == 0 {
		if matrix, err = mtx.Read(path); err != nil {
			return nil, err
		}
		if matrix.Rows != matrix.Cols {
			return nil, fmt.Errorf("%s: a matrix of %d by %d is not square, so it is not a graph", path, matrix.Rows, matrix.Cols)
		}
	}
	g = &graph{comm: c, neighbors: map[int][]int{}}
	if g.vertices, err = skein.BcastValue(c, matrix.Rows, 0); err != nil {
		return nil, err
	}
	if g.phases, err = phase.New(c); err != nil {
		return nil, err
	}
	edges, owners := g.bothWays(matrix.Entries)
	edges, err = mesh.Migrate(g.phases, edges, edges, owners)
	for _, edge := range edges {
		g.neighbors[edge.vertex] = append(g.neighbors[edge.vertex], edge.value)
	}
	for v, list := range g.neighbors {
		slices.Sort(list)
		g.neighbors[v] = slices.Compact(list)
	}
	return g, err
}

// bothWays lists each edge from each of its ends, with the owner of that end.
func (g *graph) bothWays(entries []mtx.Entry) (edges []pair, owners []int) {
	for _, e := range entries {
		if e.Row != e.Col {
			edges, owners = append(edges, pair{e.Row, e.Col}, pair{e.Col, e.Row}), append(owners, g.owner(e.Row), g.owner(e.Col))
		}
	}
	return edges, owners
}
