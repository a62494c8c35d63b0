package halo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func sevenPoint(centre, side float64) []Tap {
	return []Tap{
		{Weight: centre},
		{Offset: Point{-1, 0, 0}, Weight: side}, {Offset: Point{1, 0, 0}, Weight: side},
		{Offset: Point{0, -1, 0}, Weight: side}, {Offset: Point{0, 1, 0}, Weight: side},
		{Offset: Point{0, 0, -1}, Weight: side}, {Offset: Point{0, 0, 1}, Weight: side},
	}
}

// checkStencil applies random taps on two fields in every way, and compares with a loop.
func checkStencil(r *rand.Rand, l *Layout) error {
	taps := make([]Tap, 1+r.IntN(8))
	for t := range taps {
		taps[t].Field, taps[t].Weight = r.IntN(2), r.NormFloat64()
		for k := range l.dims {
			taps[t].Offset[k] = r.IntN(2*l.depth[k]+1) - l.depth[k]
		}
	}
	a, b := ranktest.Must(NewHeapArray[float32](l, 3)), ranktest.Must(NewArray[float32](l, 1))
	var fields [2]plain[float32]
	for f := range fields {
		fields[f] = wholePlain(picture(l, func(Point) float32 { return r.Float32() }), l.Stored())
		ranktest.Check(a.CopyFrom(fields[f].data, f, l.Stored()))
	}
	want := picture(l, func(p Point) (sum float32) {
		for _, tap := range taps {
			if axesOutside(l, p) == 0 {
				sum += float32(float32(tap.Weight) * fields[tap.Field].from(p.plus(tap.Offset))[0])
			}
		}
		return sum
	})

	s := ranktest.Must(NewStencil[float32](l, taps...))
	ranktest.Check(s.Apply(b, 0, a, l.Interior()))
	ranktest.Check(s.Apply(b, 0, a, l.Surface()...))
	visited := 0
	kernel := func(dst []float32, src [][]float32, first Point) {
		clear(dst)
		for t, tap := range taps {
			for i, x := range src[t] {
				dst[i] += float32(float32(tap.Weight) * x)
			}
		}
		if src[0][0] == fields[taps[0].Field].from(first.plus(taps[0].Offset))[0] {
			visited += len(dst)
		}
	}
	ranktest.Check(s.ApplyFunc(a, 2, a, kernel, l.Owned()))
	errs := []error{comparePictures(l, pictureOf(b, 0), want), comparePictures(l, pictureOf(a, 2), want)}

	many := func(dst, src [][]float32, first Point) {
		kernel(dst[0], src, first)
		for i, x := range dst[0] {
			dst[1][i] = -x
		}
	}
	negated := slices.Clone(want)
	for i := range negated {
		negated[i] *= -1
	}
	pair := ranktest.Must(NewHeapArray[float32](l, 3))
	ranktest.Check(s.ApplyMany(pair, []int{2, 0}, a, many, l.Owned()))
	errs = append(errs, comparePictures(l, pictureOf(pair, 2), want), comparePictures(l, pictureOf(pair, 0), negated))

	s.inPlace.cut(l, l.Owned())
	for _, way := range []func(*sweep[float32], Box){s.inPlace.run, s.window.run} {
		clear(pair.data)
		s.setOutputs(1, 0)
		way(&sweep[float32]{s, pair, a, nil, many}, l.Owned())
		errs = append(errs, comparePictures(l, pictureOf(pair, 1), want), comparePictures(l, pictureOf(pair, 0), negated))
		for _, kernel := range []Kernel[float32]{nil, kernel} {
			ranktest.Check(b.CopyFrom(make([]float32, len(want)), 0, l.Stored()))
			visited = 0
			s.setOutputs(0)
			way(&sweep[float32]{s, b, a, kernel, nil}, l.Owned())
			if kernel != nil && visited != l.Count(l.Owned()) {
				return fmt.Errorf("the kernel was told the right place of %d cells of %d", visited, l.Count(l.Owned()))
			}
			errs = append(errs, comparePictures(l, pictureOf(b, 0), want))
		}
	}
	return errors.Join(append(errs, b.Close())...)
}

func TestStencilMatchesALoop(t *testing.T) {
	onRandomLayouts(t, checkStencil)
}

func TestStencilOverManyTiles(t *testing.T) {
	runLocal(t, 1, func(c *skein.Comm) error {
		r := rand.New(rand.NewPCG(4, 5))
		for _, size := range [][]int{{70_001}, {1201, 61}, {167, 145, 7}, {21, 17, 13, 11}} {
			for _, brick := range [][]int{nil, {5}} {
				if err := checkStencil(r, ranktest.Must(NewLayout(c, Config{Size: size, Depth: []int{2}, Brick: brick}))); err != nil {
					return fmt.Errorf("size %v, brick %v: %w", size, brick, err)
				}
			}
		}
		return nil
	})
}

func TestDeepGhostsServeSeveralSteps(t *testing.T) {
	const depth, steps = 3, 6
	runLocal(t, 4, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{13, 14, 15}, Depth: []int{depth}, Periodic: []bool{true, false, true}, Ranks: []int{1, 2, 2}}))
		s := ranktest.Must(NewStencil[float64](l, sevenPoint(0.4, 0.1)...))
		evolve := func(stepsPerExchange int) []float64 {
			a, b := ranktest.Must(NewHeapArray[float64](l, 1)), ranktest.Must(NewHeapArray[float64](l, 1))
			plans := []*Plan{ranktest.Must(NewPlan(a, PlanConfig{Method: Runs})), ranktest.Must(NewPlan(b, PlanConfig{Method: Runs}))}
			for p, v := range a.Cells(0, l.Owned()) {
				*v = temperature(l, p, 1)
			}
			for step := range steps {
				if step%stepsPerExchange == 0 {
					ranktest.Check(plans[step%2].Exchange())
				}
				ranktest.Check(s.Apply(b, 0, a, l.Grown(stepsPerExchange-1-step%stepsPerExchange)))
				a, b = b, a
			}
			owned := make([]float64, l.Count(l.Owned()))
			ranktest.Check(errors.Join(a.CopyTo(owned, 0, l.Owned()), a.Close(), b.Close()))
			return owned
		}
		if !slices.Equal(evolve(depth), evolve(1)) {
			return errors.New("exchanging every third step gives another result")
		}
		return nil
	})
}

func TestBadStencils(t *testing.T) {
	runLocal(t, 1, func(c *skein.Comm) error {
		cfg := Config{Size: []int{5, 5, 5}, Depth: []int{1}}
		l := ranktest.Must(NewLayout(c, cfg))
		a, foreign := ranktest.Must(NewHeapArray[float64](l, 2)), ranktest.Must(NewHeapArray[float64](ranktest.Must(NewLayout(c, cfg)), 1))
		s := ranktest.Must(NewStencil[float64](l, sevenPoint(1, 1)...))
		owned := l.Owned()
		if n := testing.AllocsPerRun(10, func() { ranktest.Check(s.Apply(a, 1, a, owned)) }); n > 0 {
			return fmt.Errorf("Apply allocates %v times", n)
		}
		ranktest.Refused(ranktest.ErrorOf(NewStencil[float64](l)), "no taps")
		ranktest.Refused(ranktest.ErrorOf(NewStencil[float64](l, Tap{Offset: Point{0, -2}})), "offset -2 on axis 1, where the ghost depth is 1")
		ranktest.Refused(ranktest.ErrorOf(NewStencil[float64](l, Tap{Offset: Point{3: 1}})), "axis 3")
		ranktest.Refused(ranktest.Must(NewStencil[float64](l, Tap{Field: 2})).Apply(a, 1, a, owned), "the source: field 2")
		ranktest.Refused(s.Apply(a, 2, a, owned), "the destination: field 2")
		ranktest.Refused(s.Apply(a, 0, a, owned), "overwritten")
		ranktest.Refused(s.Apply(foreign, 0, a, owned), "the same Layout")
		ranktest.Refused(s.Apply(a, 1, a, l.Stored()), "would read [-2 -2 -2] to [7 7 7]")
		ranktest.Refused(s.ApplyFunc(a, 1, a, nil, owned), "nil")
		idle := func(_, _ [][]float64, _ Point) {}
		ranktest.Refused(s.ApplyMany(a, []int{1}, a, nil, owned), "nil")
		ranktest.Refused(s.ApplyMany(a, nil, a, idle, owned), "no fields")
		ranktest.Refused(s.ApplyMany(a, []int{1, 1}, a, idle, owned), "field 1 is listed twice")
		ranktest.Refused(s.ApplyMany(a, []int{1, 0}, a, idle, owned), "overwritten")
		return nil
	})
}
