package halo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

const centreWeight, sideWeight = 0.4, 0.1

// plainSevenPoint is the peer: a loop over n³ cells inside one layer of ghosts,
// with no bounds check in its inner loop.
func plainSevenPoint(dst, src []float64, n int) {
	row, plane := n+2, (n+2)*(n+2)
	for z := 1; z <= n; z++ {
		for y := 1; y <= n; y++ {
			at := z*plane + y*row + 1
			out := dst[at:][:n]
			c, w, e := src[at:][:n], src[at-1:][:n], src[at+1:][:n]
			s, north, d, u := src[at-row:][:n], src[at+row:][:n], src[at-plane:][:n], src[at+plane:][:n]
			for i := range out {
				out[i] = centreWeight*c[i] + sideWeight*(w[i]+e[i]+s[i]+north[i]+d[i]+u[i])
			}
		}
	}
}

func sevenPointKernel(dst []float64, src [][]float64, _ Point) {
	n := len(dst)
	c, w, e, s, north, d, u := src[0][:n], src[1][:n], src[2][:n], src[3][:n], src[4][:n], src[5][:n], src[6][:n]
	for i := range dst {
		dst[i] = centreWeight*c[i] + sideWeight*(w[i]+e[i]+s[i]+north[i]+d[i]+u[i])
	}
}

// BenchmarkStencil takes turns between the plain loop, Apply and ApplyFunc, and
// reports the speed of the last two over that of the first, from median times.
func BenchmarkStencil(b *testing.B) {
	for _, n := range []int{64, 192} {
		for _, depth := range []int{1, 8} {
			for name, brick := range []([]int){nil, {8}} {
				cfg := Config{Size: []int{n, n, n}, Depth: []int{depth}, Brick: brick}
				b.Run(fmt.Sprintf("cells=%d/depth=%d/brick=%s", n, depth, []string{"default", "8"}[name]), func(b *testing.B) {
					runLocal(b, 1, func(c *skein.Comm) error { return raceStencils(b, ranktest.Must(NewLayout(c, cfg))) })
				})
			}
		}
	}
}

func raceStencils(b *testing.B, l *Layout) error {
	n, owned := l.size[0], l.Owned()
	ghosted := Box{Point{-1, -1, -1}, Point{n + 1, n + 1, n + 1}}
	in, out := make([]float64, l.Count(ghosted)), make([]float64, l.Count(ghosted))
	for i := range in {
		in[i] = float64(i % 101)
	}
	src, dst := ranktest.Must(NewArray[float64](l, 1)), ranktest.Must(NewArray[float64](l, 1))
	ranktest.Check(src.CopyFrom(in, 0, ghosted))
	s := ranktest.Must(NewStencil[float64](l, sevenPoint(centreWeight, sideWeight)...))
	sweeps := []func(){
		func() { plainSevenPoint(out, in, n) },
		func() { ranktest.Check(s.Apply(dst, 0, src, owned)) },
		func() { ranktest.Check(s.ApplyFunc(dst, 0, src, sevenPointKernel, owned)) },
	}
	times := make([][]float64, len(sweeps))
	for range b.N {
		for i, sweep := range sweeps {
			began := time.Now()
			sweep()
			times[i] = append(times[i], float64(time.Since(began)))
			if got, want := dst.At(0, Point{}), out[(n+2)*(n+3)+1]; i > 0 && math.Abs(got-want) > 1e-12 {
				return fmt.Errorf("sweep %d gives %v, and the plain loop %v", i, got, want)
			}
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[b.N/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0)/float64(l.Count(owned)), "plain-ns/cell")
	b.ReportMetric(median(0)/median(1), "Apply/plain")
	b.ReportMetric(median(0)/median(2), "ApplyFunc/plain")
	return errors.Join(src.Close(), dst.Close())
}
