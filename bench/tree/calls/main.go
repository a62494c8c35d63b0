// Command calls times package tree's calls on goroutine ranks, each beside what a program would do without it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/bench/internal/ratio"
	"github.com/skein-hpc/skein/internal/testkit/octree"
	"github.com/skein-hpc/skein/tree"
)

func main() {
	ranks := flag.Int("ranks", 2, "goroutine ranks")
	side := flag.Int("side", 16, "leaves along each axis of the octree, a power of two")
	seg := flag.Int("seg", 16, "values for each cell")
	flag.Parse()
	cells := octree.New(octree.Complete(*side))
	ratio.Heading(fmt.Sprintf("%d ranks, %d³ leaves, seg %d", *ranks, *side, *seg), "plain, ns")
	err := skein.RunLocal(context.Background(), *ranks, func(c *skein.Comm) error {
		t := must(tree.New(c, cells))
		b := &bench{comm: c, tree: t, cells: cells, leaves: t.Level(t.Levels() - 1), seg: *seg}
		b.timeOperations()
		b.timeQueries()
		return t.Close()
	})
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(err error) { must(0, err) }

type bench struct {
	comm   *skein.Comm
	tree   *tree.Tree
	cells  tree.Cells
	leaves *tree.Level
	seg    int
	sink   int // keeps the compiler from dropping a loop
}

// versus is collective.
func (b *bench) versus(name string, ours, peer func()) {
	calls := 1 + 20_000/(b.comm.Size()*len(b.cells.Children))
	if c := ratio.CompareBetween(func() { check(b.comm.Barrier()) }, 7, calls, ours, peer); b.comm.Rank() == 0 {
		ratio.Row(name, c)
	}
}

func (b *bench) timeOperations() {
	c, root := b.comm, b.tree.Level(0)
	b.versus("New, Close", func() { check(must(tree.New(c, b.cells)).Close()) }, func() {
		b.sink = len(localCells(b.cells, b.leaves))
		check(must(c.Dup()).Close())
	})
	data := make([]float64, b.leaves.Total()*b.seg)
	run := func(o *tree.Operation[float64], data []float64) func() { return func() { check(o.Run(data)) } }
	b.versus("NewBroadcast's Run", run(must(tree.NewBroadcast[float64](b.leaves, b.seg, tree.WholeBlocks)), data), b.byMessages(data, false))
	b.versus("NewReduce's Run", run(must(tree.NewReduce[float64](b.leaves, b.seg, tree.WholeBlocks)), data), b.byMessages(data, true))

	whole, color := make([]float64, 64*b.seg), -1
	if root.MergeGroup() != nil {
		color = 0
	}
	mergers := must(c.Split(color, 0))
	b.versus("NewMerge's Run", run(must(tree.NewMerge[float64](root, 0)), whole), func() {
		if mergers != nil {
			check(skein.Allreduce(mergers, whole, whole, skein.Sum))
		}
	})
	b.versus("NewShare's Run", run(must(tree.NewShare[float64](root, 0)), whole), func() { check(skein.Bcast(c, whole, 0)) })
	sizes, floats := make([]int64, b.leaves.Total()), make([]float64, b.leaves.Total())
	b.seg = 1
	broadcast := b.byMessages(floats, false)
	b.versus("ExchangeSizes", func() { must(b.leaves.ExchangeSizes(sizes)) }, func() {
		broadcast()
		must(skein.AllreduceValue(c, slices.Max(sizes[b.leaves.Offset():][:b.leaves.Own()]), skein.Max))
	})
}

// byMessages passes whole blocks between the leaves' neighbors, whose lists are symmetric. If adding, the copies go to
// their owners and are added.
func (b *bench) byMessages(data []float64, adding bool) func() {
	l, blocks := b.leaves, map[int][]float64{}
	for local := l.Total() - 1; local >= 0; local-- {
		leader, _ := b.tree.Ranks(l.Global(local))
		blocks[leader] = data[local*b.seg:][:len(blocks[leader])+b.seg]
	}
	own, others := blocks[b.comm.Rank()], slices.DeleteFunc(l.Neighbors(), func(rank int) bool { return rank == b.comm.Rank() })
	var in, out [][]float64
	for _, rank := range others {
		if adding {
			in, out = append(in, make([]float64, len(own))), append(out, blocks[rank])
		} else {
			in, out = append(in, blocks[rank]), append(out, own)
		}
	}
	var requests []skein.Request
	return func() {
		requests = requests[:0]
		for i, rank := range others {
			requests = append(requests, must(skein.Irecv(b.comm, in[i], rank, 0)), must(skein.Isend(b.comm, out[i], rank, 0)))
		}
		check(skein.WaitAll(requests...))
		for i := 0; i < len(in) && adding; i++ {
			for j, x := range in[i] {
				own[j] += x
			}
		}
	}
}

// localCells is the least that set-up can do: it reads the lists once, and marks the cells that this rank's leaves name
// or are named by.
func localCells(cells tree.Cells, leaves *tree.Level) []bool {
	marked, first, own := make([]bool, len(cells.Children)), leaves.Global(leaves.Offset()), uint(leaves.Own())
	for _, list := range []tree.Table{cells.Near, cells.Far} {
		for cell := range marked {
			for _, other := range list.Row(cell) {
				if uint(cell-first) < own || uint(other-first) < own {
					marked[cell], marked[other] = true, true
				}
			}
		}
	}
	return marked
}

// timeQueries compares the queries with a slice by local index, and a map by global index, which is the obvious way to
// keep a rank's memory in proportion to its own part.
func (b *bench) timeQueries() {
	l, above := b.leaves, b.tree.Level(b.tree.Levels()-2)
	globals, locals, parents := make([]int, l.Total()), map[int]int{}, map[int]int{}
	for local := range globals {
		globals[local], locals[l.Global(local)] = l.Global(local), local
	}
	for local := range above.Total() {
		parents[above.Global(local)] = local
	}
	b.versus("Global, Local", func() {
		for local := range globals {
			b.sink += l.Local(l.Global(local))
		}
	}, func() {
		for _, global := range globals {
			b.sink += locals[global]
		}
	})
	b.versus("Parent", func() {
		for local := range globals {
			parent, _ := l.Parent(local)
			b.sink += parent
		}
	}, func() {
		for _, global := range globals {
			b.sink += parents[(global-1)/8]
		}
	})
	uncles := make([]int, above.Total())
	for local := range uncles {
		uncles[local] = above.Global(local)
	}
	b.versus("Children", func() {
		for local := range uncles {
			first, _ := above.Children(local)
			b.sink += first
		}
	}, func() {
		for _, global := range uncles {
			b.sink += locals[8*global+1]
		}
	})
	b.versus("Relations", func() { must(b.tree.Relations(b.cells.Far)) }, func() {
		var columns []int
		for _, cell := range globals[l.Offset():][:l.Own()] {
			for _, other := range b.cells.Far.Row(cell) {
				columns = append(columns, locals[other])
			}
		}
		b.sink = len(columns)
	})
}
