package halo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func TestEverywhere(t *testing.T) {
	ranktest.Everywhere(t, []int{1, 2, 3}, append(cutCasesOf(3), []ranktest.Case{
		{Name: "random grids", Run: func(c *skein.Comm) error { return randomGrids(c, 1, 5) }},
		{Name: "awkward grids", Run: awkwardGrids},
		{Name: "one-sided between processes", Run: oneSidedMapsOtherProcesses},
		{Name: "complex and integer cells", Run: otherCellTypes},
		{Name: "some fields of several arrays", Run: someFields},
		{Name: "several sources", Run: severalSources},
		{Name: "saving short rows", Run: shortRows},
		{Name: "a rank map", Run: rankMap},
		{Name: "calls with nothing to do", Run: nothingToDo},
		{Name: "two plans at once", Run: twoPlansAtOnce},
		{Name: "refusals reach every rank", Run: refusalsReachEveryRank},
	}...))
}

func TestEveryGhostIsItsGlobalIndex(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 4, 6, 8, 9, 12} {
		t.Run(fmt.Sprint(ranks, " ranks"), func(t *testing.T) {
			count := 10 + 30/ranks
			if testing.Short() {
				count = 4
			}
			runLocal(t, ranks, func(c *skein.Comm) error { return randomGrids(c, 2, count) })
		})
	}
}

func randomGrids(c *skein.Comm, seed uint64, count int) error {
	r := rand.New(rand.NewPCG(seed, uint64(c.Size())))
	for i := range count {
		cfg, fields, star := randomConfig(r, c.Size(), 1+i%MaxDims), 1+r.IntN(3), r.IntN(4) == 0
		run := everyMethod[float64]
		if r.IntN(2) == 0 {
			run = everyMethod[float32]
		}
		if err := run(ranktest.Must(NewLayout(c, cfg)), fields, star); err != nil {
			return fmt.Errorf("%+v with %d fields, star %v: %w", cfg, fields, star, err)
		}
	}
	return nil
}

func everyMethod[T float32 | float64](l *Layout, fields int, star bool) error {
	mapped, heap := ranktest.Must(NewArray[T](l, fields)), ranktest.Must(NewHeapArray[T](l, fields))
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
	plan := ranktest.Must(NewPlainPlan(l, got, PlanConfig{Star: star}))
	ranktest.Check(plan.Exchange())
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
		l := ranktest.Must(NewLayout(c, Config{Size: grid.size, Depth: []int{4}, Periodic: periodic, Ranks: []int{n, 1, 1}, Brick: []int{4}}))
		a := ranktest.Must(NewArray[float64](l, 1))
		if err := checkExchange(a, false, methods...); err != nil {
			return fmt.Errorf("%s: %w", grid.name, err)
		}
		ranktest.Check(a.Close())
	}
	return nil
}

// A late rank shows that its neighbors neither read its cells early nor let it
// overwrite them early.
func oneSidedMapsOtherProcesses(c *skein.Comm) error {
	l := ranktest.Must(NewLayout(c, Config{Size: []int{30, 20}, Depth: []int{2}, Periodic: periodic}))
	a := ranktest.Must(NewArray[float64](l, 1))
	plan := ranktest.Must(NewPlan(a, PlanConfig{Method: OneSided}))
	if a.file != nil && c.Size() > 1 {
		processes := ranktest.Must(skein.AllgatherValue(c, os.Getpid()))
		ranktest.Equal(len(plan.method.(*reader[float64]).views) > 0, processes[0] != processes[1])
	}
	for round := range 4 {
		lateIf := func(late bool) {
			if late && c.Rank() == 0 {
				time.Sleep(5 * time.Millisecond)
			}
		}
		before, after := numbered[float64](l, 1000*round, false)
		lateIf(round%2 == 0)
		ranktest.Check(a.CopyFrom(before, 0, l.Stored()))
		ranktest.Check(plan.Start())
		lateIf(round%2 == 1)
		ranktest.Check(plan.Finish())
		ranktest.Check(comparePictures(l, pictureOf(a, 0), after))
	}
	return a.Close()
}

func twoPlansAtOnce(c *skein.Comm) error {
	l := ranktest.Must(NewLayout(c, Config{Size: []int{30, 20}, Depth: []int{2}, Periodic: periodic}))
	a, b := ranktest.Must(NewArray[float32](l, 1)), ranktest.Must(NewArray[float32](l, 1))
	p, q := ranktest.Must(NewPlan(a, PlanConfig{})), ranktest.Must(NewPlan(b, PlanConfig{Method: Shift, Barrier: true}))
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
	err := ranktest.ErrorOf(NewLayout(c, Config{Size: []int{4*n - 1, 3}, Depth: []int{4}, Periodic: periodic}))
	ranktest.Refused(err, "halo: NewLayout: ", "too small", fmt.Sprintf("a size of [%d 4] or more would work", 4*n))

	cfg := Config{Size: []int{20}, Depth: []int{1}}
	l := ranktest.Must(NewLayout(c, cfg))
	field := make([]float64, l.Count(l.Stored()))
	if last {
		field = field[1:]
	}
	ranktest.Refused(ranktest.ErrorOf(NewPlainPlan(l, [][]float64{field}, PlanConfig{})), "field 0 has")
	if n == 1 {
		return nil
	}
	a, differs := ranktest.Must(NewArray[float64](l, 1)), 0
	if last {
		cfg.Order, differs = []string{"+", "-"}, 1
	}
	ranktest.Refused(ranktest.ErrorOf(NewLayout(c, cfg)), "the Config differs from rank 0's")

	// With no ghosts, rank 0 would send nothing, and the others would wait for it.
	var arrays []*Array[float64]
	for depth := range 2 {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{24}, Depth: []int{depth}}))
		arrays = append(arrays, ranktest.Must(NewHeapArray[float64](l, 1)))
	}
	own := arrays[min(c.Rank(), 1)]
	ranktest.Refused(ranktest.ErrorOf(NewPlan(own, PlanConfig{Method: Pack})), "its layout, the PlanConfig or bound differs from rank 0's")
	ranktest.Refused(ranktest.ErrorOf(NewFieldsPlan([]*Array[float64]{own}, nil, PlanConfig{})), "its layout, the PlanConfig or bound differs")
	ranktest.Refused(ranktest.ErrorOf(NewArray[float64](own.layout, 1)), "the layout, element type")
	ranktest.Refused(ranktest.ErrorOf(NewArray[float64](l, 1+differs)), "field count")
	ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{Method: Method(differs)})), "PlanConfig or bound differs")
	ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{}, skein.Within(codec.Abs(float64(differs))))), "PlanConfig or bound differs")
	return a.Close()
}
