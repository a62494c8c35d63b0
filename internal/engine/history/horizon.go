package history

import "github.com/skein-hpc/skein/internal/coding/series"

const (
	// Where this share of the latest bytes have parents, entries are kept for so many times the
	// reach, and for at least so many pages.
	wellServed, reachMargin, leastHorizon = 0.75, 4, 4 << 20 / series.PageBytes
	// The reach settles where one page in so many has waited longer.
	rareWait = 20
	// How far a page moves the share, and the reach upwards.
	servedStep, reachStep = 1.0 / 512, 1.0 / 64
)

// horizon finds how much of the past a program needs. Memory that is used again stays in the
// cache, and costs no page faults, so less than the limit is quicker. Its time is the pages taken so far.
type horizon struct {
	now    int
	reach  float64 // how long parents wait to be named, but for a few
	served float64 // the share of the latest bytes that had parents
}

func (h *horizon) noteFrame(bytes, parents int) {
	h.served += min(float64(series.PagesFor(bytes))*servedStep, 1) * (float64(min(parents, 1)) - h.served)
}

func (h *horizon) noteParent(e *entry) {
	if wait, step := float64(h.now-e.touched), min(float64(len(e.Pages))*reachStep, 1); wait > h.reach {
		h.reach = min(wait, max(h.reach, leastHorizon/reachMargin)*(1+step))
	} else {
		h.reach *= 1 - step/rareWait
	}
}

func (h *horizon) beyond(e *entry) bool {
	return h.served >= wellServed && float64(h.now-e.touched) > max(reachMargin*h.reach, leastHorizon)
}
