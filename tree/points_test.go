package tree_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

var clouds = map[string]func(*rand.Rand) float64{
	"uniform":   (*rand.Rand).Float64,
	"clustered": func(r *rand.Rand) float64 { return math.Pow(r.Float64(), 12) },
	"signed": func(r *rand.Rand) float64 {
		return math.Copysign(float64(r.IntN(3))*math.Pow(10, float64(r.IntN(200)-100)), r.NormFloat64())
	},
	"repeated":   func(r *rand.Rand) float64 { return float64(r.IntN(2)) },
	"coincident": func(*rand.Rand) float64 { return 3 },
}

func TestFromPointsCoversEachPairOnce(t *testing.T) {
	for name, coordinate := range clouds {
		for seed := range uint64(25) {
			random := rand.New(rand.NewPCG(seed, 1))
			how := tree.Clustering{Dimensions: 1 + random.IntN(4), LeafSize: 1 + random.IntN(9), Children: 2 + random.IntN(7), Separation: 0.1 + random.Float64()}
			coordinates := make([]float64, how.Dimensions*(1+random.IntN(1+8*int(seed))))
			for i := range coordinates {
				coordinates[i] = coordinate(random)
			}
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				onRanks(t, 1, func(c *skein.Comm) {
					g := Must(tree.FromPoints(coordinates, how))
					Check(Must(tree.New(c, g.Cells)).Close())
					checkCells(g, coordinates, how)
					checkPairs(g, coordinates, how)
				})
			})
		}
	}
}

func checkCells(g *tree.Geometry, coordinates []float64, how tree.Clustering) {
	m := newModel(g.Cells, 1)
	joined := make([][]int, len(g.Children))
	for cell := 1; cell < len(joined); cell++ {
		joined[m.parent[cell]] = append(joined[m.parent[cell]], g.Points(cell)...)
	}
	for cell, children := range g.Children {
		points := g.Points(cell)
		Equal(children == 0, m.level[cell] == len(m.levels)-1)
		if children > 0 {
			Equal(points, joined[cell])
			checkCut(g, coordinates, cell, slices.Index(m.parent[1:], cell)+1+children/2)
		} else {
			Assert(len(points) >= 1 && len(points) <= how.LeafSize, "expected: a leaf's size is legal")
		}
		low, high := g.Box(cell)
		for axis := range how.Dimensions {
			var along []float64
			for _, i := range points {
				along = append(along, coordinates[i*how.Dimensions+axis])
			}
			Equal([]float64{low[axis], high[axis]}, []float64{slices.Min(along), slices.Max(along)})
		}
	}
}

// checkCut checks that a cell's points are divided along its longest side, and then by index, before its child middle.
func checkCut(g *tree.Geometry, coordinates []float64, cell, middle int) {
	low, high := g.Box(cell)
	longest := 0
	for axis := range low {
		if high[axis]-low[axis] > high[longest]-low[longest] {
			longest = axis
		}
	}
	order := func(i, j int) int {
		return cmp.Or(cmp.Compare(coordinates[i*len(low)+longest], coordinates[j*len(low)+longest]), i-j)
	}
	points := g.Points(cell)
	if at := slices.Index(points, g.Points(middle)[0]); at > 0 {
		Assert(order(slices.MaxFunc(points[:at], order), slices.MinFunc(points[at:], order)) < 0, "cell %d is not cut along axis %d", cell, longest)
	}
}

func distance(a, b []float64) (d float64) {
	for i := range a {
		d = math.Hypot(d, a[i]-b[i])
	}
	return d
}

func checkPairs(g *tree.Geometry, coordinates []float64, how tree.Clustering) {
	points := slices.Collect(slices.Chunk(coordinates, how.Dimensions))
	covered := make([]int, len(points)*len(points))
	cover := func(a, b int, least float64) {
		for _, i := range g.Points(a) {
			for _, j := range g.Points(b) {
				covered[i*len(points)+j]++
				if distance(points[i], points[j]) < least*(1-1e-12) {
					panic(fmt.Sprintf("points %d and %d are too close for far cells", i, j))
				}
			}
		}
	}
	for a, children := range g.Children {
		for _, b := range g.Far.Row(a) {
			Assert(slices.Contains(g.Far.Row(b), a), "expected: far is symmetric")
			cover(a, b, max(how.Separation*distance(g.Box(a)), 1e-300))
		}
		for _, b := range g.Near.Row(a) {
			if children == 0 {
				cover(a, b, 0)
			}
		}
	}
	Equal(pair(slices.Min(covered), slices.Max(covered)), pair(1, 1))
}

func TestFromPointsKeepsNearListsShort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	coordinates := make([]float64, 2*20_000)
	for i := range coordinates {
		coordinates[i] = random.Float64()
	}
	g := Must(tree.FromPoints(coordinates, tree.Clustering{Dimensions: 2, LeafSize: 16}))
	if cells := len(g.Children); cells != 4095 || len(g.Near.Columns) > 16*cells {
		t.Errorf("%d cells have %d near entries", cells, len(g.Near.Columns))
	}
}

func TestFromPointsRefusesBadInput(t *testing.T) {
	point := []float64{1, 2, 3}
	for _, bad := range []struct {
		coordinates []float64
		how         tree.Clustering
		text        string
	}{
		{nil, tree.Clustering{}, "0 coordinates are not one or more points of 3 each"},
		{point, tree.Clustering{Dimensions: 2}, "3 coordinates are not"},
		{[]float64{0, 0, 0, 0, math.NaN(), 0}, tree.Clustering{}, "point 1 has the coordinate NaN"},
		{[]float64{0, -1e200, 0}, tree.Clustering{}, "point 0 has the coordinate -1e+200"},
		{point, tree.Clustering{Dimensions: -1}, "dimensions is -1"},
		{point, tree.Clustering{LeafSize: -1}, "leaf size is -1"},
		{point, tree.Clustering{Children: 1}, "children is 1"},
		{point, tree.Clustering{Separation: math.NaN()}, "separation is NaN"},
	} {
		t.Run(bad.text, func(*testing.T) { Refused(ErrorOf(tree.FromPoints(bad.coordinates, bad.how)), bad.text) })
	}
}
