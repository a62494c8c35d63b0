package halo

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

// numberedArray has field f as numbered gives it before an exchange, from base+f.
func numberedArray[T codec.Float](l *Layout, fields, base int) *Array[T] {
	a := ranktest.Must(NewArray[T](l, fields))
	for f := range fields {
		before, _ := numbered[T](l, base+f, false)
		ranktest.Check(a.CopyFrom(before, f, l.Stored()))
	}
	return a
}

func checkNumbered[T codec.Float](a *Array[T], base int) (err error) {
	for f := range a.fields {
		want, _ := numbered[T](a.layout, base+f, false)
		err = errors.Join(err, comparePictures(a.layout, pictureOf(a, f), want))
	}
	return err
}

func recut(r *rand.Rand, cfg Config, c *skein.Comm) *Layout {
	cfg.Brick, cfg.Depth = []int{3}, slices.Repeat([]int{r.IntN(2)}, len(cfg.Size))
	return ranktest.Must(NewLayout(c, withRandomCuts(r, cfg, c.Size())))
}

func checkMove(r *rand.Rand, cfg Config, l *Layout) error {
	src, dst := numberedArray[float64](l, 2, 7), numberedArray[float64](recut(r, cfg, l.comm), 2, 0)
	plan := ranktest.Must(NewMovePlan(dst, src))
	ranktest.Check(errors.Join(plan.Exchange(), checkNumbered(dst, 7), checkNumbered(src, 7), dst.Close()))
	ranktest.Refused(plan.Start(), "closed")
	return src.Close()
}

func checkReverse(r *rand.Rand, _ Config, l *Layout) error {
	star := r.IntN(3) == 0
	before := picture(l, func(p Point) float64 { return float64(1 + l.comm.Rank() + p.dot(Point{2, 3, 5, 7, 11})) })
	stored, sums := wholePlain(before, l.Stored()), make([]float64, l.size.product())
	for p := range l.Stored().points(everyCell) {
		if index, exists := globalIndex(l, p); exists && (!star || axesOutside(l, p) <= 1) {
			sums[index] += stored.from(p)[0]
		}
	}
	ranktest.Check(skein.Allreduce(l.comm, sums, sums, skein.Sum))
	want := picture(l, func(p Point) float64 {
		if index, _ := globalIndex(l, p); axesOutside(l, p) == 0 {
			return sums[index]
		}
		return stored.from(p)[0]
	})
	a, cfg := ranktest.Must(NewHeapArray[float64](l, 2)), PlanConfig{Reverse: true, Star: star}
	ranktest.Check(a.CopyFrom(before, 1, l.Stored()))
	bricks, plain := ranktest.Must(NewPlan(a, cfg)), ranktest.Must(NewPlainPlan(l, [][]float64{before}, cfg))
	return errors.Join(bricks.Exchange(), plain.Exchange(), plain.Close(),
		comparePictures(l, pictureOf(a, 1), want), comparePictures(l, before, want),
		comparePictures(l, pictureOf(a, 0), make([]float64, len(want))), a.Close())
}

func checkBoundaries(r *rand.Rand, _ Config, l *Layout) error {
	rules := []Boundary{{Value: 9}}
	for k := range l.dims {
		for sign := -1; sign <= 1 && !l.periodic[k]; sign += 2 {
			rule := Boundary{Value: float64(r.IntN(3)), Mirror: float64(r.IntN(3) - 1)}
			if rule.Side[k] = sign; l.size[k] < l.depth[k] {
				rule.Mirror = 0
			}
			rules = append(rules, rule)
		}
	}
	var value func(Point) float64
	value = func(p Point) float64 {
		for _, rule := range slices.Backward(rules[1:]) {
			k := slices.IndexFunc(rule.Side[:], func(sign int) bool { return sign != 0 })
			if wall := max(rule.Side[k], 0) * l.size[k]; (p[k] >= wall) == (rule.Side[k] > 0) {
				if p[k] = 2*wall - 1 - p[k]; rule.Mirror == 0 {
					return rule.Value
				}
				return rule.Value + rule.Mirror*value(p)
			}
		}
		index, _ := globalIndex(l, p)
		return float64(1 + index)
	}
	a := numberedArray[float64](l, 2, 0)
	plan := ranktest.Must(NewPlan(a, PlanConfig{Method: Pack}))
	return errors.Join(plan.Exchange(), a.FillBoundary(1, rules...), comparePictures(l, pictureOf(a, 1), picture(l, value)), a.Close())
}

// checkVectors mixes arrays whose pieces differ, and fields of one array.
func checkVectors(_ *rand.Rand, _ Config, l *Layout) error {
	a, heap := numberedArray[float64](l, 2, 0), ranktest.Must(NewHeapArray[float64](l, 1))
	ranktest.Assert(len(heap.Pieces(0)) <= 1, "one field on the heap is in %d pieces", len(heap.Pieces(0)))
	s := ranktest.Must(vecop.NewSpace[float64](l.comm, l.Count(l.Owned())))
	x, y, z := ranktest.Must(s.WrapPieces(a.Pieces(0))), ranktest.Must(s.WrapPieces(a.Pieces(1))), ranktest.Must(s.WrapPieces(heap.Pieces(0)))
	var sum float64
	ranktest.Check(s.Apply(vecop.Sum(&sum, y), vecop.Copy(z, y), vecop.Copy(x, y), vecop.AddScalar(y, 1)))
	n := l.size.product()
	ranktest.Equal(sum, float64(n*(n+1)/2))
	for p, v := range heap.Cells(0, l.Owned()) {
		ranktest.Assert(*v == a.At(0, p), "cell %v is %v, want %v", p, *v, a.At(0, p))
	}
	return errors.Join(checkNumbered(a, 1), s.Close(), a.Close())
}

func TestBadSolverCalls(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		cfg := Config{Size: []int{8, 8, 1}, Depth: []int{2}, Periodic: []bool{true, false, false}}
		l := ranktest.Must(NewLayout(c, cfg))
		a := ranktest.Must(NewHeapArray[float64](l, 1))
		moveTo := func(l *Layout, fields int) error {
			return ranktest.ErrorOf(NewMovePlan(ranktest.Must(NewHeapArray[float64](l, fields)), a))
		}
		ranktest.Refused(moveTo(l, 2), "halo: NewMovePlan: ", "1 fields, and the destination 2")
		ranktest.Refused(moveTo(ranktest.Must(l.Resized(8, 9, 1)), 1), "size [8 8 1], and the destination [8 9 1]")
		other := ranktest.Must(c.Dup())
		ranktest.Refused(moveTo(ranktest.Must(NewLayout(other, cfg)), 1), "same communicator")
		ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{Reverse: true, Method: Runs})), "runs cannot add")
		ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{Reverse: true}, skein.Within(codec.Abs(1)))), "Reverse takes none")
		ranktest.Refused(a.FillBoundary(1), "halo: FillBoundary: ", "field 1")
		ranktest.Refused(a.FillBoundary(0, Boundary{Side: Point{1}}), "axis 0 is periodic")
		ranktest.Refused(a.FillBoundary(0, Boundary{Mirror: 1}), "axis 2 has 1 cells")
		for _, side := range []Point{{0, 2}, {0, 1, 1}, {3: 1}} {
			ranktest.Refused(a.FillBoundary(0, Boundary{Side: side}), "must be -1 or 1 on one")
		}
		ranktest.Refused(panics(func() { l.Neighbor(Point{2}) }), "halo: Neighbor: ", "-1, 0 or 1")
		return other.Close()
	})
}

func TestCheckingModeCatchesStaleCorners(t *testing.T) {
	for _, checking := range []bool{true, false} {
		runLocal(t, 2, func(c *skein.Comm) error {
			l := ranktest.Must(NewLayout(c, Config{Size: []int{8, 8, 4}, Depth: []int{1}, Periodic: []bool{true, true, false}, Ranks: []int{2, 1, 1}}))
			a, b := ranktest.Must(NewHeapArray[float64](l, 1)), ranktest.Must(NewHeapArray[float64](l, 1))
			star, full := ranktest.Must(NewPlan(a, PlanConfig{Method: Runs, Star: true})), ranktest.Must(NewPlan(a, PlanConfig{Method: Runs}))
			axial := ranktest.Must(NewStencil[float64](l, sevenPoint(1, 1)...))
			diagonal := ranktest.Must(NewStencil[float64](l, Tap{}, Tap{Offset: Point{-1, -1}}))
			first := l.Owned().Lo
			corner := first.plus(Point{-1, -1})
			readCorner := func() []error {
				return []error{
					diagonal.Apply(b, 0, a, l.Owned()),
					panics(func() { a.At(0, corner) }),
					panics(func() { a.BrickAt(first).At(0, Point{-1, -1}) }),
				}
			}
			for _, fill := range []func(){
				func() { ranktest.Check(full.Exchange()) },
				func() { a.Set(0, corner, 1) },
				func() { ranktest.Check(a.CopyFrom(pictureOf(b, 0), 0, l.Stored())) },
				func() { a.BrickAt(corner).Field(0)[0] = 1 },
			} {
				ranktest.Check(errors.Join(star.Exchange(), a.FillBoundary(0, Boundary{Mirror: 1}),
					axial.Apply(b, 0, a, l.Owned()), diagonal.Apply(b, 0, a, l.Interior())))
				a.Set(0, first, a.At(0, first.plus(Point{-1}))+a.At(0, first.plus(Point{-1, 0, -1})))
				for _, err := range readCorner() {
					if checking {
						ranktest.Refused(err, "edge or corner ghosts", "Star")
					} else {
						ranktest.Check(err)
					}
				}
				fill()
				ranktest.Check(errors.Join(readCorner()...))
			}
			return a.Close()
		}, skein.WithCheck(checking))
	}
}
