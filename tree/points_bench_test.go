package tree_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

// bisectBySorting is the obvious way to order the points: it sorts each cell's along its longest side. It builds no lists.
func bisectBySorting(coordinates []float64, points []int) {
	if len(points) <= 64 {
		return
	}
	longest, length := 0, 0.0
	for axis := range 3 {
		low, high := math.Inf(1), math.Inf(-1)
		for _, i := range points {
			low, high = min(low, coordinates[3*i+axis]), max(high, coordinates[3*i+axis])
		}
		if high-low > length {
			longest, length = axis, high-low
		}
	}
	slices.SortFunc(points, func(i, j int) int { return cmp.Compare(coordinates[3*i+longest], coordinates[3*j+longest]) })
	bisectBySorting(coordinates, points[:len(points)/2])
	bisectBySorting(coordinates, points[len(points)/2:])
}

// BenchmarkFromPoints gives the time of FromPoints, lists included, over that of sorting one coordinate of the points,
// and over that of bisectBySorting.
func BenchmarkFromPoints(b *testing.B) {
	for _, points := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(points), func(b *testing.B) {
			coordinates, order := cloud("uniform", points), make([]int, points)
			var build, sort, bisect time.Duration
			clock := func(total *time.Duration, f func()) {
				start := time.Now()
				f()
				*total += time.Since(start)
			}
			for b.Loop() {
				clock(&build, func() { Must(tree.FromPoints(coordinates, tree.Clustering{})) })
				clock(&sort, func() { slices.Sort(slices.Clone(coordinates[:points])) })
				for i := range order {
					order[i] = i
				}
				clock(&bisect, func() { bisectBySorting(coordinates, order) })
			}
			b.ReportMetric(build.Seconds()*1e9/float64(b.N), "ns/op")
			b.ReportMetric(build.Seconds()/sort.Seconds(), "x-one-sort")
			b.ReportMetric(build.Seconds()/bisect.Seconds(), "x-bisection")
		})
	}
}
