package halo

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func someFields(c *skein.Comm) error {
	r := rand.New(rand.NewPCG(5, 6))
	for i := range 6 {
		l, star := ranktest.Must(NewLayout(c, randomConfig(r, c.Size(), 1+i%4))), i%3 == 2
		arrays := []*Array[float64]{ranktest.Must(NewArray[float64](l, 3)), ranktest.Must(NewHeapArray[float64](l, 2))}
		plan := ranktest.Must(NewFieldsPlan(arrays, [][]int{{2, 0}, nil}, PlanConfig{Star: star}))
		var want [2][3][]float64
		for j, a := range arrays {
			for f := range a.fields {
				before, after := numbered[float64](l, (3*j+f)*l.size.product(), star)
				if want[j][f] = after; j == 0 && f == 1 {
					want[j][f] = before
				}
				ranktest.Check(a.CopyFrom(before, f, l.Stored()))
			}
		}
		others := slices.DeleteFunc(l.links(star), func(to link) bool { return to.rank == c.Rank() })
		if sent := sentBy(c, plan); !c.Checking() {
			ranktest.Equal(int(sent.Messages), len(others))
		}
		for j, a := range arrays {
			for f := range a.fields {
				ranktest.Check(comparePictures(l, pictureOf(a, f), want[j][f]))
			}
		}
		refused := func(arrays []*Array[float64], fields [][]int, m Method, text string) {
			ranktest.Refused(ranktest.ErrorOf(NewFieldsPlan(arrays, fields, PlanConfig{Method: m})), "halo: NewFieldsPlan: ", text)
		}
		refused(nil, nil, Auto, "no arrays")
		refused(arrays, [][]int{{0}}, Auto, "1 lists of fields for 2 arrays")
		refused(arrays, [][]int{{0}, {2}}, Auto, "array 1: field 2 is outside")
		refused(arrays, [][]int{{1, 1}, nil}, Auto, "field 1 is listed twice")
		refused(arrays, [][]int{{}, {}}, Auto, "no fields")
		refused(append(arrays[:2:2], arrays[0]), nil, Auto, "arrays 0 and 2 are the same")
		refused(append(arrays[:2:2], ranktest.Must(NewHeapArray[float64](layoutOf(c, 9), 1))), nil, Auto, "another Layout")
		refused(arrays, nil, Runs, "auto or pack")
		if c.Size() > 1 {
			refused(arrays, [][]int{{min(c.Rank(), 1)}, nil}, Auto, "differs from rank 0's")
		}
		ranktest.Check(arrays[1].Close())
		ranktest.Assert(errors.Is(plan.Exchange(), skein.ErrClosed), "closing an array left the plan open")
		ranktest.Check(arrays[0].Close())
	}
	return nil
}

func severalSources(c *skein.Comm) error {
	r := rand.New(rand.NewPCG(7, 8))
	for i := range 10 {
		l := ranktest.Must(NewLayout(c, randomConfig(r, c.Size(), 1+i%MaxDims)))
		var arrays [3]*Array[float64]
		value := func(source int, p Point) float64 { return float64(source + 3*p.dot(l.stored.extents().strides())) }
		for j := range arrays {
			arrays[j] = ranktest.Must(NewHeapArray[float64](l, 2+j))
			ranktest.Check(arrays[j].CopyFrom(picture(l, func(p Point) float64 { return value(j, p) }), 1, l.Stored()))
		}
		taps := []Tap{{Field: 1, Weight: 2}, {Offset: l.depth, Field: 1, Weight: -3, Source: 2}, {Offset: l.depth.negated(), Field: 1, Weight: 7, Source: 1}}
		s := ranktest.Must(NewStencil[float64](l, taps...))
		ranktest.Refused(s.Apply(arrays[0], 0, arrays[0], l.Owned()), "tap 1 reads source 2", "0 arrays")
		for _, order := range [][3]int{{0, 1, 2}, {2, 0, 1}} {
			s.SetSources(arrays[order[1]], arrays[order[2]])
			ranktest.Refused(s.Apply(arrays[1], 1, arrays[order[0]], l.Owned()), "field 1 would be overwritten")
			ranktest.Check(s.Apply(arrays[1], 0, arrays[order[0]], l.Owned()))
			for p, got := range arrays[1].Cells(0, l.Owned()) {
				want := 0.0
				for _, tap := range taps {
					want += tap.Weight * value(order[tap.Source], p.plus(tap.Offset))
				}
				ranktest.Assert(*got == want, "cell %v is %v, want %v", p, *got, want)
			}
		}
		s.SetSources(arrays[1], nil)
		ranktest.Refused(s.Apply(arrays[0], 0, arrays[0], l.Owned()), "must not be nil")
	}
	return nil
}

func rankMap(c *skein.Comm) error {
	n := c.Size()
	cfg := Config{Size: []int{4 * n, 5}, Depth: []int{1}, Periodic: periodic, Ranks: []int{n, 1}}
	plain := ranktest.Must(NewLayout(c, cfg))
	for i := range n {
		cfg.RankMap = append(cfg.RankMap, (i+1)%n)
	}
	l, position := ranktest.Must(NewLayout(c, cfg)), (c.Rank()+n-1)%n
	ranktest.Equal(l.Owned(), plain.OwnedBy(position))
	ranktest.Equal(ranktest.Must(l.Resized(8*n, 5)).Owned().Lo[0], 8*position)
	ranktest.Equal(ranktest.Must(l.Grid().Coords(c.Rank())), []int{position, 0})
	from, to, err := l.Grid().Shift(0, 1)
	ranktest.Check(err)
	ranktest.Equal([]int{from, to}, []int{l.Neighbor(Point{-1}), l.Neighbor(Point{1})})
	for i, rank := range cfg.RankMap {
		ranktest.Equal([]int{l.Owner(Point{4 * i}), l.Owner(Point{4 * (i - n), 7}), ranktest.Must(l.Grid().Rank([]int{i, 0}))}, []int{rank, rank, rank})
		ranktest.Equal(l.OwnedBy(rank), plain.OwnedBy(i))
	}
	a, b := ranktest.Must(NewArray[float64](l, 1)), ranktest.Must(NewArray[float64](plain, 1))
	ranktest.Check(checkExchange(a, false, methods...))
	for p, v := range b.Cells(0, plain.Owned()) {
		*v = float64(p[0])
	}
	ranktest.Check(ranktest.Must(NewMovePlan(a, b)).Exchange())
	for p, v := range a.Cells(0, l.Owned()) {
		ranktest.Equal(*v, float64(p[0]))
	}
	cfg.RankMap[0] = n
	ranktest.Refused(ranktest.ErrorOf(NewLayout(c, cfg)), "the RankMap", "entry 0", "outside")
	cfg.RankMap = make([]int, max(n, 2))
	ranktest.Refused(ranktest.ErrorOf(NewLayout(c, cfg)), map[bool]string{true: "has 2 entries", false: "0 and 1 are both rank 0"}[n == 1])
	return errors.Join(a.Close(), b.Close())
}

func nothingToDo(c *skein.Comm) error {
	l := ranktest.Must(NewLayout(c, Config{Size: []int{9}, Depth: []int{0}}))
	a, s := ranktest.Must(NewHeapArray[float64](l, 2)), ranktest.Must(NewStencil[float64](l, Tap{}))
	for _, err := range []error{
		s.Apply(a, 1, a),
		s.ApplyFunc(a, 1, a, func([]float64, [][]float64, Point) {}),
		s.ApplyMany(a, []int{1}, a, func(_, _ [][]float64, _ Point) {}),
		panics(func() { a.Cells(0)(func(Point, *float64) bool { return true }) }),
		panics(func() { _ = slices.Collect(a.Bricks()) }),
	} {
		ranktest.Refused(err, "no box was given")
	}
	ranktest.Refused(a.FillBoundary(0), "no rule")
	return s.Apply(a, 1, a, l.Surface()...) // With no ghosts the surface is empty, and that is no mistake.
}

func TestCheckingModeGuardsAnExchange(t *testing.T) {
	ranktest.Everywhere(t, []int{1, 2}, []ranktest.Case{{Name: "between Start and Finish", Run: guardedExchange}}, skein.WithCheck(true))
}

func guardedExchange(c *skein.Comm) error {
	l := ranktest.Must(NewLayout(c, Config{Size: []int{12, 8, 4}, Depth: []int{1}, Periodic: periodic}))
	a, s := ranktest.Must(NewArray[float64](l, 2)), ranktest.Must(NewStencil[float64](l, sevenPoint(1, 1)...))
	b, other := ranktest.Must(NewArray[float64](l, 1)), ranktest.Must(NewPlan(a, PlanConfig{Reverse: true}))
	plans := []*Plan{ranktest.Must(NewFieldsPlan([]*Array[float64]{a}, [][]int{{0}}, PlanConfig{}))}
	for _, m := range methods {
		plans = append(plans, ranktest.Must(NewPlan(a, PlanConfig{Method: m})))
	}
	edge, ghost := l.Owned().Lo, l.Owned().Lo.plus(Point{-1})
	stored, owned := make([]float64, l.Count(l.Stored())), make([]float64, l.Count(l.Owned()))
	misuses := func() []error {
		return []error{
			s.Apply(b, 0, a, l.Owned()),
			a.CopyTo(stored, 0, l.Stored()),
			a.CopyFrom(owned, 0, l.Owned()),
			a.FillBoundary(0, Boundary{}),
			other.Exchange(),
			panics(func() { a.At(0, ghost) }),
			panics(func() { a.Set(0, ghost, 1) }),
			panics(func() { a.Set(0, edge, 1) }),
			panics(func() { a.BrickAt(ghost).Field(0) }),
			panics(func() { a.BrickAt(edge).At(0, Point{-1}) }),
			panics(func() { a.Cells(0, l.Grown(1))(func(Point, *float64) bool { return true }) }),
			ranktest.Must(NewStencil[float64](l, Tap{})).Apply(a, 0, b, l.Owned()),
		}
	}
	for i, plan := range plans {
		ranktest.Check(plan.Start())
		for _, err := range misuses() {
			ranktest.Refused(err, "Finish first")
		}
		ranktest.Check(errors.Join(s.Apply(b, 0, a, l.Interior()), a.CopyTo(owned, 0, l.Owned())))
		a.Set(0, l.Interior().Lo, a.At(0, edge))
		if i == 0 {
			a.Set(1, edge, a.At(1, ghost)) // The plan leaves this field out.
		}
		ranktest.Check(plan.Finish())
		ranktest.Check(errors.Join(misuses()...))
	}
	return errors.Join(a.Close(), b.Close())
}

// Exchange takes a shorter way than Start and Finish do, for the cells that stay on their rank.
func TestStartAndFinishAddAsExchangeDoes(t *testing.T) {
	onRandomLayouts(t, func(r *rand.Rand, l *Layout) error {
		a := ranktest.Must(NewHeapArray[float64](l, 1))
		plan, values := ranktest.Must(NewPlan(a, PlanConfig{Reverse: true})), picture(l, func(Point) float64 { return r.NormFloat64() })
		ranktest.Check(errors.Join(a.CopyFrom(values, 0, l.Stored()), plan.Exchange()))
		want := pictureOf(a, 0)
		ranktest.Check(errors.Join(a.CopyFrom(values, 0, l.Stored()), plan.Start(), plan.Finish()))
		return errors.Join(comparePictures(l, pictureOf(a, 0), want), a.Close())
	})
}
