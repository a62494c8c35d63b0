package halo

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

func smallArray(c *skein.Comm) *Array[float64] {
	return ok(NewArray[float64](ok(NewLayout(c, Config{Size: []int{40, 40, 40}, Depth: []int{4}, Periodic: periodic})), 1))
}

func TestMisuse(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		heap, p := ok(NewHeapArray[float64](a.layout, 1)), ok(NewPlan(a, PlanConfig{Method: Shift}))
		return errors.Join(
			refused(p.Finish(), "halo: Finish: ", "call Start first"),
			p.Start(),
			refused(p.Exchange(), "call Finish first"),
			refused(errorOf(NewPlan(a, PlanConfig{Method: 9})), "method 9 is outside"),
			refused(errorOf(NewPlan(a, PlanConfig{}, skein.Within(codec.Abs(-1)))), "halo: NewPlan: ", "-1"),
			refused(errorOf(NewPlan(heap, PlanConfig{Method: Views})), "NewHeapArray"),
			refused(errorOf(NewPlainPlan(a.layout, [][]float32{}, PlanConfig{})), "no fields"),
			refused(errorOf(NewPlainPlan(a.layout, [][]float32{nil}, PlanConfig{Method: Runs})), "needs bricks"),
			a.Close(), // finishes the exchange first
			refused(p.Start(), "closed"),
			refused(errorOf(NewPlan(a, PlanConfig{})), "closed"),
			p.Close(), a.Close(), heap.Close(),
		)
	})
}

func TestTimers(t *testing.T) {
	const late = 50 * time.Millisecond
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		p, other := ok(NewPlan(a, PlanConfig{Method: Pack})), ok(NewPlan(a, PlanConfig{}))
		check(p.Exchange())
		check(c.Barrier())
		if c.Rank() == 1 {
			ok(skein.Recv[byte](c, nil, 0, 0))
			time.Sleep(late)
		}
		check(p.Start())
		if c.Rank() == 0 {
			check(skein.Send[byte](c, nil, 1, 0))
		}
		check(p.Finish())
		p.AddTimes(1, 2)
		got := p.Timers()
		if got.Exchanges != 2 || got.Pack <= 0 || got.Post <= 0 || got.Copy != 1 || got.Compute != 2 || c.Rank() == 0 && got.Wait < late/10 {
			return fmt.Errorf("the timers are %+v", got)
		}
		if p.ResetTimers(); p.Timers() != (Timers{}) || other.Timers() != (Timers{}) {
			return fmt.Errorf("reset timers are %+v, and unused ones %+v", p.Timers(), other.Timers())
		}
		return a.Close()
	})
}

func TestBarrierHoldsStartBack(t *testing.T) {
	var arrived atomic.Bool
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		p := ok(NewPlan(a, PlanConfig{Method: Runs, Barrier: true}))
		if c.Rank() == 1 {
			time.Sleep(20 * time.Millisecond)
			arrived.Store(true)
		}
		if check(p.Start()); !arrived.Load() {
			return errors.New("Start returned before rank 1 had arrived")
		}
		return a.Close()
	})
}

// slowExchanger stands for a method on a machine where it takes a known time.
type slowExchanger struct {
	delay  time.Duration
	closed bool
}

func (*slowExchanger) start(*stopwatch) error    { return nil }
func (x *slowExchanger) finish(*stopwatch) error { time.Sleep(x.delay); return nil }
func (x *slowExchanger) close() error            { x.closed = true; return nil }

func TestAutoKeepsWhatIsQuickestForTheSlowestRank(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		const slow = 15 * time.Millisecond
		built := map[Method]*slowExchanger{Runs: {delay: slow * time.Duration(c.Rank())}, OneSided: {}, Pack: {delay: slow}}
		_, chosen, err := quickest(&setup{comm: c}, func(_ *setup, m Method) (exchanger, error) {
			if built[m] == nil {
				return nil, errors.ErrUnsupported
			}
			return built[m], nil
		})
		if chosen != OneSided || built[OneSided].closed || !built[Runs].closed || !built[Pack].closed {
			return fmt.Errorf("chose %v, or left the wrong methods open", chosen)
		}
		return err
	})
}

func TestNoAllocation(t *testing.T) {
	const rounds = 50
	for _, mode := range []skein.Mode{skein.Auto, skein.Always} {
		runLocal(t, 2, func(c *skein.Comm) error {
			a := smallArray(c)
			l := a.layout
			plans := []*Plan{ok(NewPlainPlan(l, [][]float64{pictureOf(a, 0)}, PlanConfig{}))}
			for _, m := range methods {
				plans = append(plans, ok(NewPlan(a, PlanConfig{Method: m}, skein.Within(codec.Rel(1e-4)))))
			}
			for _, p := range plans {
				exchange := func() { check(p.Exchange()) }
				// AllocsPerRun counts both ranks' allocations, and runs once more than it is told.
				if c.Rank() == 1 {
					for range rounds + 1 {
						exchange()
					}
				} else if n := testing.AllocsPerRun(rounds, exchange); n > 0 {
					return fmt.Errorf("%v allocates %v times an exchange", p.Method(), n)
				}
			}
			return errors.Join(plans[0].Close(), a.Close())
		}, skein.WithMode(mode))
	}
}

func TestMethodText(t *testing.T) {
	for m := Auto; m <= Pack; m++ {
		back := Method(-1)
		if err := back.UnmarshalText(ok(m.MarshalText())); err != nil || back != m {
			t.Errorf("%v came back as %v, %v", m, back, err)
		}
	}
	if err := refused(new(Method).UnmarshalText([]byte("fast")), `"fast" is not one of auto, runs`); err != nil {
		t.Error(err)
	}
}
