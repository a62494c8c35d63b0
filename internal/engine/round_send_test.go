package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
)

func sineOf(n int) []float64 {
	values, noise := make([]float64, n), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = 0.999*math.Sin(float64(i)/100) + 0.001*noise.Float64()
	}
	return values
}

func prepared(t *testing.T, values []float64, bound codec.Bound, counters *report.Counters) (copied []float64, rounded bool) {
	t.Helper()
	j, copied := NewJob(new(config.Settings), counters, channel.NewPool(false)), make([]float64, len(values))
	rounded, _, err := j.PrepareSend(&Send{Buffer: Direct(memory.Bytes(values)), Width: 8, Bound: bound, Copy: memory.Bytes(copied)})
	if err != nil {
		t.Fatal(err)
	}
	return copied, rounded
}

func TestRoundedSendKeepsItsBoundAndItsSpecialValues(t *testing.T) {
	for _, n := range []int{1000, 1 << 18} {
		values := sineOf(n)
		values[3], values[4], values[5], values[6] = math.NaN(), math.Inf(-1), 5e-324, 9.97e36
		for bound, allowed := range map[codec.Bound]float64{codec.Abs(1e-3): 1e-3, codec.Rel(1e-4): 2e-4, codec.Pointwise(1e-5): 1e-5} {
			copied, rounded := prepared(t, values, bound, nil)
			if !rounded || !slices.Equal(memory.Bytes(copied[3:6]), memory.Bytes(values[3:6])) {
				t.Fatalf("%v: rounded is %v, and the special values are %v", bound, rounded, copied[3:6])
			}
			var worst float64
			for i := 7; i < n; i++ {
				worst = max(worst, math.Abs(copied[i]-values[i]))
			}
			if worst > allowed || worst < allowed/4 {
				t.Errorf("%v on %d values: the largest error is %g", bound, n, worst)
			}
		}
	}
}

func TestSendWithoutARangeGoesExactly(t *testing.T) {
	if _, rounded := prepared(t, slices.Repeat([]float64{math.Pi}, 1<<16), codec.Rel(0.1), nil); rounded {
		t.Error("a constant was rounded")
	}
}

func TestCoarsenedToleranceIsNoLargerAndFewAreDistinct(t *testing.T) {
	distinct := map[float64]bool{}
	for x := 1.0; x < 1024; x *= 1.001 {
		if distinct[coarsened(x)] = true; coarsened(x) > x || coarsened(x) < x/1.091 {
			t.Fatalf("%g becomes %g", x, coarsened(x))
		}
	}
	if len(distinct) != 80 {
		t.Errorf("ten octaves have %d tolerances", len(distinct))
	}
	for _, x := range []float64{0, 5e-324, 3e-323, math.MaxFloat64} {
		if !(coarsened(x) <= x) {
			t.Errorf("%g becomes %g", x, coarsened(x))
		}
	}
}

func TestSendIsEstimatedAsTheCodecCompressesIt(t *testing.T) {
	values := sineOf(1 << 16)
	for _, bound := range []codec.Bound{{}, codec.Abs(1e-6)} {
		var counters report.Counters
		prepared(t, values, bound, &counters)
		frame, err := codec.Encode(nil, values, bound, codec.Fast)
		if err != nil {
			t.Fatal(err)
		}
		if z := counters.Totals().Calls[config.Send].Compressed; z.Raw != 8<<16 || math.Abs(float64(z.Wire)/float64(len(frame))-1) > 0.1 {
			t.Errorf("%v: the estimate is %+v, and the codec's frame has %d bytes", bound, z, len(frame))
		}
	}
}
