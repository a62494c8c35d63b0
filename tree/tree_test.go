package tree_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/transport/launcher"
	"github.com/skein-hpc/skein/tree"
)

func TestRankRangesOfABinaryTree(t *testing.T) {
	for ranks, want := range map[int]struct {
		upper   [][2]int
		leaders []int
	}{
		3: {[][2]int{{0, 1}, {1, 3}, {0, 1}, {0, 1}, {1, 2}, {2, 3}}, []int{0, 0, 0, 0, 1, 1, 2, 2}},
		5: {[][2]int{{0, 2}, {2, 5}, {0, 1}, {1, 2}, {2, 3}, {3, 5}}, []int{0, 0, 1, 1, 2, 2, 3, 4}},
		6: {[][2]int{{0, 3}, {3, 6}, {0, 1}, {1, 3}, {3, 4}, {4, 6}}, []int{0, 0, 1, 2, 3, 3, 4, 5}},
	} {
		onRanks(t, ranks, func(c *skein.Comm) {
			tr := Must(tree.New(c, binaryTree(4)))
			Equal(pair(tr.Ranks(0)), pair(0, ranks))
			for i, ranks := range want.upper {
				Equal(pair(tr.Ranks(1+i)), ranks)
			}
			for i, leader := range want.leaders {
				Equal(pair(tr.Ranks(7 + i))[0], leader)
			}
			Check(tr.Close())
		})
	}
}

func fifteenCellsOnThreeRanks(c *skein.Comm) {
	if c.Size() != 3 {
		return
	}
	cells, rank := binaryTree(4), c.Rank()
	t := Must(tree.New(c, cells))
	l := t.Level(3)
	Equal(pair(l.Global(0), l.Global(l.Total()-1)), [][2]int{{7, 12}, {7, 14}, {11, 14}}[rank])
	Equal([]int{l.Own(), l.Total(), l.Offset()}, [][]int{{4, 6, 0}, {2, 8, 4}, {2, 4, 2}}[rank])
	ones := slices.Repeat([]float64{1}, l.Total())
	Check(Must(tree.NewReduce[float64](l, 1, tree.WholeBlocks)).Run(ones))
	Equal(ones[l.Offset():][:l.Own()], slices.Repeat([]float64{2, 3, 2}[rank:rank+1], l.Own()))
	if rank == 2 {
		Equal(pair(l.Local(13), l.Local(7)), pair(2, -1))
		Equal(Must(t.Relations(cells.Near))[3], tree.Table{Starts: []int{0, 3, 5}, Columns: []int{1, 2, 3, 2, 3}})
	}
	Equal(t.Level(0).MergeGroup(), [][]int{{0, 1}, {0, 1}, nil}[rank])
	Equal(t.Level(0).ShareGroup(), []int{0, 1, 2})
	Equal(t.Level(1).MergeGroup(), [][]int{nil, {1, 2}, {1, 2}}[rank])
	Equal(t.Level(1).ShareGroup(), [][]int{nil, {1, 2}, {1, 2}}[rank])
	Check(t.Close())
}

var faults = []struct {
	damage func(*tree.Cells)
	text   string
}{
	{func(c *tree.Cells) { *c = tree.Cells{} }, "Children describes 0 cells"},
	{func(c *tree.Cells) { c.Weights = []float64{1, 2} }, "there are 2 weights, and the tree has 15 cells"},
	{func(c *tree.Cells) { c.Weights = append(make([]float64, 14), -2) }, "cell 14 has the weight -2"},
	{func(c *tree.Cells) { c.Weights = slices.Repeat([]float64{1e308}, 15) }, "the weights add up to more than"},
	{func(c *tree.Cells) { c.Children[1] = -1 }, "cell 1 has -1 children"},
	{func(c *tree.Cells) { c.Children[6] = 3 }, "cell 6 has 3 children"},
	{func(c *tree.Cells) { c.Children[6] = 1 }, "cell 14 is nobody's child"},
	{func(c *tree.Cells) { c.Near.Starts = c.Near.Starts[1:] }, "Near has 15 row starts"},
	{func(c *tree.Cells) { c.Far.Columns = c.Far.Columns[1:] }, "Far has row starts from 0 to"},
	{func(c *tree.Cells) { c.Near.Starts[3] = 1 << 40 }, "Near has a row for cell 3"},
	{func(c *tree.Cells) { c.Near.Row(13)[0] = 6 }, "Near names cell 6 for cell 13, whose level 3 has cells 7 to 14"},
	{func(c *tree.Cells) { c.Far.Row(3)[0] = 15 }, "Far names cell 15 for cell 3"},
	{func(c *tree.Cells) { c.Far.Row(7)[0] = -1 }, "Far names cell -1 for cell 7"},
}

func malformedTrees(c *skein.Comm) {
	for _, fault := range faults {
		for _, damaged := range []bool{true, c.Rank() == 0, c.Rank() == c.Size()-1} {
			cells := binaryTree(4)
			if damaged {
				fault.damage(&cells)
			}
			Refused(ErrorOf(tree.New(c, cells)), fault.text)
		}
	}
}

func differentTrees(c *skein.Comm) {
	if c.Size() == 1 {
		return
	}
	for _, difference := range []struct {
		change func(*tree.Cells)
		text   string
	}{
		{func(c *tree.Cells) { *c = binaryTree(3) }, "this one has 7 cells, and rank 0's has 15"},
		{func(c *tree.Cells) { c.Children[3], c.Children[4] = 3, 1 }, "Children is not the same"},
		{func(c *tree.Cells) { slices.Reverse(c.Near.Row(8)) }, "Near is not the same"},
		{func(c *tree.Cells) { c.Far.Starts[8]++ }, "Far is not the same"},
	} {
		cells := binaryTree(4)
		if c.Rank() == c.Size()-1 {
			difference.change(&cells)
		}
		Refused(ErrorOf(tree.New(c, cells)), "the ranks have different trees: "+difference.text)
	}
}

func closing(c *skein.Comm) {
	t := Must(tree.New(c, binaryTree(3)))
	l := t.Level(2)
	first, second := Must(tree.NewShare[int](l, 1)), Must(tree.NewShare[int](l, 1))
	data := make([]int, l.Total())
	Check(first.Start(data))
	Refused(first.Close(), "started and not finished")
	Refused(t.Close(), "started and not finished")
	Check(errors.Join(first.Finish(), first.Close(), first.Close()))
	Assert(errors.Is(first.Run(data), skein.ErrClosed), "expected: running a closed operation is ErrClosed")
	Check(errors.Join(t.Close(), t.Close()))
	for _, err := range []error{second.Run(data), ErrorOf(tree.NewMerge[int](l, 1)), ErrorOf(l.ExchangeSizes(make([]int64, l.Total())))} {
		Assert(errors.Is(err, skein.ErrClosed), "expected: using a closed tree is ErrClosed")
	}
	Check(errors.Join(second.Close(), c.Barrier()))
}

func buildAndClose(c *skein.Comm, count int) {
	cells := binaryTree(2)
	for range count {
		Check(Must(tree.New(c, cells)).Close())
	}
}

func TestEverywhere(t *testing.T) {
	Everywhere(t, andSixteen(1, 2, 3), []Case{
		{Name: "fifteen cells on three ranks", Run: rankMain(fifteenCellsOnThreeRanks)},
		{Name: "malformed trees", Run: rankMain(malformedTrees)},
		{Name: "different trees", Run: rankMain(differentTrees)},
		{Name: "weights and sizes", Run: rankMain(func(c *skein.Comm) { checkAgainstModel(c, weighed(binaryTree(5), 1), 1) })},
		{Name: "chosen ranks", Run: rankMain(chosenRanks)},
		{Name: "closing", Run: rankMain(closing)},
		{Name: "misuse", Run: rankMain(misuse)},
		{Name: "overlap", Run: rankMain(overlap)},
		{Name: "random trees", Run: rankMain(func(c *skein.Comm) {
			for seed := 1; seed < 5; seed++ {
				checkAgainstModel(c, randomTree(uint64(seed)), seed)
			}
		})},
		{Name: "70,000 trees", Run: rankMain(func(c *skein.Comm) {
			// More than either MPI has communicators for.
			if _, launched := launcher.Detect(); launched && c.Size() == 1 {
				buildAndClose(c, 70_000)
			}
		})},
	})
}

func TestSixtyThousandTreesLeakNothing(t *testing.T) {
	onRanks(t, 2, func(c *skein.Comm) {
		used := func() (int, int) {
			Check(c.Barrier())
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			Check(c.Barrier())
			return int(stats.HeapAlloc), runtime.NumGoroutine()
		}
		buildAndClose(c, 100)
		heap, goroutines := used()
		buildAndClose(c, unlessShort(60_000, 3000))
		if heapAfter, goroutinesAfter := used(); heapAfter > heap+200_000 || goroutinesAfter > goroutines {
			t.Errorf("the heap went from %d to %d bytes, and goroutines from %d to %d", heap, heapAfter, goroutines, goroutinesAfter)
		}
	}, skein.WithCheck(false))
}

func TestSetUpSendsNoMoreThanFourCollectivesDo(t *testing.T) {
	const log2 = 5
	cells := binaryTree(9)
	onRanks(t, 1<<log2, func(c *skein.Comm) {
		before := c.Traffic().Messages
		Check(Must(tree.New(c, cells)).Close())
		sent := c.Traffic().Messages - before
		Assert(sent <= 4*log2, "the set-up sent %d messages", sent)
	})
}

func TestRelationsOfAnotherList(t *testing.T) {
	onRanks(t, 3, func(c *skein.Comm) {
		tr := Must(tree.New(c, binaryTree(4)))
		toCell7 := table(15, func(cell int) []int { return slices.Repeat([]int{7}, min(1, cell/7)) })
		leaves := tr.Level(3)
		Equal(Must(tr.Relations(toCell7))[3].Columns, slices.Repeat([]int{0, 0, -1}[c.Rank():][:1], leaves.Own()))
		Equal(Must(tr.Relations(tree.Table{}))[3].Starts, make([]int, leaves.Own()+1))
		Refused(ErrorOf(tr.Relations(binaryTree(3).Near)), "tree: Relations: the list has 8 row starts")
		Refused(ErrorOf(tr.Relations(table(15, func(int) []int { return []int{7} }))), "names cell 7 for cell 0")
		Check(tr.Close())
	})
}

func TestHostTimers(t *testing.T) {
	const late = 20 * time.Millisecond
	onRanks(t, 2, func(c *skein.Comm) {
		for _, timed := range []bool{true, false} {
			tr := Must(tree.New(c, flatTree(2)))
			tr.SetTiming(timed)
			share := Must(tree.NewShare[int](tr.Level(0), 1))
			start := time.Now()
			if c.Rank() == 0 {
				time.Sleep(late)
			}
			Check(share.Run(make([]int, 1)))
			times := Must(tr.TakeTimers())
			if times.Host > 0 != timed || times.Host > time.Since(start)-late*time.Duration(1-c.Rank()) || times.Device != 0 {
				t.Errorf("rank %d, timed %v: the timers are %+v", c.Rank(), timed, times)
			}
			Equal(Must(tr.TakeTimers()), tree.Timers{})
			Check(tr.Close())
		}
	})
}
