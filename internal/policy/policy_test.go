package policy

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// A world gives each choice's time in microseconds.
type world [choices]float64

// play makes calls in a world, each up to jitter slower than it could be. It
// returns how often each choice was made, and the time as a multiple of the least.
func (w world) play(l *Learner, calls int, jitter float64) (made [choices]int, overhead float64) {
	rng := rand.New(rand.NewPCG(4, 4))
	var spent time.Duration
	for range calls {
		c, timed := l.Next()
		made[c]++
		cost := time.Duration(w[c] * 1e3)
		if spent += cost; timed {
			spent += timingCost
			l.Record(time.Duration(float64(cost)*(1+jitter*rng.Float64())), 1<<20)
		}
	}
	return made, spent.Seconds() * 1e6 / (float64(calls) * slices.Min(w[:]))
}

var worlds = map[string]struct {
	world
	best Choice
}{
	"slow link":      {world{340000, 90000, 70000}, Dense},
	"middling link":  {world{34000, 9000, 14000}, Fast},
	"fast link":      {world{900, 1500, 9000}, Plain},
	"noise":          {world{34000, 34100, 38000}, Plain},
	"small calls":    {world{30, 45, 120}, Plain},
	"only dense won": {world{34000, 34000, 26000}, Dense},
}

func TestLearnsInEightCallsAndProbesCheaply(t *testing.T) {
	for name, w := range worlds {
		l := NewLearner(config.LevelAuto)
		w.play(l, 8, 0)
		if made, _ := w.play(l, 24, 0); made[w.best] != 24 {
			t.Errorf("%s: after 8 calls it chose %v", name, made)
		}
		for _, jitter := range []float64{0, 0.25, 0.7} {
			made, overhead := w.play(l, 50000, jitter)
			if overhead > 1.04 || made[w.best] == 50000 {
				t.Errorf("%s with jitter %g: it chose %v, which took %.3f times the least", name, jitter, made, overhead)
			}
		}
	}
}

func TestSkipStandsForUntimedCalls(t *testing.T) {
	for name, w := range worlds {
		l := NewLearner(config.LevelAuto)
		for range 20 {
			w.play(l, 9, 0)
			stepped := *l
			for range l.Skip() {
				if c, timed := stepped.Next(); timed || c != w.best {
					t.Fatalf("%s: a skipped call would have been %v, timed %v", name, c, timed)
				}
			}
			same := stepped == *l
			if _, timed := stepped.Next(); !timed || !same {
				t.Fatalf("%s: Skip stopped short", name)
			}
		}
	}
}

func TestFollowsChange(t *testing.T) {
	for from, before := range worlds {
		for to, after := range worlds {
			if from == "small calls" || to == "small calls" {
				continue
			}
			l := NewLearner(config.LevelAuto)
			before.play(l, 5000, 0)
			after.play(l, 1200, 0)
			if made, _ := after.play(l, 200, 0); made[after.best] < 190 {
				t.Errorf("from %s to %s: it chose %v", from, to, made)
			}
		}
	}
}

func TestGivesUpSoonOnDataThatStopsCompressing(t *testing.T) {
	l := NewLearner(config.LevelAuto)
	worlds["middling link"].play(l, 5000, 0)
	if made, _ := (world{34000, 40000, 50000}).play(l, 200, 0); made[Plain] < 200-lastWinnerGap-contestCalls-1 {
		t.Errorf("it chose %v", made)
	}
}

func TestSlowFirstCallsDoNotMislead(t *testing.T) {
	l := NewLearner(config.LevelAuto)
	(world{1e6, 1e6, 1e6}).play(l, 2, 0)
	w := worlds["middling link"]
	w.play(l, 6, 0)
	if made, _ := w.play(l, 20, 0); made[Fast] != 20 {
		t.Errorf("it chose %v", made)
	}
}

func TestKeepsToTheLevelThatWasSet(t *testing.T) {
	for level, barred := range map[config.Level]Choice{config.LevelFast: Dense, config.LevelDense: Fast} {
		made, _ := worlds["slow link"].play(NewLearner(level), 5000, 0)
		if made[barred] != 0 || made[Forced(level)] < 4900 {
			t.Errorf("at level %v it chose %v", level, made)
		}
	}
}

// In the v forms one learner sees calls of every size.
func TestMixedSizes(t *testing.T) {
	for name, size := range map[string]func(call int) int{
		"alternating": func(call int) int { return []int{0, 1 << 22, 1 << 14}[call%3] },
		"shrinking":   func(call int) int { return max(1<<24>>call, 1<<18) },
	} {
		l, fast := NewLearner(config.LevelAuto), 0
		for call := range 1000 {
			c, timed := l.Next()
			if bytes := size(call); timed {
				l.Record(50*time.Microsecond+time.Duration(bytes*[]int{8, 2, 4}[c]), bytes)
			}
			if c == Fast {
				fast++
			}
		}
		if fast < 900 {
			t.Errorf("%s: only %d calls were Fast", name, fast)
		}
	}
}

func TestTinyCallsAreRarelyTimed(t *testing.T) {
	l, probes := NewLearner(config.LevelAuto), 0
	for range 100000 {
		c, timed := l.Next()
		if c != Plain {
			t.Fatalf("it chose %v", c)
		}
		if timed {
			probes++
			l.Record(time.Microsecond, 0)
		}
	}
	if probes > 200 {
		t.Errorf("%d calls were timed", probes)
	}
}
