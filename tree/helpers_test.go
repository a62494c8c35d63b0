package tree_test

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/skeintest"
	"github.com/skein-hpc/skein/tree"
)

func onRanks(t *testing.T, ranks int, f func(*skein.Comm), opts ...skein.Option) {
	t.Helper()
	skeintest.Run(t, []int{ranks}, func(_ *testing.T, c *skein.Comm) error { return rankMain(f)(c) }, opts...)
}

func rankMain(f func(*skein.Comm)) func(*skein.Comm) error {
	return func(c *skein.Comm) error {
		f(c)
		return nil
	}
}

// unlessShort picks a smaller size for the race detector's run.
func unlessShort(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

func pair(a, b int) [2]int { return [2]int{a, b} }

// andSixteen adds 16 to the numbers of ranks on a machine with a core for each.
func andSixteen(ranks ...int) []int {
	if runtime.NumCPU() >= 16 {
		return append(ranks, 16)
	}
	return ranks
}

func table(rows int, row func(i int) []int) tree.Table {
	t := tree.Table{Starts: []int{0}}
	for i := range rows {
		t.Columns = append(t.Columns, row(i)...)
		t.Starts = append(t.Starts, len(t.Columns))
	}
	return t
}

// binaryTree has near cells at most one apart, and far cells whose parents are near.
func binaryTree(levels int) tree.Cells {
	count := 1<<levels - 1
	children := make([]int, count)
	for cell := range count / 2 {
		children[cell] = 2
	}
	m := newModel(tree.Cells{Children: children}, 1)
	near := func(a, b int) bool { return a-b <= 1 && b-a <= 1 }
	list := func(far bool) tree.Table {
		return table(count, func(a int) (row []int) {
			for _, b := range m.levels[m.level[a]] {
				if near(a, b) != far && near(m.parent[a], m.parent[b]) {
					row = append(row, b)
				}
			}
			return row
		})
	}
	return tree.Cells{Children: children, Near: list(false), Far: list(true)}
}

// flatTree is a root with leaves that all list each other.
func flatTree(leaves int) tree.Cells {
	children := make([]int, 1+leaves)
	children[0] = leaves
	m := newModel(tree.Cells{Children: children}, 1)
	return tree.Cells{Children: children, Near: table(len(children), func(cell int) []int { return m.levels[m.level[cell]] })}
}

// randomTree is adaptive, and its lists are asymmetric, unsorted, and repeat cells.
func randomTree(seed uint64) tree.Cells {
	random := rand.New(rand.NewPCG(seed, 0))
	limit, widest := 1+random.IntN(150), 2+random.IntN(8)
	var children []int
	for count := 1; len(children) < count; {
		n := random.IntN(widest + 1)
		if len(children) == count-1 {
			n = max(n, 1)
		}
		n = min(n, limit-count)
		children, count = append(children, n), count+n
	}
	m := newModel(tree.Cells{Children: children}, 1)
	list := func(longest int) tree.Table {
		return table(len(children), func(cell int) (row []int) {
			level := m.levels[m.level[cell]]
			for range random.IntN(longest + 1) {
				row = append(row, level[random.IntN(len(level))])
			}
			return row
		})
	}
	return tree.Cells{Children: children, Near: list(random.IntN(3)), Far: list(random.IntN(4))}
}
