package byhost

import (
	"math/bits"
	"slices"

	"github.com/skein-hpc/skein/internal/report"
)

const (
	samples = 5 // the calls that a trial times on each route
	// A trial's verdict holds for leastCalls. Each trial that confirms it multiplies that by backoff, up to mostCalls.
	leastCalls, backoff, mostCalls = 256, 8, 1 << 17
)

// trial times a class's calls on both routes.
type trial struct {
	times  [2 * samples]int64 // in nanoseconds
	taken  int
	won    bool // the plan was quicker in the latest trial
	period int  // the number of calls that its verdict holds for
}

// plannedAt says which calls of a trial run the plan. The Thue-Morse sequence has no period, so a loop of the program's
// does not give either route all of its dearer calls.
func plannedAt(call int) bool { return bits.OnesCount(uint(call))%2 == 0 }

func (r *Router) continueTrial(route *Route) error {
	t := &route.trial
	if route.Timed {
		t.times[t.taken] = int64(route.Elapsed)
		t.taken++
	}
	if route.Timed = t.taken < len(t.times); route.Timed {
		route.Planned, route.Calls = plannedAt(t.taken), 1
		return nil
	}
	if err := r.peers.Sum(t.times[:]); err != nil {
		return err
	}
	won := t.median(true) < t.median(false)
	if t.period = min(max(t.period*backoff, leastCalls), mostCalls); won != t.won {
		t.period = leastCalls
	}
	t.taken, t.won = 0, won
	route.Planned, route.Calls = won, t.period
	if won {
		r.counters.AddHostPlans(report.HostPlans{Won: 1})
	} else {
		r.counters.AddHostPlans(report.HostPlans{Lost: 1})
	}
	return nil
}

func (t *trial) median(planned bool) int64 {
	times := make([]int64, 0, samples)
	for call, time := range t.times {
		if plannedAt(call) == planned {
			times = append(times, time)
		}
	}
	slices.Sort(times)
	return times[len(times)/2]
}
