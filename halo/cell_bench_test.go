package halo

import (
	"fmt"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

// BenchmarkAt adds up the six neighbors of every cell, and reports the time of one call.
func BenchmarkAt(b *testing.B) {
	const n = 64
	for name, brick := range []([]int){nil, {8}} {
		b.Run("brick="+[]string{"default", "8"}[name], func(b *testing.B) {
			runLocal(b, 1, func(c *skein.Comm) error {
				l := ranktest.Must(NewLayout(c, Config{Size: []int{n, n, n}, Depth: []int{1}, Brick: brick}))
				a := ranktest.Must(NewHeapArray[float64](l, 1))
				for _, v := range a.Cells(0, l.Stored()) {
					*v = 1
				}
				for b.Loop() {
					if sum := sumOfNeighbors(a, n); sum != 6*n*n*n {
						return fmt.Errorf("the sum is %v", sum)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*6*n*n*n), "ns/At")
				return nil
			})
		})
	}
}

func sumOfNeighbors(a *Array[float64], n int) (sum float64) {
	for z := range n {
		for y := range n {
			for x := range n {
				sum += a.At(0, Point{x - 1, y, z}) + a.At(0, Point{x + 1, y, z}) +
					a.At(0, Point{x, y - 1, z}) + a.At(0, Point{x, y + 1, z}) +
					a.At(0, Point{x, y, z - 1}) + a.At(0, Point{x, y, z + 1})
			}
		}
	}
	return sum
}
