package vecop_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

// reproducible compares with arbitrary precision, so passing on every back end and
// rank count shows that they all give the same bits.
func reproducible(c *skein.Comm) error {
	w, r := newWorld(c), rand.New(rand.NewPCG(8, 9))
	for _, exponents := range [][2]int{{0, 1}, {-40, 40}, {-500, 500}, {1000, 1024}, {-1074, -1000}} {
		data := make([]float64, 5000)
		for i := range data {
			data[i] = math.Ldexp(2*r.Float64()-1, exponents[0]+r.IntN(exponents[1]-exponents[0]))
			if i > len(data)/2+1 {
				data[i] = -data[len(data)-i]
			}
		}
		sum, dot, squares := new(big.Float).SetPrec(4400), new(big.Float).SetPrec(4400), new(big.Float).SetPrec(4400)
		for _, v := range data {
			sum.Add(sum, big.NewFloat(v))
			dot.Add(dot, big.NewFloat(v*0.3))
			squares.Add(squares, new(big.Float).Mul(big.NewFloat(v), big.NewFloat(v)))
		}
		s := ranktest.Must(vecop.NewSpace[float64](c, randomCut(w, r, len(data))))
		x := ranktest.Must(s.Wrap(data[s.Offset():][:s.LocalLen()]))
		var gotSum, gotDot vecop.Exact[float64]
		var gotNorm vecop.ExactNorm
		ranktest.Check(s.Apply(vecop.ReproducibleSum(&gotSum, x), vecop.ReproducibleNorm2(&gotNorm, x),
			vecop.ReproducibleDot(&gotDot, x, ranktest.Must(s.WrapStrided([]float64{0.3}, 0)))))
		ranktest.Check(s.Close())
		rounded := func(f *big.Float) float64 {
			v, _ := f.Float64()
			return v
		}
		ranktest.Equal([]float64{gotSum.Value(), gotDot.Value(), gotNorm.Value(), gotSum.Mean(7)}, []float64{
			rounded(sum), rounded(dot), rounded(new(big.Float).Sqrt(squares.SetPrec(53))), rounded(sum.Quo(sum, big.NewFloat(7))),
		})
	}
	return nil
}

func TestNormsAtTheEndsOfTheRange(t *testing.T) {
	for _, scale := range []float64{0, 0x1p-1074, 0x1p-600, 0x1p-452, 0x1p498, 0x1p600, 0x1p1016} {
		data := slices.Repeat([]float64{3 * scale, -4 * scale}, 100)
		runLocal(t, 3, on(data, func(_ *world, s *space, x *vector) {
			var plain, weighted vecop.Norm
			var exact vecop.ExactNorm
			ranktest.Check(s.Apply(vecop.Norm2(&plain, x), vecop.ReproducibleNorm2(&exact, x), vecop.WeightedNorm2(&weighted, ranktest.Must(s.WrapStrided([]float64{4}, 0)), x)))
			ranktest.Equal([]float64{plain.Value(), exact.Value(), weighted.Value()}, []float64{50 * scale, 50 * scale, 100 * scale})
		}))
	}
}

func TestNaNAndInfinity(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for want, data := range map[string][]float64{
		"NaN NaN NaN NaN NaN 1 NaN 1 +Inf 3":       {1, nan, -inf, inf, nan},
		"NaN NaN NaN NaN NaN 4 NaN 4 2 1":          {1, 2, 2, 2, nan},
		"NaN +Inf +Inf +Inf -Inf 4 +Inf 0 +Inf 0":  {inf, 1, -1e300, inf, -inf},
		"+Inf +Inf +Inf +Inf +Inf 0 +Inf 0 +Inf 0": {inf, inf, inf},
		"0 0 0 0 +Inf -1 -Inf -1 +Inf -1":          {},
	} {
		runLocal(t, 3, on(data, func(_ *world, s *space, x *vector) {
			var (
				sum                vecop.Exact[float64]
				exact              vecop.ExactNorm
				two                vecop.Norm
				largest            float64
				least, most, above vecop.Element[float64]
			)
			ranktest.Check(s.Apply(vecop.ReproducibleSum(&sum, x), vecop.ReproducibleNorm2(&exact, x), vecop.Norm2(&two, x), vecop.NormInf(&largest, x),
				vecop.Min(&least, x), vecop.Max(&most, x), vecop.MinAbove(&above, x, 1)))
			ranktest.Equal(fmt.Sprint(sum.Value(), exact.Value(), two.Value(), largest,
				least.Value(), least.Index(), most.Value(), most.Index(), above.Value(), above.Index()), want)
		}))
	}
}

func TestSinglePrecisionIsRoundedOnce(t *testing.T) {
	s := ranktest.Must(vecop.NewSpace[float32](nil, 3))
	var sum vecop.Exact[float32]
	if err := s.Apply(vecop.ReproducibleSum(&sum, ranktest.Must(s.Wrap([]float32{1, 0x1p-24, 0x1p-100})))); err != nil || sum.Value() != 1+0x1p-23 {
		t.Errorf("got %x, %v", sum.Value(), err)
	}
}
