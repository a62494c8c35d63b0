package tree_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/octree"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

func misuse(c *skein.Comm) {
	t := Must(tree.New(c, flatTree(6)))
	l := t.Level(1)
	Refused(ErrorOf(tree.NewMerge[int](l, -1)), "tree: NewMerge: seg -1 is outside 0 to")
	Refused(ErrorOf(tree.NewShare[int](l, math.MaxInt/2)), "is outside 0 to")
	Refused(ErrorOf(tree.NewReduce[int](l, 1, 2)), "scope 2 is neither")
	Refused(ErrorOf(tree.NewBroadcast[*int](l, 1, tree.WholeBlocks)), "pointers")
	Refused(ErrorOf(tree.NewReduce[float64](l, 1, tree.WholeBlocks, skein.Within(codec.Abs(-1)))), "bound")

	o, other := Must(tree.NewBroadcast[int](l, 2, tree.WholeBlocks)), Must(tree.NewBroadcast[int](l, 2, tree.WholeBlocks))
	data := make([]int, 12)
	Refused(o.Run(data[1:]), "tree: Run: the array is too short: it holds 11 values, and level 1 has 6 local cells of 2")
	Refused(o.Finish(), "has not been started")
	Check(o.Start(data))
	Refused(o.Start(data), "a broadcast on level 1 has been started and not finished")
	Refused(other.Start(make([]int, 12)), "a broadcast on level 1 has been started")
	Check(errors.Join(o.Finish(), other.Run(data)))
	Refused(ErrorOf(l.ExchangeSizes(make([]int64, 5+min(1, c.Rank())))), "rank 0: the array is too short")
	Check(t.Close())
}

// overlap has every operation of every level in progress at once.
func overlap(c *skein.Comm) {
	type particle struct {
		Charge float32
		Owner  int16
	}
	t := Must(tree.New(c, binaryTree(5)))
	var finishes []func()
	for i := range t.Levels() {
		l := t.Level(i)
		for _, o := range []*tree.Operation[float64]{
			Must(tree.NewReduce[float64](l, 3000, tree.ListedCells)), Must(tree.NewMerge[float64](l, 3000)),
		} {
			finishes = append(finishes, startAgain(o, slices.Repeat([]float64{float64(c.Rank() + i)}, 3000*l.Total())))
		}
		for _, o := range []*tree.Operation[particle]{
			Must(tree.NewBroadcast[particle](l, 2, tree.WholeBlocks)), Must(tree.NewShare[particle](l, 2)),
		} {
			finishes = append(finishes, startAgain(o, slices.Repeat([]particle{{float32(i), int16(c.Rank())}}, 2*l.Total())))
		}
	}
	for _, finish := range slices.Backward(finishes) {
		finish()
	}
	Check(t.Close())
}

// startAgain runs an operation, starts it on the same input, and returns what finishes and compares.
func startAgain[T comparable](o *tree.Operation[T], data []T) func() {
	want := slices.Clone(data)
	Check(errors.Join(o.Run(want), o.Start(data)))
	return func() {
		Check(o.Finish())
		Assert(slices.Equal(data, want), "expected: the overlapped result equals the blocking one")
	}
}

func TestOverlapWithForwarding(t *testing.T) { onRanks(t, 13, overlap) }

func TestStartDoesNotWaitForOtherRanks(t *testing.T) {
	onRanks(t, 2, func(c *skein.Comm) {
		tr := Must(tree.New(c, flatTree(2)))
		reduce := Must(tree.NewReduce[int](tr.Level(1), 1<<16, tree.WholeBlocks))
		data := slices.Repeat([]int{1}, 2<<16)
		for turn := range 2 {
			if turn == c.Rank() {
				Check(reduce.Start(data))
			}
			Check(c.Barrier())
		}
		data[c.Rank()<<16] = 10
		Check(reduce.Finish())
		Equal(data[c.Rank()<<16:][:2], []int{11, 2})
		Check(tr.Close())
	})
}

func TestRanksThatDisagreeOnSegGetAnError(t *testing.T) {
	err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
		l := Must(tree.New(c, flatTree(2))).Level(1)
		return Must(tree.NewBroadcast[int](l, 1+c.Rank(), tree.WholeBlocks)).Run(make([]int, 4))
	})
	Refused(err, "tree: Run: the broadcast on level 1, with seg ")
}

// checkOrderOfSums uses values whose sum depends on the order.
func checkOrderOfSums(c *skein.Comm, t *tree.Tree, run runner[float64]) {
	values := []float64{1e16, 1, -1e16, 1, 1}
	want := values[c.Rank()]
	for rank, x := range values[:c.Size()] {
		if rank != c.Rank() {
			want += x
		}
	}
	data := slices.Repeat(values[c.Rank():][:1], c.Size())
	run(Must(tree.NewReduce[float64](t.Level(1), 1, tree.WholeBlocks)), data)
	Equal(data[c.Rank()], want)

	data = slices.Repeat(values[c.Rank():][:1], 7)
	run(Must(tree.NewMerge[float64](t.Level(0), 7)), data)
	first := slices.Clone(data)
	Check(skein.Bcast(c, first, 0))
	Equal(data, first)
}

func TestOrderOfSums(t *testing.T) {
	onRanks(t, 5, func(c *skein.Comm) {
		tr := Must(tree.New(c, flatTree(5)))
		checkOrderOfSums(c, tr, onHost)
		Check(tr.Close())
	})
}

func bytesSent(c *skein.Comm, f func()) int64 {
	before := c.Traffic().Bytes
	f()
	return Must(skein.AllreduceValue(c, c.Traffic().Bytes-before, skein.Sum))
}

func TestListedCellsHalveTheBytesOfAnOctree(t *testing.T) {
	side := unlessShort(64, 16)
	half := side / 2
	cells := octree.New(octree.Complete(side))
	onRanks(t, 4, func(c *skein.Comm) {
		tr := Must(tree.New(c, cells))
		leaves := tr.Level(tr.Levels() - 1)
		data := make([]float64, leaves.Total())
		sent := func(scope tree.Scope) int64 {
			return bytesSent(c, func() { Check(Must(tree.NewBroadcast[float64](leaves, 1, scope)).Run(data)) })
		}
		// Each rank has a column of half × half × side leaves, and lists two layers round it.
		Equal(sent(tree.WholeBlocks), int64(4*3*half*half*side*8))
		Equal(sent(tree.ListedCells), int64(4*((half+2)*(half+2)-half*half)*side*8))
		Check(tr.Close())
	})
}

func TestWithinCompressesAndHoldsOnTheResult(t *testing.T) {
	const seg, e = 4096, 1e-3
	t.Setenv("SKEIN_HISTORY", "0") // The same values go again and again.
	cells := flatTree(18)
	// Copies that agree are rounded the same way, so their errors add up. The
	// values have a range below 1, and a magnitude below 1.
	cells.Near = table(19, func(cell int) []int { return slices.Repeat([]int{1, 3, 6, 18}, min(cell, 1)) })
	random := rand.New(rand.NewPCG(1, 1))
	input := make([]float64, 18*seg)
	for i := range input {
		input[i] = 0.5 + 0.4*math.Sin(float64(i)/50) + 0.01*random.Float64()
	}
	onRanks(t, 6, func(c *skein.Comm) {
		tr := Must(tree.New(c, cells))
		l := tr.Level(1)
		measure := func(o *tree.Operation[float64]) ([]float64, int64) {
			var data []float64
			for local := range l.Total() {
				data = append(data, input[(l.Global(local)-1)*seg:][:seg]...)
			}
			return data, bytesSent(c, func() { Check(o.Run(data)) })
		}
		for _, plan := range []planner{tree.NewBroadcast[float64], tree.NewReduce[float64]} {
			want, exactBytes := measure(Must(plan(l, seg, tree.ListedCells)))
			for _, bound := range []codec.Bound{codec.Abs(e), codec.Rel(e), codec.Pointwise(e / 6)} {
				got, lossyBytes := measure(Must(plan(l, seg, tree.ListedCells, skein.Within(bound))))
				worst := 0.0
				for i := range got {
					worst = max(worst, math.Abs(got[i]-want[i]))
				}
				if worst = Must(skein.AllreduceValue(c, worst, skein.Max)); worst == 0 || worst > e || lossyBytes > exactBytes/2 {
					t.Errorf("%v: the error is %g, with %d bytes against %d", bound, worst, lossyBytes, exactBytes)
				}
			}
		}
		Check(tr.Close())
	}, skein.WithMode(skein.Always))
}

type planner func(*tree.Level, int, tree.Scope, ...skein.CallOption) (*tree.Operation[float64], error)

func TestRunsDoNotAllocate(t *testing.T) {
	const runs = 200
	onRanks(t, 3, func(c *skein.Comm) {
		tr := Must(tree.New(c, octree.New(octree.Complete(8))))
		tr.SetTiming(true)
		root, leaves := tr.Level(0), tr.Level(3)
		data := make([]float32, leaves.Total())
		operations := []*tree.Operation[float32]{
			Must(tree.NewBroadcast[float32](leaves, 1, tree.ListedCells)), Must(tree.NewReduce[float32](leaves, 1, tree.ListedCells)),
			Must(tree.NewMerge[float32](root, 9)), Must(tree.NewShare[float32](root, 9)),
		}
		all := func() {
			for _, o := range operations {
				Check(o.Run(data))
			}
		}
		if c.Rank() > 0 {
			for range runs + 1 {
				all()
			}
		} else if allocations := testing.AllocsPerRun(runs, all); allocations != 0 {
			t.Errorf("%v allocations in each run", allocations)
		}
		Check(tr.Close())
	}, skein.WithCheck(false))
}

func TestMergeAndShareOfAnyLength(t *testing.T) {
	onRanks(t, 3, func(c *skein.Comm) {
		tr := Must(tree.New(c, flatTree(3)))
		merge, share := Must(tree.NewMerge[int](tr.Level(0), 0)), Must(tree.NewShare[int](tr.Level(0), 0))
		for _, n := range []int{5, 1, 0, 1000} {
			sums, copies := slices.Repeat([]int{c.Rank() + 1}, n), slices.Repeat([]int{c.Rank() + 1}, n)
			Check(errors.Join(merge.Run(sums), share.Run(copies)))
			Equal([][]int{sums, copies}, [][]int{slices.Repeat([]int{6}, n), slices.Repeat([]int{1}, n)})
		}
		Check(tr.Close())
	})
}

func TestASegOfZeroOnSomeRanksIsAnError(t *testing.T) {
	for name, plan := range map[string]func(*tree.Tree, int) (*tree.Operation[int], error){
		"merge": func(t *tree.Tree, seg int) (*tree.Operation[int], error) { return tree.NewMerge[int](t.Level(0), seg) },
		"share": func(t *tree.Tree, seg int) (*tree.Operation[int], error) { return tree.NewShare[int](t.Level(0), seg) },
		"broadcast": func(t *tree.Tree, seg int) (*tree.Operation[int], error) {
			return tree.NewBroadcast[int](t.Level(1), seg, tree.ListedCells)
		},
		"reduce": func(t *tree.Tree, seg int) (*tree.Operation[int], error) {
			return tree.NewReduce[int](t.Level(1), seg, tree.WholeBlocks)
		},
	} {
		for _, segs := range [][]int{{0, 1}, {1, 0}, {0, 1, 1}, {1, 1, 0}, {0, 0, 1}} {
			err := skein.RunLocal(t.Context(), len(segs), func(c *skein.Comm) error {
				seg := segs[c.Rank()]
				return Must(plan(Must(tree.New(c, flatTree(len(segs)))), seg)).Run(make([]int, seg*len(segs)))
			})
			Refused(err, "tree: Run: the "+name, "and this rank expects")
		}
	}
}

func TestRanksThatDifferInSegAreToldTheValues(t *testing.T) {
	for _, segs := range [][2]int{{2, 3}, {3, 2}} {
		err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
			seg := segs[c.Rank()]
			return Must(tree.NewShare[int](Must(tree.New(c, flatTree(2))).Level(0), seg)).Run(make([]int, seg))
		})
		Refused(err, fmt.Sprintf("tree: Run: the share on level 0, with seg %d and an array of %[1]d values on this rank", segs[1]),
			fmt.Sprintf("rank 0 sent %d values", segs[0]))
		Assert(!strings.Contains(err.Error(), "Finish"), "the error names a call that the program did not make: %v", err)
	}
}
