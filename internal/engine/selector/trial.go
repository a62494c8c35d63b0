package selector

import (
	"math/bits"
	"slices"
	"time"
)

const (
	// The ranks compare their times after firstLook calls, after secondLook, and at last after lastLook.
	firstLook, secondLook, lastLook = 4, 12, 28
	// The first look ends a trial only if one route is clearLead times as quick. Skein's wins so early only if a call
	// takes longCallTime, since chance gives that lead to short calls.
	clearLead, longCallTime = 1.5, 2e6
	// Of all pairs of a call on each route, one route must be the quicker in these shares to win at the second look,
	// and to take over from the usual route at the last.
	clearShare, fairShare = 0.9, 0.7
	// Each barrier round a timed call is taken to cost as much as the call, up to this many nanoseconds.
	longestBarrier = 200e3
	forever        = 1 << 30
)

// Trial chooses between two routes for a class of collectives, the usual one and Skein's, by timing calls on both.
// It reads no clock, so the trials of all ranks make the same choices.
type Trial struct {
	// Won says that calls take Skein's route between trials.
	Won bool
	// Usual and Skein are the median times of the latest trial, as the ranks agreed on them.
	Usual, Skein time.Duration

	times         [lastLook]int64
	taken, agreed int
	backoff       backoff
}

// skeinsTurn says which calls of a trial take Skein's route. The Thue-Morse sequence has no period, so a loop of the
// program's does not give either route all of its dearer calls.
func skeinsTurn(call int) bool { return bits.OnesCount(uint(call))%2 == 0 }

// Next reports whether the next timed call takes Skein's route. A barrier comes before that call, so that it is not
// charged with the wait for a late rank. Another follows it, so that no rank computes on a core that the call needs.
func (t *Trial) Next() bool { return skeinsTurn(t.taken) }

// Record takes this rank's time for a timed call, and is collective. agree replaces each value by the largest or the mean
// of all ranks'. If the trial has ended, calls is how many there are before the next, and otherwise it is zero.
func (t *Trial) Record(elapsed time.Duration, agree func([]int64) error) (calls int, err error) {
	t.times[t.taken] = int64(elapsed)
	if t.taken++; t.taken != firstLook && t.taken != secondLook && t.taken != lastLook {
		return 0, nil
	}
	if err := agree(t.times[t.agreed:t.taken]); err != nil {
		return 0, err
	}
	t.agreed = t.taken
	usual, skein := t.median(false), t.median(true)
	won, decided := t.verdict(usual, skein)
	if !decided {
		return 0, nil
	}
	if won != t.Won {
		t.Won = won
		t.backoff.reset()
	}
	t.Usual, t.Skein = time.Duration(usual), time.Duration(skein)
	calls = t.postpone(t.taken, usual, skein)
	t.taken, t.agreed = 0, 0
	return calls, nil
}

// verdict judges the times so far, whose medians it is given.
func (t *Trial) verdict(usual, skein float64) (won, decided bool) {
	var quicker float64
	for i, a := range t.times[:t.taken] {
		for j, b := range t.times[:t.taken] {
			if skeinsTurn(i) && !skeinsTurn(j) && a < b {
				quicker += 4 / float64(t.taken*t.taken)
			}
		}
	}
	won = skein < usual*(1-margin)
	switch t.taken {
	case firstLook:
		return won, skein > usual*clearLead && (!t.Won || skein > longCallTime) || usual > skein*clearLead && usual > longCallTime
	case secondLook:
		return won, won && quicker >= clearShare || !won && quicker <= 1-fairShare
	}
	return won && quicker >= fairShare || t.Won && skein < usual, true
}

// postpone gives the calls between a trial of some length and the next, given the nanoseconds of a call on each route.
func (t *Trial) postpone(length int, usual, skein float64) int {
	winner, loser := min(usual, skein), max(usual, skein)
	lost := float64(length) * ((loser-winner)/2 + 2*min(winner, longestBarrier))
	return int(min(t.backoff.after(float64(length), lost/winner), forever))
}

// median is the lower one, since a route's first call also sets it up.
func (t *Trial) median(skein bool) float64 {
	times := make([]int64, 0, lastLook/2)
	for call, time := range t.times[:t.taken] {
		if skeinsTurn(call) == skein {
			times = append(times, time)
		}
	}
	slices.Sort(times)
	return float64(max(times[(len(times)-1)/2], 1))
}
