package vecop_test

import (
	"fmt"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

func rootsCostAReduce(w *world, s *space, x *vector) {
	const n = 1000
	for root := range w.ranks {
		got, indices, want := make([]float64, n), list{}, list{}
		ranktest.Check(s.Apply(vecop.GetRange(got, x, 0).Root(root), multiplesOf(7).On(&indices).Root(root)))
		values := make([]float64, n)
		if w.rank == root {
			for i := 0; i < s.Len(); i += 7 {
				want.indices = append(want.indices, i)
			}
			values = ramp[:n]
		}
		ranktest.Equal(got, values)
		ranktest.Equal(indices, want)
	}
	if w.ranks == 1 {
		return
	}
	before := w.comm.Traffic().Bytes
	ranktest.Check(s.Apply(vecop.GetRange(make([]float64, n), x, 0).Root(0)))
	sent := ranktest.Must(skein.AllreduceValue(w.comm, w.comm.Traffic().Bytes-before, skein.Sum))
	ranktest.Assert(sent < int64(w.ranks-1)*8*n*3/2, "%d ranks sent %d bytes", w.ranks, sent)

	ranktest.Refused(s.Apply(vecop.GetRange(make([]float64, n), x, 0).Root(w.rank)), "the ranks differ")
	ranktest.Refused(s.Apply(vecop.GetRange(make([]float64, n), x, 0).Root(0), multiplesOf(13).On(&list{}).Window(0, 20, 0).Root(0)), "unlucky")
}

func TestResultsPrintAsNumbers(t *testing.T) {
	s := ranktest.Must(vecop.NewSpace[float64](nil, 2))
	x := ranktest.Must(s.Wrap([]float64{3, -4}))
	var (
		norm      vecop.Norm
		exactNorm vecop.ExactNorm
		sum       vecop.Exact[float64]
		least     vecop.Element[float64]
	)
	ranktest.Check(s.Apply(vecop.Norm2(&norm, x), vecop.ReproducibleNorm2(&exactNorm, x), vecop.ReproducibleSum(&sum, x), vecop.Min(&least, x)))
	if got, want := fmt.Sprintf("%v %.2f %+.1e|%4g|%v", norm, exactNorm, sum, least, &sum), "5 5.00 -1.0e+00|  -4|-1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
