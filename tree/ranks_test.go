package tree_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

// weighed gives cells random weights, of which some are zero and some large. For every seventh seed all are zero.
func weighed(cells tree.Cells, seed uint64) tree.Cells {
	random := rand.New(rand.NewPCG(seed, 3))
	cells.Weights = make([]float64, len(cells.Children))
	for cell, children := range cells.Children {
		if seed%7 != 0 && (children == 0 || random.IntN(8) == 0) {
			cells.Weights[cell] = float64(random.IntN(4)) * random.ExpFloat64()
		}
	}
	return cells
}

func TestWeightedTreesMatchTheModel(t *testing.T) {
	for seed := range unlessShort(100, 30) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			cells := weighed(randomTree(uint64(seed)), uint64(seed))
			onRanks(t, 1+seed%13, func(c *skein.Comm) {
				checkAgainstModel(c, cells, seed)
				// The balanced ranks obey the rules that chosen ones must.
				balanced := Must(tree.New(c, cells))
				Check(Must(tree.New(c, cells, tree.WithRanks(balanced.Ranks))).Close())
				Check(balanced.Close())
			})
		})
	}
}

// loads gives the weight that the busiest rank leads, over the mean, and the most cells of any replicated block.
func loads(cells tree.Cells, ranks int) (busiest float64, replicated int) {
	cells.Near, cells.Far = tree.Table{}, tree.Table{}
	m := newModel(cells, ranks).withRanksOf(Must(tree.SetUpAlone(cells, 0, ranks)))
	led, total, blocks := make([]float64, ranks), 0.0, map[[2]int]int{}
	for cell, weight := range cells.Weights {
		led[m.leader[cell]] += weight
		total += weight
		if block := pair(m.level[cell], m.leader[cell]); m.end[cell] > m.leader[cell]+1 {
			blocks[block]++
			replicated = max(replicated, blocks[block])
		}
	}
	return slices.Max(led) / total * float64(ranks), replicated
}

func cloud(name string, points int) []float64 {
	random, coordinates := rand.New(rand.NewPCG(4, 5)), make([]float64, 3*points)
	for i := range coordinates {
		coordinates[i] = clouds[name](random)
	}
	return coordinates
}

func TestFromPointsBalancesAnyNumberOfRanks(t *testing.T) {
	cells := Must(tree.FromPoints(cloud("uniform", 1<<16), tree.Clustering{LeafSize: 16, Separation: 0.01})).Cells
	worst, most := 0.0, 0
	for ranks := 1; ranks <= 130; ranks++ {
		busiest, replicated := loads(cells, ranks)
		if oneLeaf := float64(ranks) / 4096; busiest > 1.03+oneLeaf || replicated > 128 {
			t.Errorf("on %d ranks the busiest has %.3f times the mean, and a replicated block has %d cells", ranks, busiest, replicated)
		}
		worst, most = max(worst, busiest), max(most, replicated)
	}
	t.Logf("the busiest rank has up to %.3f times the mean, and a replicated block up to %d cells", worst, most)
}

// adaptiveOctree splits the unit cube until no leaf has over 32 points, and weighs the leaves by their points.
func adaptiveOctree(coordinates []float64) (cells tree.Cells) {
	for queue := [][][]float64{slices.Collect(slices.Chunk(coordinates, 3))}; len(queue) > 0; queue = queue[1:] {
		if len(queue[0]) <= 32 {
			cells.Children, cells.Weights = append(cells.Children, 0), append(cells.Weights, float64(len(queue[0])))
			continue
		}
		var octants [8][][]float64
		for _, point := range queue[0] {
			octant := 0
			for axis, x := range point {
				half, rest := math.Modf(2 * x)
				octant, point[axis] = 2*octant+int(half), rest
			}
			octants[octant] = append(octants[octant], point)
		}
		cells.Children, cells.Weights, queue = append(cells.Children, 8), append(cells.Weights, 0), append(queue, octants[:]...)
	}
	return cells
}

func TestWeightsBalanceAClusteredOctree(t *testing.T) {
	random, blob := rand.New(rand.NewPCG(6, 7)), make([]float64, 3<<17)
	for i := range blob {
		blob[i] = 0.3 + 0.01*random.NormFloat64()
	}
	for name, coordinates := range map[string][]float64{"in a corner": cloud("clustered", 1<<17), "in a ball": blob} {
		cells := adaptiveOctree(coordinates)
		for _, ranks := range []int{2, 3, 7, 24, 56, 64} {
			busiest, replicated := loads(cells, ranks)
			t.Logf("%s on %d ranks: %.3f times the mean, and up to %d cells in a replicated block", name, ranks, busiest, replicated)
			if busiest > 1.1 {
				t.Errorf("%s on %d ranks: the busiest has %.3f times the mean", name, ranks, busiest)
			}
		}
	}
}

func TestALongChainOfHeavyCellsMatchesTheModel(t *testing.T) {
	cells := adaptiveOctree(cloud("clustered", 1<<15))
	if busiest, _ := loads(cells, 12); busiest > 1.1 {
		t.Errorf("the busiest rank has %.3f times the mean", busiest)
	}
	onRanks(t, 12, func(c *skein.Comm) {
		checkAgainstModel(c, cells, 1)
		balanced := Must(tree.New(c, cells))
		Check(Must(tree.New(c, cells, tree.WithRanks(balanced.Ranks))).Close())
		Check(balanced.Close())
	})
}

// chosenRanks replicates level 1 on all ranks, and gives the last rank all leaves but the first.
func chosenRanks(c *skein.Comm) {
	cells, size := binaryTree(3), c.Size()
	last := pair(size-1, size)
	good := [][2]int{{0, size}, {0, size}, {0, size}, {0, 1}, last, last, last}
	with := func(cell int, ranks [2]int) (*tree.Tree, error) {
		all := slices.Clone(good)
		all[cell] = ranks
		return tree.New(c, cells, tree.WithRanks(func(cell int) (int, int) { return all[cell][0], all[cell][1] }))
	}
	t := Must(with(0, good[0]))
	m := newModel(cells, size).withRanksOf(t)
	for cell, ranks := range good {
		Equal(pair(t.Ranks(cell)), ranks)
	}
	m.checkLayout(t, c.Rank())
	checkOperations(m, t, c.Rank(), 2, real64, onHost)
	Check(t.Close())

	Refused(ErrorOf(with(0, pair(0, size+1))), fmt.Sprintf("gives the root the ranks [0, %d)", size+1))
	Refused(ErrorOf(with(4, pair(0, 0))), "gives cell 4 the ranks [0, 0), and they must be one or more of its parent's")
	Refused(ErrorOf(with(6, pair(size, size+1))), "one or more of its parent's")
	if size > 1 {
		Refused(ErrorOf(with(6, pair(0, 1))), "must equal or follow those of cell 5")
		Refused(ErrorOf(with(3, last)), "must have that block's leader, 0")
		Refused(ErrorOf(with(4, good[3+min(c.Rank(), 1)])), "Weights or WithRanks gives the cells other ranks than on rank 0")
	}
}

func TestSizedRefusesBadSizes(t *testing.T) {
	onRanks(t, 1, func(c *skein.Comm) {
		tr := Must(tree.New(c, flatTree(2)))
		for text, sizes := range map[string][]int64{
			"there are 1 sizes, and level 1 has 2 local cells":     {1},
			"local cell 1 has the size -3":                         {1, -3},
			"local cell 1 has the size 2, which is outside 0 to 0": {math.MaxInt64, 2},
		} {
			_, _, err := tr.Level(1).Sized(sizes)
			Refused(err, "tree: Sized: "+text)
		}
		view, _, err := tr.Level(1).Sized([]int64{3, 4})
		Check(err)
		Refused(Must(tree.NewShare[int](view, 2)).Run(make([]int, 13)), "holds 13 values, and the sizes of level 1 with seg 2 need 14")
		Check(tr.Close())
	})
}

func TestCheckingModeSpoilsCopiesUntilTheyArrive(t *testing.T) {
	onRanks(t, 2, func(c *skein.Comm) {
		tr := Must(tree.New(c, flatTree(2)))
		o, data := Must(tree.NewBroadcast[float64](tr.Level(1), 1, tree.WholeBlocks)), []float64{1, 2}
		if c.Rank() == 0 {
			Check(o.Start(data))
			Assert(data[0] == 1 && math.IsNaN(data[1]), "after Start the array is %v", data)
		}
		if Check(c.Barrier()); c.Rank() == 1 {
			Check(o.Start(data))
		}
		Check(o.Finish())
		Equal(data, []float64{1, 2})
		Check(tr.Close())
	}, skein.WithCheck(true))
}
