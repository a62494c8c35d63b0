package selector

import "math"

const (
	// A trial times plainCalls plain calls, and then up to compressedCalls compressed ones, until one of those wins.
	plainCalls, compressedCalls = 2, 3
	// With history a trial has more compressed calls, since history gains only once it has some calls to predict from.
	callsWithHistory = 12
	// A trial ends half way if its compressed calls took farBehind times as long as the plain ones.
	farBehind = 1.5
	// Trials may cost trialBudget of the time. The number of calls between them doubles, from firstGap to lastGap.
	trialBudget       = 0.01
	firstGap, lastGap = 32, 1024

	// If the model predicts a saving of clearSaving seconds, the first calls are compressed without a trial.
	clearSaving = 250e-6
	// If the model predicts at most promising times plain MPI's time, the first trial comes at once.
	promising = 1.2
)

// learner picks the route for one class of calls. It does not communicate or read a clock, so the learners of all
// ranks make the same choices if they are given the same verdicts.
type learner struct {
	bytes     int     // the size of call that its times are scaled to
	agreement float64 // the time that the ranks take to agree on a verdict
	tries     int     // compressed calls in a trial
	compress  bool    // the route between trials
	wait, gap int     // the calls before the next trial, and the least number after it

	// In a trial, the calls still to make, and this rank's best times so far.
	plainLeft, compressedLeft int
	plain, compressed         float64
	// forecast is the model's time for plain MPI, which is used until that has been measured.
	forecast float64
}

func newLearner(plain, compressed float64, bytes int, agreement float64, tries int) *learner {
	l := &learner{bytes: bytes, agreement: agreement, tries: tries, wait: 1} // A first call is slow, and not timed.
	switch {
	case pays(plain-clearSaving, compressed, modelMargin):
		l.compress, l.forecast = true, plain
	case compressed > promising*plain:
		l.postpone(plain, compressed)
	}
	return l
}

// next gives the route of the next call. If the call is timed, record must follow it.
func (l *learner) next() (compress, timed bool) {
	if l.wait > 0 {
		l.wait--
		return l.compress, false
	}
	if l.compressedLeft == 0 {
		l.plainLeft, l.compressedLeft, l.plain, l.compressed = plainCalls, l.tries, math.Inf(1), math.Inf(1)
		if l.forecast > 0 {
			l.plainLeft, l.plain = 0, l.forecast*(1-modelMargin)
		}
	}
	return l.plainLeft == 0, true
}

// hasVerdict reports whether a trial, or the model, has decided a route.
func (l *learner) hasVerdict() bool { return l.gap > 0 }

// skip counts as made all the calls before the next trial, and gives their number.
func (l *learner) skip() (calls int) {
	calls, l.wait = l.wait, 0
	return calls
}

// record takes this rank's time for a call. After a compressed call, judge must follow.
func (l *learner) record(compressed bool, seconds float64) {
	if compressed {
		l.compressed, l.compressedLeft = min(l.compressed, seconds), l.compressedLeft-1
	} else {
		l.plain, l.plainLeft = min(l.plain, seconds), l.plainLeft-1
	}
}

// judge ends the trial if the times decide it. They are the best times of the slowest rank.
func (l *learner) judge(plain, compressed float64) {
	won := pays(plain, compressed, margin)
	if !won && (l.compressedLeft > l.tries/2 || l.compressedLeft > 0 && compressed < farBehind*plain) {
		return
	}
	unproven := l.forecast > 0 && !won
	if l.compressedLeft, l.forecast = 0, 0; unproven {
		return // A trial against plain MPI follows at once.
	}
	if won != l.compress {
		l.compress, l.gap = won, 0
	}
	l.postpone(plain, compressed)
}

func (l *learner) postpone(plain, compressed float64) {
	usual, loss := plain, float64(l.tries)*(compressed-plain)
	if l.compress {
		usual, loss = compressed, plainCalls*(plain-compressed)
	}
	cost := max(loss, 0) + float64(plainCalls+2*l.tries)*l.agreement
	l.gap = min(max(2*l.gap, firstGap), lastGap)
	l.wait = max(l.gap, int(min(cost/max(usual, 1e-9)/trialBudget, forever)))
}
