package tree_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

func (m *model) checkLayout(t *tree.Tree, rank int) {
	Equal(t.Levels(), len(m.levels))
	for cell := range m.Children {
		Equal(pair(t.Ranks(cell)), pair(m.leader[cell], m.end[cell]))
	}
	near, far := Must(t.Relations(m.Near)), Must(t.Relations(m.Far))
	for i := range t.Levels() {
		l, v := t.Level(i), m.view(i, rank)
		Equal(pair(l.Own(), l.Total()), pair(len(v.own), len(v.local)))
		Assert(slices.Equal(v.local[l.Offset():][:l.Own()], v.own), "level %d has the offset %d", i, l.Offset())
		Equal([][]int{l.Neighbors(), l.MergeGroup(), l.ShareGroup()}, [][]int{v.neighbors, v.merge, v.share})
		Equal(l.Leads(), v.leads)
		Equal(pair(l.Global(-1), l.Global(l.Total())), pair(-1, -1))
		for cell := -1; cell <= len(m.Children); cell++ {
			Equal(l.Local(cell), slices.Index(v.local, cell))
		}
		m.checkFamilies(l, m.view(i-1, rank), v, m.view(i+1, rank))
		v.checkRelations(near[i], m.Near)
		v.checkRelations(far[i], m.Far)
	}
}

func (v view) checkRelations(got, list tree.Table) {
	want := table(len(v.own), func(i int) (row []int) {
		for _, cell := range list.Row(v.own[i]) {
			row = append(row, slices.Index(v.local, cell))
		}
		return row
	})
	Assert(slices.Equal(got.Starts, want.Starts) && slices.Equal(got.Columns, want.Columns), "the table is %v, want %v", got, want)
}

func (m *model) checkFamilies(l *tree.Level, above, v, below view) {
	for local, cell := range v.local {
		Equal(l.Global(local), cell)
		parent, children := pair(-1, -1), pair(0, 0)
		if at := slices.Index(above.local, m.parent[cell]); at >= 0 {
			parent = pair(at, m.position[cell])
		}
		for at, child := range slices.Backward(below.local) {
			if m.parent[child] == cell {
				children = pair(at, children[1]+1)
			}
		}
		Equal(pair(l.Parent(local)), parent)
		Equal(pair(l.Children(local)), children)
	}
}

func (m *model) views(level int) (views []view) {
	for rank := range m.size {
		views = append(views, m.view(level, rank))
	}
	return views
}

// stamp differs between ranks, cells and places in a cell.
func stamp(rank, cell, k int) int { return (rank*7919+cell*104729+k*31)%2003 - 1000 }

// runner runs an operation on host or device memory.
type runner[T any] func(o *tree.Operation[T], data []T)

func onHost[T any](o *tree.Operation[T], data []T) { Check(o.Run(data)) }

// levelOf is a tree's level, or its view with the model's sizes.
func (m *model) levelOf(t *tree.Tree, i int) *tree.Level {
	l := t.Level(i)
	if !m.sized {
		return l
	}
	sizes, want := make([]int64, l.Total()), []int{0}
	for local := range sizes {
		sizes[local] = int64(m.sizeOf(l.Global(local)))
		want = append(want, want[local]+int(sizes[local]))
	}
	view, starts, err := l.Sized(sizes)
	Check(err)
	Equal(starts, want)
	return view
}

// checkOperations runs each operation on each level, twice. Sums of values must
// be exact, since a merge promises no order.
func checkOperations[T skein.Number](m *model, t *tree.Tree, rank, seg int, value func(int) T, run runner[T]) {
	for i := range t.Levels() {
		l, views := m.levelOf(t, i), m.views(i)
		for _, planned := range []struct {
			name  string
			scope tree.Scope
			*tree.Operation[T]
		}{
			{"broadcast", tree.WholeBlocks, Must(tree.NewBroadcast[T](l, seg, tree.WholeBlocks))},
			{"broadcast", tree.ListedCells, Must(tree.NewBroadcast[T](l, seg, tree.ListedCells))},
			{"reduce", tree.WholeBlocks, Must(tree.NewReduce[T](l, seg, tree.WholeBlocks))},
			{"reduce", tree.ListedCells, Must(tree.NewReduce[T](l, seg, tree.ListedCells))},
			{"merge", tree.WholeBlocks, Must(tree.NewMerge[T](l, seg))},
			{"share", tree.WholeBlocks, Must(tree.NewShare[T](l, seg))},
		} {
			whole := slices.Contains([]string{"merge", "share"}, planned.name) // These two move the end of a longer array too.
			for turn := range 2 {
				var data, want []T
				cells := views[rank].local
				if whole {
					cells = slices.Repeat(cells, 1+turn)
				}
				for _, cell := range cells {
					sources := m.sources(planned.name, planned.scope, views, rank, cell)
					for k := range seg * m.sizeOf(cell) {
						var sum T
						for _, source := range sources {
							sum += value(stamp(source, cell, k+turn))
						}
						data, want = append(data, value(stamp(rank, cell, k+turn))), append(want, sum)
					}
				}
				if !whole {
					data, want = append(data, value(1)), append(want, value(1)) // a guard
				}
				run(planned.Operation, data)
				Assert(slices.Equal(data, want), "level %d after a %s of scope %d is %v, want %v", i, planned.name, planned.scope, data, want)
			}
		}
	}
}

func (m *model) checkSizes(t *tree.Tree, rank int) {
	for i, level := range m.levels {
		var sizes, want []int64
		for _, cell := range m.view(i, rank).local {
			size := int64(math.MaxInt64) // which must never count
			if m.leader[cell] == rank {
				size = int64(stamp(0, cell, 0)) << 33
			}
			sizes, want = append(sizes, size), append(want, int64(stamp(0, cell, 0))<<33)
		}
		largest := int64(math.MinInt64)
		for _, cell := range level {
			largest = max(largest, int64(stamp(0, cell, 0))<<33)
		}
		Equal(Must(m.levelOf(t, i).ExchangeSizes(sizes)), largest)
		Equal(sizes, want)
	}
}

func real64(x int) float64      { return float64(x) / 4 }
func complex32(x int) complex64 { return complex(float32(x), float32(x*x%17)) }
func byteOf(x int) int8         { return int8(x) }

func checkAgainstModel(c *skein.Comm, cells tree.Cells, variant int) {
	t, m := Must(tree.New(c, cells)), newModel(cells, c.Size())
	if m.sized = variant%4 == 1; cells.Weights != nil {
		m.withRanksOf(t)
	}
	m.checkLayout(t, c.Rank())
	m.checkSizes(t, c.Rank())
	switch seg := variant % 5; variant % 3 {
	case 0:
		checkOperations(m, t, c.Rank(), seg, real64, onHost)
	case 1:
		checkOperations(m, t, c.Rank(), seg, complex32, onHost)
	case 2:
		checkOperations(m, t, c.Rank(), seg, byteOf, onHost)
	}
	Check(t.Close())
}

func TestRandomTreesMatchTheModel(t *testing.T) {
	for ranks := 1; ranks <= 17; ranks++ {
		for seed := 100 * ranks; seed < 100*ranks+unlessShort(10, 3); seed++ {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				cells := randomTree(uint64(seed))
				onRanks(t, ranks, func(c *skein.Comm) { checkAgainstModel(c, cells, seed) })
			})
		}
	}
}

func TestEveryOneOf122RanksUnder14ChildrenHasACell(t *testing.T) {
	cells := flatTree(14)
	onRanks(t, 122, func(c *skein.Comm) {
		tr := Must(tree.New(c, cells))
		root, leaves := tr.Level(0), tr.Level(1)
		Equal(pair(root.Own(), leaves.Own()), pair(1, 1))
		newModel(cells, 122).checkLayout(tr, c.Rank())
		count := []int{len(leaves.ShareGroup())}
		Check(Must(tree.NewMerge[int](root, 1)).Run(count))
		Check(Must(tree.NewShare[int](root, 1)).Run(count))
		Equal(count[0], 122)
		Check(tr.Close())
	})
}

func TestTreeDeeperThanThereAreTags(t *testing.T) {
	children := slices.Repeat([]int{1}, 10_000)
	children[len(children)-1] = 0
	onRanks(t, 2, func(c *skein.Comm) {
		tr := Must(tree.New(c, tree.Cells{Children: children}))
		data := []int{c.Rank() + 5}
		Check(Must(tree.NewShare[int](tr.Level(tr.Levels()-1), 1)).Run(data))
		Equal(data[0], 5)
		Check(tr.Close())
	})
}
