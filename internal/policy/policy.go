// Package policy learns from the time that calls take whether they should be
// compressed, and how hard. It does not communicate or read a clock: learners
// that are fed the same times make the same choices.
package policy

import (
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

// Choice is a way to carry out a call.
type Choice uint8

// The choices.
const (
	Plain Choice = iota
	Fast
	Dense

	choices = 3
)

// Level is the codec's level for a choice that compresses.
func (c Choice) Level() codec.Level {
	if c == Dense {
		return codec.Dense
	}
	return codec.Fast
}

// Forced is the choice of mode Always.
func Forced(level config.Level) Choice {
	if level == config.LevelDense {
		return Dense
	}
	return Fast
}

const (
	contestCalls = 8
	// Compression must save this share of the time, or it is not worth the loss.
	margin = 0.03
	// A contest does not retry a choice that was last seen this many times slower than the best.
	hopeless = 2.5
	// Dense can only win by sending less, so it is not tried where Fast already
	// loses to Plain by this factor for want of processor time.
	denseGate = 1.25
	// The winner's time must move by this factor, twice running, to reopen the
	// contest. Each contest that changes nothing raises it, as timing may be noisy.
	leastDrift, mostDrift, driftGrowth = 1.3, 2.2, 1.2

	// Each kind of probe may cost this share of the time between two of them.
	probeBudget = 0.01
	// What it costs to time a call on all ranks, as a cautious guess.
	timingCost = 250 * time.Microsecond

	firstWinnerGap, lastWinnerGap = 8, 64
	firstLoserGap, lastLoserGap   = 32, 512

	// Times are compared only between calls whose sizes are within this factor.
	sizeSpread = 2
	// After so many calls of other sizes, a learner lets go of its own.
	patience = 8
)

// Learner picks the quickest choice for one kind of call.
//
// It starts with a contest of a few calls, which each choice enters with its
// best time. Then it keeps to the winner, and at growing gaps times one call: of
// the winner, to notice that the data or the network has changed, or of a loser.
// A surprise starts a new contest.
type Learner struct {
	allowed [choices]bool
	winner  Choice
	asked   Choice // by the last Next

	contest bool
	bytes   int              // the size of call that the costs are for
	cost    [choices]float64 // in seconds; zero if never measured
	samples [choices]int
	misfits int

	calls    int
	due, gap [choices]int
	drift    float64
	suspect  bool // the winner's last time was off
	resume   int  // no call is timed before this one
	rest     int
}

// NewLearner chooses between Plain and the levels that the setting allows.
func NewLearner(level config.Level) *Learner {
	return &Learner{allowed: [choices]bool{true, level != config.LevelDense, level != config.LevelFast}, contest: true}
}

// Next gives the choice for the next call. If timed, Record should follow.
func (l *Learner) Next() (choice Choice, timed bool) {
	l.calls++
	switch {
	case l.calls < l.resume:
		return l.winner, false
	case l.contest:
		l.asked, _ = l.entrant()
		return l.asked, true
	}
	for i := range Choice(choices) {
		if c := (l.winner + i) % choices; l.calls >= l.due[c] && l.worthTrying(c) {
			l.asked = c
			return c, true
		}
	}
	return l.winner, false
}

// Skip counts as made all the calls before the next timed one, and returns their
// number. They are to be made with the choice that Next last gave untimed.
func (l *Learner) Skip() int {
	next := l.resume
	if !l.contest {
		next = l.due[l.winner]
		for c := range Choice(choices) {
			if l.worthTrying(c) {
				next = min(next, l.due[c])
			}
		}
	}
	n := max(next-1-l.calls, 0)
	l.calls += n
	return n
}

// Record takes the time and the size of the call that Next asked to have timed.
// A size of zero says that the call was too small to learn from.
func (l *Learner) Record(elapsed time.Duration, bytes int) {
	if !l.comparable(bytes) {
		return
	}
	cost := max(elapsed, 1).Seconds() * float64(l.bytes) / float64(bytes)
	if l.contest {
		l.enter(cost)
	} else {
		l.watch(cost)
	}
}

// comparable reports whether a call's size lets its time be used. A far larger
// call matters more than those seen so far, and starts a contest at its size.
func (l *Learner) comparable(bytes int) bool {
	switch {
	case bytes > l.bytes*sizeSpread:
		l.reopen()
		l.bytes, l.cost = bytes, [choices]float64{}
	case bytes == 0 || bytes*sizeSpread < l.bytes:
		if l.misfits++; l.misfits == patience {
			l.misfits, l.bytes, l.cost = 0, bytes, [choices]float64{}
			l.rest = min(max(4*l.rest, firstLoserGap), 16*lastLoserGap)
			l.resume = l.calls + l.rest
			l.reopen()
		}
		return false
	}
	l.misfits = 0
	return true
}

func (l *Learner) reopen() {
	l.contest, l.suspect, l.samples = true, false, [choices]int{}
}

func (l *Learner) worthTrying(c Choice) bool {
	gated := c == Dense && l.winner != Dense && l.samples[Fast] > 0 && l.cost[Fast] > denseGate*l.cost[Plain]
	return l.allowed[c] && !gated
}

// entrant is the choice that a contest times next, unless the contest is over.
// The first calls on a link are slow, so Plain and Fast get two before any verdict.
func (l *Learner) entrant() (next Choice, ok bool) {
	for _, c := range [...]Choice{Plain, Fast} {
		if l.allowed[c] && l.samples[c] < 2 && l.samples[c] <= l.samples[Fast-c] {
			return c, true
		}
	}
	if l.samples[Plain]+l.samples[Fast]+l.samples[Dense] >= contestCalls {
		return l.winner, false
	}
	best := l.best()
	next = best
	for c := range Choice(choices) {
		if c == best || !l.worthTrying(c) || l.cost[c] > hopeless*l.cost[best] {
			continue
		}
		if ok = true; l.samples[c] < l.samples[next] || l.samples[c] == l.samples[next] && l.cost[c] < l.cost[next] {
			next = c
		}
	}
	return next, ok
}

func (l *Learner) best() Choice {
	best := Plain
	for _, c := range [...]Choice{Fast, Dense} {
		if l.samples[c] > 0 && handicapped(c, l.cost[c]) < handicapped(best, l.cost[best]) {
			best = c
		}
	}
	return best
}

func handicapped(c Choice, cost float64) float64 {
	if c == Plain {
		return cost * (1 - margin)
	}
	return cost
}

func (l *Learner) enter(cost float64) {
	if c := l.asked; l.samples[c] == 0 || cost < l.cost[c] {
		l.cost[c] = cost
	}
	l.samples[l.asked]++
	if _, more := l.entrant(); more {
		return
	}
	if best := l.best(); best != l.winner {
		l.winner, l.gap, l.drift = best, [choices]int{}, 0
	}
	l.drift = min(max(l.drift*driftGrowth, leastDrift), mostDrift)
	l.contest = false
	for c := range Choice(choices) {
		l.postpone(c)
	}
}

func (l *Learner) watch(cost float64) {
	c, usual := l.asked, l.cost[l.winner]
	switch off := cost > usual*l.drift || cost*l.drift < usual; {
	case c != l.winner && handicapped(c, cost) < handicapped(l.winner, usual), c == l.winner && off && l.suspect:
		l.cost[c] = cost
		l.reopen()
	case c != l.winner:
		l.cost[c], l.samples[c] = cost, l.samples[c]+1
		l.postpone(c)
	case off:
		l.suspect = true
	default:
		l.suspect = false
		l.postpone(c)
	}
}

// postpone sets the next probe of c, at twice the last gap and within budget.
func (l *Learner) postpone(c Choice) {
	first, last := firstLoserGap, lastLoserGap
	if c == l.winner {
		first, last = firstWinnerGap, lastWinnerGap
	}
	if c == Plain {
		first = firstLoserGap // its time does not depend on the data
	}
	l.gap[c] = min(max(2*l.gap[c], first), last)
	usual := l.cost[l.winner]
	extra := max(l.cost[c]-usual, 0) + timingCost.Seconds()
	l.due[c] = l.calls + max(l.gap[c], int(min(extra/usual/probeBudget, 1<<20)))
}
