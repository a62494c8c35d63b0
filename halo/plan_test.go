package halo

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/internal/transport/local"
)

func smallArray(c *skein.Comm) *Array[float64] {
	return ranktest.Must(NewArray[float64](ranktest.Must(NewLayout(c, Config{Size: []int{40, 40, 40}, Depth: []int{4}, Periodic: periodic})), 1))
}

func TestMisuse(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		heap, p := ranktest.Must(NewHeapArray[float64](a.layout, 1)), ranktest.Must(NewPlan(a, PlanConfig{Method: Shift}))
		ranktest.Refused(p.Finish(), "halo: Finish: ", "call Start first")
		ranktest.Check(p.Start())
		ranktest.Refused(p.Exchange(), "call Finish first")
		ranktest.Check(p.Finish())
		ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{Method: 9})), "method 9 is outside")
		ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{}, skein.Within(codec.Abs(-1)))), "halo: NewPlan: ", "-1")
		ranktest.Refused(ranktest.ErrorOf(NewPlan(heap, PlanConfig{Method: Views})), "NewHeapArray")
		ranktest.Refused(ranktest.ErrorOf(NewPlainPlan(a.layout, [][]float32{}, PlanConfig{})), "no fields")
		ranktest.Refused(ranktest.ErrorOf(NewPlainPlan(a.layout, [][]float32{nil}, PlanConfig{Method: Runs})), "needs bricks")
		ranktest.Check(a.Close())
		ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{})), "closed")
		for _, err := range []error{p.Start(), p.Finish(), a.CopyTo(nil, 0, Box{})} {
			ranktest.Assert(errors.Is(err, skein.ErrClosed), "%v is not ErrClosed", err)
		}
		ranktest.Check(p.Close())
		ranktest.Check(a.Close())
		return heap.Close()
	})
}

func TestTooManyPlans(t *testing.T) {
	if ranktest.IsRank(t) {
		ranktest.Check(skein.Run(t.Context(), planUntilRefused))
		return
	}
	testenv.EachMPI(t, func(sub *testing.T, m testenv.MPI) {
		out := ranktest.Launch(sub, t, m, testenv.Job{Ranks: 1}).OK(sub).Stdout
		if m.Family == testenv.MPICH && m.System() && !strings.Contains(out, "1022 plans") {
			sub.Errorf("the rank printed:\n%s", out)
		}
	})
}

func planUntilRefused(c *skein.Comm) (err error) {
	a := ranktest.Must(NewHeapArray[float64](layoutOf(c, 8), 1))
	for err == nil && len(a.plans) < 1100 {
		_, err = NewPlan(a, PlanConfig{Method: Runs})
	}
	fmt.Println(len(a.plans), "plans:", err)
	if err != nil {
		ranktest.Refused(err, "each open plan has a communicator", "limit is 2046")
		ranktest.Check(a.plans[0].Close())
		ranktest.Check(ranktest.Must(NewPlan(a, PlanConfig{Method: Runs})).Exchange())
	}
	return a.Close()
}

func TestTimers(t *testing.T) {
	const late = 5 * time.Millisecond
	waiter := make(chan ranktest.Goroutine, 1)
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		p, other := ranktest.Must(NewPlan(a, PlanConfig{Method: Pack})), ranktest.Must(NewPlan(a, PlanConfig{}))
		ranktest.Check(p.Exchange())
		ranktest.Check(c.Barrier())
		if c.Rank() == 1 {
			(<-waiter).AwaitIn("Exchange[...]).Finish")
			time.Sleep(late)
		}
		ranktest.Check(p.Start())
		if c.Rank() == 0 {
			waiter <- ranktest.ThisGoroutine()
		}
		ranktest.Check(p.Finish())
		p.AddTimes(1, 2)
		got := p.Timers()
		if got.Exchanges != 2 || got.Pack <= 0 || got.Post <= 0 || got.Copy != 1 || got.Compute != 2 || c.Rank() == 0 && got.Wait < late {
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
	early := make(chan ranktest.Goroutine, 1)
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		p := ranktest.Must(NewPlan(a, PlanConfig{Method: Runs, Barrier: true}))
		if c.Rank() == 0 {
			early <- ranktest.ThisGoroutine()
		} else {
			(<-early).AwaitIn("(*Comm).Barrier")
			arrived.Store(true)
		}
		if ranktest.Check(p.Start()); !arrived.Load() {
			return errors.New("Start returned before rank 1 had arrived")
		}
		return errors.Join(p.Finish(), a.Close())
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

func TestAutoLeavesOutOneSidedBetweenHosts(t *testing.T) {
	ctx := local.WithNetwork(t.Context(), local.Network{RanksPerHost: 2})
	ranktest.Check(skein.RunLocal(ctx, 3, func(c *skein.Comm) error {
		_, chosen, err := quickest(&setup{comm: c}, func(_ *setup, m Method) (exchanger, error) {
			if m == OneSided {
				return &slowExchanger{}, nil
			}
			return &slowExchanger{delay: 5 * time.Millisecond}, nil
		})
		if chosen == OneSided {
			return errors.New("chose OneSided, which overlaps no work")
		}
		return err
	}))
}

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

func TestMethodText(t *testing.T) {
	for m := Auto; m <= Pack; m++ {
		back := Method(-1)
		if err := back.UnmarshalText(ranktest.Must(m.MarshalText())); err != nil || back != m {
			t.Errorf("%v came back as %v, %v", m, back, err)
		}
	}
	ranktest.Refused(new(Method).UnmarshalText([]byte("fast")), `"fast" is not one of auto, runs`)
}
