// Graph counts the triangles and the connected components of a graph that is
// spread over the ranks, with phased messages.
//
//	graph FILE.mtx
//
// The file is a square Matrix Market matrix, in which every stored entry off the
// diagonal is an undirected edge.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/skein-hpc/skein"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: graph FILE.mtx")
		os.Exit(2)
	}
	if err := skein.Run(context.Background(), func(c *skein.Comm) error { return run(c, os.Args[1], os.Stdout) }); err != nil {
		fmt.Fprintln(os.Stderr, "graph:", err)
		os.Exit(1)
	}
}

func run(c *skein.Comm, path string, out io.Writer) error {
	g, err := distribute(c, path)
	if err != nil {
		return err
	}
	triangles, err := g.triangles()
	if err != nil {
		return err
	}
	components, err := g.components()
	if err != nil {
		return err
	}
	if c.Rank() == 0 {
		fmt.Fprintf(out, "triangles: %d\ncomponents: %d\n", triangles, components)
	}
	return g.phases.Close()
}
