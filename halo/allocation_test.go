//go:build !race

// The race detector makes allocations of its own.

package halo

import (
	"errors"
	"fmt"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func TestNoAllocation(t *testing.T) {
	const rounds = 100
	for _, mode := range []skein.Mode{skein.Auto, skein.Always} {
		runLocal(t, 2, func(c *skein.Comm) error {
			a := smallArray(c)
			l := a.layout
			plans := []*Plan{ranktest.Must(NewPlainPlan(l, [][]float64{pictureOf(a, 0)}, PlanConfig{}))}
			other := smallArray(c)
			plans = append(plans, ranktest.Must(NewPlan(a, PlanConfig{Reverse: true})), ranktest.Must(NewMovePlan(other, a)))
			for _, m := range methods {
				plans = append(plans, ranktest.Must(NewPlan(a, PlanConfig{Method: m}, skein.Within(codec.Rel(1e-4)))))
			}
			for _, p := range plans {
				exchange := func() { ranktest.Check(p.Exchange()) }
				for range rounds {
					exchange() // the transport's pools grow to their working size
				}
				// AllocsPerRun counts both ranks' allocations, and runs once more than it is told.
				if c.Rank() == 1 {
					for range rounds + 1 {
						exchange()
					}
				} else if n := testing.AllocsPerRun(rounds, exchange); n > 0 {
					return fmt.Errorf("%v allocates %v times an exchange", p.Method(), n)
				}
				ranktest.Check(c.Barrier()) // or rank 1's next work would be counted
			}
			return errors.Join(plans[0].Close(), a.Close(), other.Close())
		}, skein.WithMode(mode))
	}
}
