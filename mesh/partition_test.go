package mesh_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
)

var clouds = []func(*rand.Rand) float64{
	(*rand.Rand).Float64,
	func(r *rand.Rand) float64 { return math.Pow(r.Float64(), 12) },
	func(r *rand.Rand) float64 { return float64(r.IntN(2)) },
	func(*rand.Rand) float64 { return 3 },
	func(r *rand.Rand) float64 { return (2*r.Float64() - 1) * math.MaxFloat64 },
}

// checkPartition has about the given number of points in all, of which every third rank has none.
func checkPartition(m *phase.Messenger, seed, points int) {
	c, dimensions := m.Comm(), 1+seed%3
	random := rand.New(rand.NewPCG(uint64(seed), uint64(c.Rank())))
	count := points / c.Size() * (2 - c.Rank()%3)
	coordinates, weights := make([]float64, count*dimensions), make([]float64, count)
	for i := range coordinates {
		coordinates[i] = clouds[seed%len(clouds)](random)
	}
	for i := range weights {
		if weights[i] = 1; seed%4 >= 2 {
			weights[i] = float64(random.IntN(10))
		}
	}
	given := [][]float64{nil, make([]float64, count), weights, weights}[seed%4]
	owners := Must(mesh.Partition(m, coordinates, dimensions, given))
	Equal(Must(mesh.Partition(m, coordinates, dimensions, given)), owners)
	load := 0.0
	for _, w := range Must(mesh.Migrate(m, nil, weights, owners)) {
		load += w
	}
	mean, heaviest := Must(skein.Summarize(c, load)).Mean, float64(1+seed%4/2*8)
	Assert(math.Abs(load-mean) <= heaviest, "this rank's load is %v, and the mean %v", load, mean)
}

func TestPartitionsAreEven(t *testing.T) {
	for seed := range 60 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			points := 2 * seed * seed
			if seed%8 == 3 {
				points = 70_000 // enough for several sorters
			}
			onRanks(t, 1+seed%7, func(m *phase.Messenger) { checkPartition(m, seed, points) })
		})
	}
}

// On a grid with one point for each rank, the owners are the places along the curve.
func TestSuccessiveRanksGetAdjacentPoints(t *testing.T) {
	for dimensions, side := range map[int]int{1: 16, 2: 16, 3: 8} {
		ranks := int(math.Pow(float64(side), float64(dimensions)))
		Check(skein.RunLocal(t.Context(), ranks, withMessenger(func(m *phase.Messenger) {
			c := m.Comm()
			var point [3]float64
			for axis, rest := 0, c.Rank(); axis < dimensions; axis, rest = axis+1, rest/side {
				point[axis] = float64(rest%side) - 2
			}
			own := Must(mesh.Migrate(m, nil, [][3]float64{point}, Must(mesh.Partition(m, point[:dimensions], dimensions, nil))))
			Equal(len(own), 1)
			all := Must(skein.GatherValue(c, own[0], 0))
			for i := 1; i < len(all); i++ {
				a, b := all[i-1], all[i]
				Assert(math.Abs(a[0]-b[0])+math.Abs(a[1]-b[1])+math.Abs(a[2]-b[2]) == 1, "the curve goes from %v to %v", a, b)
			}
		})))
	}
}

func TestSeveralSortersKeepTheOrderOfTheCurve(t *testing.T) {
	const ranks, each = 5, 20_000
	onRanks(t, ranks, func(m *phase.Messenger) {
		line := make([]float64, each)
		for i := range line {
			line[i] = float64((i*ranks + m.Comm().Rank()) * 7919 % (ranks * each))
		}
		for i, owner := range Must(mesh.Partition(m, line, 1, nil)) {
			Equal(owner, int(line[i])/each)
		}
	})
}

func badPoints(m *phase.Messenger) {
	c, point := m.Comm(), []float64{1, 2}
	for _, bad := range []struct {
		coordinates []float64
		dimensions  int
		weights     []float64
		text        string
	}{
		{point, 4, nil, "the number of dimensions is 4, outside 1 to 3"},
		{point[:1], 2, nil, "1 coordinates are not"},
		{point, 2, point, "there are 1 points and 2 weights"},
		{point, 2, []float64{-1}, "point 0 has the weight -1"},
		{[]float64{0, 0, 0, math.NaN()}, 2, nil, "point 1 has the coordinate NaN"},
		{slices.Repeat(point, 2), 2, []float64{1e308, 1e308}, "the weights add up to more than"},
	} {
		if c.Rank() > 0 {
			bad.coordinates, bad.dimensions, bad.weights = point, 2, nil
		}
		Refused(ErrorOf(mesh.Partition(m, bad.coordinates, bad.dimensions, bad.weights)), "mesh: Partition: ", bad.text)
	}
	if c.Size() > 1 {
		Refused(ErrorOf(mesh.Partition(m, point, 1+c.Rank()%2, nil)), "some ranks pass 1 dimensions, and others 2")
	}
}
