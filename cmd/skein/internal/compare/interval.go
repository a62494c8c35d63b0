package compare

import (
	"math"
	"slices"
)

const (
	// risk is the greatest chance that the interval ever misses the true speed-up, however often it is looked at.
	risk = 0.05
	// leastPairs is the fewest pairs that give an interval at that risk.
	leastPairs = 7
	// A speed-up is known well enough once both ends of its interval are within closeEnough of it, or within
	// shareOfGain of its distance from 1. Both are on a logarithmic scale.
	closeEnough, shareOfGain = 0.03, 1.0 / 3
)

// Speedup is the median, over pairs of runs, of plain MPI's time divided by Skein's.
type Speedup struct {
	Median float64 `json:"median"`
	// Low and High are the ends of a confidence interval, or zero if the pairs are too few for one.
	Low        float64 `json:"low,omitempty"`
	High       float64 `json:"high,omitempty"`
	Confidence float64 `json:"confidence"`
	Pairs      int     `json:"pairs"`
}

// estimate takes the ratio of each pair, of which there is at least one.
//
// A coin orders each pair. So whatever the machine's noise and drift, each ratio is as likely to be above the true
// speed-up as below it. The interval holds the values that split the ratios as a fair coin well might.
func estimate(ratios []float64) Speedup {
	sorted, n := slices.Sorted(slices.Values(ratios)), len(ratios)
	s := Speedup{Median: median(ratios), Confidence: 1 - risk, Pairs: n}
	for beyond := 0; 2*beyond < n && isUnfair(beyond, n); beyond++ {
		s.Low, s.High = sorted[beyond], sorted[n-1-beyond]
	}
	return s
}

// isUnfair reports whether so many heads in n tosses refute a fair coin. It compares their likelihood, averaged over
// all biases under Jeffreys' prior, with a fair coin's. For a fair coin that ratio is a martingale, so by Ville's
// inequality it ever reaches 1/risk with a chance of at most risk. That is why the runs may stop at any time.
func isUnfair(heads, n int) bool {
	logGamma := func(x float64) float64 { y, _ := math.Lgamma(x); return y }
	logBeta := logGamma(float64(heads)+0.5) + logGamma(float64(n-heads)+0.5) - logGamma(float64(n)+1)
	return float64(n)*math.Ln2+logBeta-math.Log(math.Pi) >= -math.Log(risk)
}

func median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

func (s Speedup) hasInterval() bool { return s.High > 0 }

func (s Speedup) knownWellEnough() bool {
	margin := math.Exp(max(closeEnough, shareOfGain*math.Abs(math.Log(s.Median))))
	return s.hasInterval() && s.High <= s.Median*margin && s.Low >= s.Median/margin
}

// A Verdict says what the interval shows.
type Verdict string

// The verdicts.
const (
	Faster     Verdict = "faster"
	Slower     Verdict = "slower"
	CannotTell Verdict = "cannot_tell"
)

func (s Speedup) verdict() Verdict {
	switch {
	case s.Low > 1:
		return Faster
	case s.hasInterval() && s.High < 1:
		return Slower
	}
	return CannotTell
}
