package tune

import (
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// A model stands for a program whose answer is 100, and whose messages shrink
// with the bound as doubles do in the codec.
type model struct {
	bytes  map[config.Call]float64
	effect func(c config.Call, e float64, o *outcome) // of the bound on each lossy call
	opaque []config.Call                              // that no bound shrinks
	noise  []float64                                  // of the answer, by run
}

func (m model) search(maxRuns int) *search {
	s := &search{answers: []Answer{{text: "e", tolerance: 1e-6}}, maxRuns: maxRuns, timeout: time.Hour, progress: io.Discard}
	s.perform = func(t trial) (outcome, error) {
		o := outcome{answers: []float64{100}, traffic: traffic{calls: 1000}}
		if len(s.runs) < len(m.noise) {
			o.answers[0] += m.noise[len(s.runs)]
		}
		for c, plain := range m.bytes {
			sent, unmeasured := 0.9*plain, 0.0
			if c.IsSum() && t.bounds[c] == exact {
				sent, unmeasured = plain, plain
			}
			if e := t.bounds[c].bound().Value(); e > 1e-16 && !slices.Contains(m.opaque, c) {
				sent = plain * min(3-math.Log2(e), 57) / 64
				m.effect(c, e, &o)
			}
			o.traffic.byCall[c] = load{plain, sent, sent, unmeasured}
			o.traffic.include(o.traffic.byCall[c], 1)
		}
		return o, nil
	}
	return s
}

func moves(perBound float64) func(config.Call, float64, *outcome) {
	return func(_ config.Call, e float64, o *outcome) { o.answers[0] += perBound * e }
}

func crashesAt(bounds ...float64) func(config.Call, float64, *outcome) {
	return func(_ config.Call, e float64, o *outcome) {
		if slices.Contains(bounds, e) {
			o.failure = "it crashed"
		}
	}
}

func TestSearchChooses(t *testing.T) {
	sends := map[config.Call]float64{config.Send: 1e9}
	two := map[config.Call]float64{config.Alltoall: 6e8, config.Allreduce: 4e8, config.Bcast: 1e7}
	for name, c := range map[string]struct {
		model
		want, verdict string
	}{
		"tenfold back from the loosest pass": {model{bytes: sends, effect: moves(2)}, "pointwise:3e-08 on send", "the answer moved too far"},
		"short of the top if nothing fails":  {model{bytes: sends, effect: moves(0)}, "pointwise:0.001 on send", "confirmed"},
		"nothing beyond a failure":           {model{bytes: sends, effect: crashesAt(1e-9, 1e-8)}, "pointwise:3e-11 on send", "it crashed"},
		"again if the step back fails":       {model{bytes: sends, effect: crashesAt(1e-3)}, "pointwise:0.0001 on send", "it crashed"},
		"exact if all fail":                  {model{bytes: sends, effect: moves(1e9)}, "exact", "the answer moved too far"},
		"exact if nothing shrinks":           {model{bytes: sends, opaque: []config.Call{config.Send}}, "exact", "passed"},
		"exact if a sum shrinks as far without a bound": {
			model{bytes: map[config.Call]float64{config.Allreduce: 1e9}, opaque: []config.Call{config.Allreduce}}, "exact", "measured what exact saves",
		},
		"exact if nothing is sent": {model{}, "exact", "passed"},
		"no bound where it saves nothing": {
			model{bytes: two, effect: moves(0), opaque: []config.Call{config.Alltoall}}, "pointwise:0.001 on allreduce", "confirmed",
		},
		"exact if any rounding moves the answer much": {
			model{bytes: sends, effect: func(_ config.Call, _ float64, o *outcome) { o.answers[0] += 3e-7 }}, "exact", "passed",
		},
		"exact if the change does not grow with the bound": {model{bytes: sends, effect: func(_ config.Call, e float64, o *outcome) {
			if e > 1e-12 {
				o.answers[0] += 3e-7
			}
		}}, "exact", "passed"},
		"exact if it does not shrink on the way back": {model{bytes: sends, effect: func(c config.Call, e float64, o *outcome) {
			crashesAt(1e-4, 1e-5, 3e-7)(c, e, o)
			if e == 3e-8 {
				o.answers[0] += 3e-7
			}
		}}, "exact", "the answer's change does not shrink with the bound"},
		"back until half the tolerance is left": {model{bytes: sends, effect: func(_ config.Call, e float64, o *outcome) {
			if e > 1e-4 {
				o.answers[0] += 9e-7
			}
		}}, "pointwise:0.0001 on send", "the answer used over half its tolerance"},
		"against more iterations": {model{bytes: sends, effect: func(_ config.Call, e float64, o *outcome) {
			if e > 1e-10 {
				o.traffic.calls = 1400
			}
		}}, "pointwise:1e-11 on send", "40% more calls outweigh the bytes"},
		"round a call that takes no bound": {model{bytes: two, effect: func(c config.Call, e float64, o *outcome) {
			if c == config.Alltoall || e > 1e-5 {
				o.failure = "it crashed"
			}
		}}, "pointwise:1e-06 on allreduce", "it crashed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.search(15)
			chosen, err := s.choose()
			if err != nil {
				t.Fatal(err)
			}
			seen := slices.ContainsFunc(s.runs, func(r *run) bool { return r.verdict == c.verdict })
			if chosen.bounds.String() != c.want || !seen {
				t.Errorf("want %s, and a verdict %q:\n%s", c.want, c.verdict, (&Result{search: s, choice: chosen}).Summary())
			}
		})
	}
}

func TestOwnMovementIsMeasuredTwice(t *testing.T) {
	s := model{noise: []float64{0, 5e-7, -3e-6}}.search(15)
	if _, err := s.choose(); err == nil || !strings.Contains(err.Error(), "moves by 3e-06 between exact runs") {
		t.Errorf("got %v", err)
	}
}

// Whatever a program does, the search keeps to its limit of runs. It chooses a
// lossy bound only if its last run used that bound, and passed with a margin.
func TestOnlyAConfirmedRunIsChosen(t *testing.T) {
	random, lossy := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		m := model{bytes: map[config.Call]float64{}}
		for range 1 + random.IntN(4) {
			m.bytes[config.Call(random.IntN(int(config.NumCalls)))] = 1e9 * random.Float64()
		}
		sensitivity, risk := math.Pow(10, 10*random.Float64()-5), random.Float64()/4
		m.effect = func(_ config.Call, e float64, o *outcome) {
			o.answers[0] += sensitivity * e * random.NormFloat64()
			if random.Float64() < risk {
				o.failure = "it crashed"
			}
		}
		s := m.search(fewestRuns + random.IntN(20))
		chosen, err := s.choose()
		if err != nil || len(s.runs) > s.maxRuns {
			t.Fatalf("%d runs of %d: %v", len(s.runs), s.maxRuns, err)
		}
		if chosen.bounds == (bounds{}) {
			continue
		}
		lossy++
		good := chosen.run == s.runs[len(s.runs)-1] && chosen.failure == "" && math.Abs(chosen.answers[0]-100) <= 5e-7
		for _, c := range chosen.bounds.lossy() {
			good = good && chosen.bounds[c] <= s.loosest.bounds[c]-tenfold
		}
		if !good {
			t.Fatal((&Result{search: s, choice: chosen}).Summary())
		}
	}
	if lossy < 500 {
		t.Errorf("only %d choices were lossy", lossy)
	}
}
