package halo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/ranktest"
)

func TestEverywhere(t *testing.T) {
	ranktest.Everywhere(t, []int{1, 2, 3}, []ranktest.Case{
		{Name: "random grids", Run: func(c *skein.Comm) error { return randomGrids(c, 1, 5) }},
		{Name: "awkward grids", Run: awkwardGrids},
		{Name: "two plans at once", Run: twoPlansAtOnce},
		{Name: "refusals reach every rank", Run: refusalsReachEveryRank},
	})
}

func TestEveryGhostIsItsGlobalIndex(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 4, 6, 8, 9, 12} {
		t.Run(fmt.Sprint(ranks, " ranks"), func(t *testing.T) {
			runLocal(t, ranks, func(c *skein.Comm) error { return randomGrids(c, 2, 10+30/ranks) })
		})
	}
}

func randomGrids(c *skein.Comm, seed uint64, count int) error {
	r := rand.New(rand.NewPCG(seed, uint64(c.Size())))
	for i := range count {
		cfg, fields, star := randomConfig(r, c.Size(), 1+i%MaxDims), 1+r.IntN(3), r.IntN(4) == 0
		everyMethod := everyMethod[float64]
		if r.IntN(2) == 0 {
			everyMethod = everyMethodFloat32
		}
		if err := everyMethod(ok(NewLayout(c, cfg)), fields, star); err != nil {
			return fmt.Errorf("%+v with %d fields, star %v: %w", cfg, fields, star, err)
		}
	}
	return nil
}

var everyMethodFloat32 = everyMethod[float32]

func everyMethod[T codec.Float](l *Layout, fields int, star bool) error {
	mapped, heap := ok(NewArray[T](l, fields)), ok(NewHeapArray[T](l, fields))
	if err := checkExchange(mapped, star, methods...); err != nil {
		return err
	}
	if err := checkExchange(heap, star, Runs, OneSided); err != nil {
		return fmt.Errorf("on the heap: %w", err)
	}
	got, want := make([][]T, fields), make([][]T, fields)
	for f := range fields {
		got[f], want[f] = numbered[T](l, f, star)
	}
	plan := ok(NewPlainPlan(l, got, PlanConfig{Star: star}))
	check(plan.Exchange())
	for f := range fields {
		if err := comparePictures(l, got[f], want[f]); err != nil {
			return fmt.Errorf("plain field %d: %w", f, err)
		}
	}
	return errors.Join(plan.Close(), mapped.Close(), heap.Close())
}

// awkwardGrids has periodic axes of one rank and of all the ranks.
func awkwardGrids(c *skein.Comm) error {
	n := c.Size()
	for _, grid := range []struct {
		name string
		size []int
	}{
		{"as thin as the depth", []int{4 * n, 4, 4}},
		{"thinner than twice the depth", []int{6 * n, 5, 7}},
		{"thin on some ranks only", []int{8*n - 1, 8, 9}},
		{"uneven", []int{17*n + 1, 11, 13}},
	} {
		l := ok(NewLayout(c, Config{Size: grid.size, Depth: []int{4}, Periodic: periodic, Ranks: []int{n, 1, 1}, Brick: []int{4}}))
		a := ok(NewArray[float64](l, 1))
		if err := checkExchange(a, false, methods...); err != nil {
			return fmt.Errorf("%s: %w", grid.name, err)
		}
		check(a.Close())
	}
	return nil
}

func twoPlansAtOnce(c *skein.Comm) error {
	l := ok(NewLayout(c, Config{Size: []int{30, 20}, Depth: []int{2}, Periodic: periodic}))
	a, b := ok(NewArray[float32](l, 1)), ok(NewArray[float32](l, 1))
	p, q := ok(NewPlan(a, PlanConfig{})), ok(NewPlan(b, PlanConfig{Method: Shift, Barrier: true}))
	beforeA, afterA := numbered[float32](l, 0, false)
	beforeB, afterB := numbered[float32](l, 1000, false)
	return errors.Join(
		a.CopyFrom(beforeA, 0, l.Stored()), b.CopyFrom(beforeB, 0, l.Stored()),
		p.Start(), q.Start(), c.Barrier(), q.Finish(), p.Finish(),
		comparePictures(l, pictureOf(a, 0), afterA), comparePictures(l, pictureOf(b, 0), afterB),
		a.Close(), b.Close(),
	)
}

func refusalsReachEveryRank(c *skein.Comm) error {
	n, last := c.Size(), c.Rank() == c.Size()-1
	err := errorOf(NewLayout(c, Config{Size: []int{4*n - 1, 3}, Depth: []int{4}, Periodic: periodic}))
	check(refused(err, "halo: NewLayout: ", "too small", fmt.Sprintf("a size of [%d 4] or more would work", 4*n)))

	cfg := Config{Size: []int{20}, Depth: []int{1}}
	l := ok(NewLayout(c, cfg))
	field := make([]float64, l.Count(l.Stored()))
	if last {
		field = field[1:]
	}
	check(refused(errorOf(NewPlainPlan(l, [][]float64{field}, PlanConfig{})), "field 0 has"))
	if n == 1 {
		return nil
	}
	a, differs := ok(NewArray[float64](l, 1)), 0
	if last {
		cfg.Order, differs = []string{"+", "-"}, 1
	}
	return errors.Join(
		refused(errorOf(NewLayout(c, cfg)), "the Config differs from rank 0's"),
		refused(errorOf(NewArray[float64](l, 1+differs)), "field count"),
		refused(errorOf(NewPlan(a, PlanConfig{Method: Method(differs)})), "PlanConfig or bound differs"),
		refused(errorOf(NewPlan(a, PlanConfig{}, skein.Within(codec.Abs(float64(differs))))), "PlanConfig or bound differs"),
		a.Close(),
	)
}
