package halo

import (
	"fmt"
	"math"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func driftingGhosts(c *skein.Comm, firstKey int, bound codec.Bound) error {
	l := ranktest.Must(NewLayout(c, Config{Size: []int{400, 32}, Ranks: []int{1, 2}, Depth: []int{6}, Periodic: periodic}))
	a := ranktest.Must(NewArray[float64](l, 1))
	for key, m := range []Method{Runs, Views, Shift, Pack} {
		plan := ranktest.Must(NewPlan(a, PlanConfig{Method: m}, skein.Within(bound)))
		ranktest.Gains(c, m.String(), func(step int) {
			value := func(p Point) float64 {
				index, _ := globalIndex(l, p)
				return ranktest.Drift((firstKey+key)<<20+index, step)
			}
			for p, v := range a.Cells(0, l.Owned()) {
				*v = value(p)
			}
			ranktest.Check(plan.Exchange())
			for p, v := range a.Cells(0, l.Stored()) {
				if !(math.Abs(*v-value(p)) <= bound.Value()) {
					panic(fmt.Sprintf("%v, step %d: cell %v is %v, want %v", m, step, p, *v, value(p)))
				}
			}
		})
		ranktest.Check(plan.Close())
	}
	return a.Close()
}

func TestHistoryShortensGhosts(t *testing.T) {
	ranktest.Everywhere(t, []int{2}, []ranktest.Case{
		{Name: "exact", Run: func(c *skein.Comm) error { return driftingGhosts(c, 0, codec.Bound{}) }},
		{Name: "lossy", Run: func(c *skein.Comm) error { return driftingGhosts(c, 10, codec.Abs(1e-10)) }},
	}, skein.WithMode(skein.Always))
}
