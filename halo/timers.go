package halo

import "time"

// Timers is where one rank's time has gone in a plan. [skein.Summarize] compares
// any of the figures across ranks.
type Timers struct {
	Exchanges int // how many have finished

	Pack time.Duration // copying through buffers, and ghosts that a rank gives itself
	Post time.Duration // starting transfers
	Wait time.Duration // finishing them, decompression included

	Copy, Compute time.Duration // the caller's; see [Plan.AddTimes]
}

// Timers gives the totals since the plan was made or they were reset.
func (p *Plan) Timers() Timers { return p.watch.Timers }

// AddTimes adds the caller's own copying and computing to the totals.
func (p *Plan) AddTimes(copying, computing time.Duration) {
	p.watch.Copy += copying
	p.watch.Compute += computing
}

// ResetTimers zeroes the totals.
func (p *Plan) ResetTimers() { p.watch.Timers = Timers{} }

// epoch is what a stopwatch measures from. time.Since reads only the monotonic clock, and so is quicker than
// time.Now.
var epoch = time.Now()

type stopwatch struct {
	Timers
	last time.Duration
}

func (w *stopwatch) restart() { w.last = time.Since(epoch) }

// lap adds the time since the last lap or restart to total.
func (w *stopwatch) lap(total *time.Duration) {
	now := time.Since(epoch)
	*total += now - w.last
	w.last = now
}
