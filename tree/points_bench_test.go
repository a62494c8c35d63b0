package tree_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

// BenchmarkFromPoints gives the time of FromPoints, lists included, over that of sorting one coordinate of the points.
func BenchmarkFromPoints(b *testing.B) {
	for _, points := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(points), func(b *testing.B) {
			coordinates := cloud("uniform", points)
			var build, sort time.Duration
			for b.Loop() {
				start := time.Now()
				Must(tree.FromPoints(coordinates, tree.Clustering{}))
				built := time.Now()
				slices.Sort(slices.Clone(coordinates[:points]))
				build, sort = build+built.Sub(start), sort+time.Since(built)
			}
			b.ReportMetric(build.Seconds()*1e9/float64(b.N), "ns/op")
			b.ReportMetric(build.Seconds()/sort.Seconds(), "ratio")
		})
	}
}
