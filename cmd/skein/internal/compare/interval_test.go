package compare

import (
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
)

// A noise gives the factor by which the machine slows a run. last is the factor of the run before.
type noise func(random *rand.Rand, run int, last float64) float64

func jitter(random *rand.Rand, size float64) float64 { return math.Exp(size * random.NormFloat64()) }

var noises = map[string]noise{
	"slight": func(r *rand.Rand, _ int, _ float64) float64 { return jitter(r, 0.01) },
	"skewed": func(r *rand.Rand, _ int, _ float64) float64 { return 1 + 0.03*jitter(r, 1.2) },
	"with stalls": func(r *rand.Rand, _ int, _ float64) float64 {
		return jitter(r, 0.01) + 2*float64(r.IntN(10)/9)
	},
	"skewed, and drifting": func(r *rand.Rand, run int, _ float64) float64 {
		return math.Pow(1.02, float64(run)) * (1 + 0.01*r.ExpFloat64())
	},
	"wandering":                   func(r *rand.Rand, _ int, last float64) float64 { return last * jitter(r, 0.04) },
	"slow every second run":       func(r *rand.Rand, run int, _ float64) float64 { return jitter(r, 0.002) + 0.1*float64(run%2) },
	"slow two runs in every four": func(r *rand.Rand, run int, _ float64) float64 { return jitter(r, 0.002) + 0.1*float64((run+1)/2%2) },
}

// simulate compares a command that Skein makes faster by the factor speedup, and stops as a real comparison does.
func simulate(t *testing.T, random *rand.Rand, n noise, speedup float64, maxRuns int) Speedup {
	s, factor := series{maxRuns: maxRuns, progress: io.Discard, coin: func() bool { return random.IntN(2) == 0 }}, 1.0
	s.perform = func(side Side, _ bool) (runner.Outcome, error) {
		factor = n(random, len(s.runs), factor)
		return runner.Outcome{Took: time.Duration(float64(time.Minute) * factor / map[Side]float64{Plain: 1, Skein: speedup}[side])}, nil
	}
	if err := s.measure(); err != nil || len(s.runs) > maxRuns {
		t.Fatalf("%d runs of %d: %v", len(s.runs), maxRuns, err)
	}
	return estimate(s.ratios)
}

func TestIntervalHoldsUnderItsOwnStopping(t *testing.T) {
	const tries = 1000
	for name, n := range noises {
		random := rand.New(rand.NewPCG(1, 2))
		var claimed, claimedInLong, missed, found, pairs int
		for range tries {
			if simulate(t, random, n, 1, 40).verdict() != CannotTell {
				claimed++
			}
			if simulate(t, random, n, 1, 120).verdict() != CannotTell {
				claimedInLong++
			}
			s := simulate(t, random, n, 1.4, 40)
			if s.Low > 1.4 || s.High < 1.4 {
				missed++
			}
			if pairs += s.Pairs; s.verdict() == Faster {
				found++
			}
		}
		t.Logf("%s: of %d, claimed %d and %d, missed %d, found %d in %.1f pairs", name, tries, claimed, claimedInLong, missed, found, float64(pairs)/tries)
		if 20*max(claimed, claimedInLong, missed) > tries || found < tries*85/100 {
			t.Errorf("%s: too many errors", name)
		}
	}
}

// The chance is exact, and holds for any rule of stopping: it is that of a fair coin's ever being refuted.
func TestRiskOfLookingAfterEveryPair(t *testing.T) {
	unrefuted, refuted := []float64{1}, 0.0 // the chances, by the number of heads
	for n := 1; n <= 1000; n++ {
		next := make([]float64, n+1)
		for heads, p := range unrefuted {
			next[heads] += p / 2
			next[heads+1] += p / 2
		}
		for heads := range next {
			if isUnfair(heads, n) {
				refuted, next[heads] = refuted+next[heads], 0
			}
		}
		if unrefuted = next; (refuted > 0) != (n >= leastPairs) {
			t.Fatalf("the chance is %v after %d pairs", refuted, n)
		}
	}
	if t.Logf("the chance is %.4f", refuted); refuted > risk {
		t.Error("that is too much")
	}
}

func TestAClearResultStopsEarly(t *testing.T) {
	for speedup, want := range map[float64]Verdict{2: Faster, 0.5: Slower} {
		if s := simulate(t, rand.New(rand.NewPCG(3, 4)), noises["slight"], speedup, 40); s.Pairs != leastPairs || s.verdict() != want {
			t.Errorf("a speed-up of %v gave %v", speedup, s)
		}
	}
}
