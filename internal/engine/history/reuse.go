package history

import "github.com/skein-hpc/skein/internal/coding/series"

const (
	// Entries are retired early only while this share of recent bytes is predicted.
	wellServed = 0.75
	// They are then kept for reachMargin times the reach, and for at least leastKept pages.
	reachMargin, leastKept = 4, 1 << 20 / series.PageBytes
	// The reach falls this many times more slowly than it rises, which makes it a 95th percentile.
	fallSlowdown = 20
	// How far one page moves the share that is predicted, and the reach.
	servedStep, reachStep = 1.0 / 512, 1.0 / 64
)

// reuse finds how much of the past a program needs. Keeping less than the limit is quicker, since
// memory that is used again stays in the processor's cache and costs no page faults.
//
// Its clock counts the pages taken so far. An entry's reuse distance is the time from one use to the next.
type reuse struct {
	now    int
	reach  float64 // tracks the 95th percentile of the reuse distance
	served float64 // the share of recent bytes that were predicted
}

func (r *reuse) noteFrame(bytes, parents int) {
	r.served += min(float64(series.PagesFor(bytes))*servedStep, 1) * (float64(min(parents, 1)) - r.served)
}

func (r *reuse) noteParent(e *entry) {
	if distance, step := float64(r.now-e.touched), min(float64(len(e.Pages))*reachStep, 1); distance > r.reach {
		r.reach = min(distance, max(r.reach, leastKept/reachMargin)*(1+step))
	} else {
		r.reach *= 1 - step/fallSlowdown
	}
}

// unlikely reports whether an entry has been idle for so long that it will hardly be used again.
func (r *reuse) unlikely(e *entry) bool {
	return r.served >= wellServed && float64(r.now-e.touched) > max(reachMargin*r.reach, leastKept)
}
