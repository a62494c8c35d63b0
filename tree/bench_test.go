package tree_test

import (
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/testkit/octree"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

// BenchmarkSetUp times one rank of 4,096 on octrees of two sizes, in turn.
func BenchmarkSetUp(b *testing.B) {
	trees := []tree.Cells{octree.New(100_000), octree.New(1_000_000)}
	var total [2]time.Duration
	for b.Loop() {
		for i, cells := range trees {
			start := time.Now()
			Must(tree.SetUpAlone(cells, 500, 4096))
			total[i] += time.Since(start)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total[0].Seconds()/float64(b.N), "s/100k-cells")
	b.ReportMetric(total[1].Seconds()/float64(b.N), "s/1M-cells")
	b.ReportMetric(total[1].Seconds()/total[0].Seconds(), "ratio")
	b.ReportMetric(float64(len(trees[1].Near.Columns)+len(trees[1].Far.Columns)), "entries/1M-cells")
}
