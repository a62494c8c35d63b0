package tune

import (
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/config"
)

// A model stands for a program whose answer is 100, and whose messages shrink
// with the bound as doubles do in the codec.
type model struct {
	bytes    map[config.Call]float64
	effect   func(c config.Call, e float64, o *outcome) // of the bound on each lossy call
	opaque   []config.Call                              // that no bound shrinks
	noFloats []config.Call                              // that no bound reaches
	order    func(o *outcome)                           // the effect of adding the sums in another order
	noise    []float64                                  // of the answer, by run
}

func (m model) search(maxRuns int) *search {
	s := &search{answers: []runner.Answer{{Text: "e", Tolerance: 1e-6}}, maxRuns: maxRuns, timeout: time.Hour, progress: io.Discard}
	s.perform = func(t trial) (outcome, error) {
		o := outcome{Outcome: runner.Outcome{Answers: []float64{100}}, traffic: traffic{calls: 1000}}
		if len(s.runs) < len(m.noise) {
			o.Answers[0] += m.noise[len(s.runs)]
		}
		for c, plain := range m.bytes {
			sent, unmeasured := 0.9*plain, 0.0
			if c.IsSum() && t.bounds[c] == exact && !t.anyOrder {
				sent, unmeasured = plain, plain
			} else if c.IsSum() && m.order != nil {
				m.order(&o)
			}
			o.traffic.rounded[c] = t.bounds[c] != exact && !slices.Contains(m.noFloats, c)
			if e := t.bounds[c].bound().Value(); e > 1e-16 && o.traffic.rounded[c] && !slices.Contains(m.opaque, c) {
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
	return func(_ config.Call, e float64, o *outcome) { o.Answers[0] += perBound * e }
}

func crashesAt(bounds ...float64) func(config.Call, float64, *outcome) {
	return func(_ config.Call, e float64, o *outcome) {
		if slices.Contains(bounds, e) {
			o.Failure = "it crashed"
		}
	}
}

func TestSearchChooses(t *testing.T) {
	sends := map[config.Call]float64{config.Send: 1e9}
	reordered := func(o *outcome) { o.Answers[0] += 6e-7 }
	two := map[config.Call]float64{config.Alltoall: 6e8, config.Allreduce: 4e8, config.Bcast: 1e7}
	for name, c := range map[string]struct {
		model
		want, said string
	}{
		"tenfold back from the loosest pass": {model{bytes: sends, effect: moves(2)}, "pointwise:3e-08 on send", "the answer moved too far"},
		"short of the top if nothing fails":  {model{bytes: sends, effect: moves(0)}, "pointwise:0.001 on send", "confirmed"},
		"nothing beyond a failure":           {model{bytes: sends, effect: crashesAt(1e-9, 1e-8)}, "pointwise:3e-11 on send", "it crashed"},
		"again if the step back fails":       {model{bytes: sends, effect: crashesAt(1e-3)}, "pointwise:0.0001 on send", "it crashed"},
		"exact if all fail":                  {model{bytes: sends, effect: moves(1e9)}, "exact", "the answer moved too far"},
		"exact if nothing shrinks":           {model{bytes: sends, opaque: []config.Call{config.Send}}, "exact", "passed"},
		"exact if a sum shrinks as far without a bound": {
			model{bytes: map[config.Call]float64{config.Allreduce: 1e9}, opaque: []config.Call{config.Allreduce}}, "exact, sums in any order", "no kind of call sent 5% less",
		},
		"MPI's order if another moves the answer": {
			model{bytes: map[config.Call]float64{config.Allreduce: 1e9}, order: reordered}, "exact", "Sums keep MPI's order, since run 3 did not pass",
		},
		"no bound on sums that need MPI's order": {model{bytes: two, effect: moves(0), order: reordered}, "pointwise:0.001 on alltoall", "confirmed"},
		"exact at once if there are no floats": {
			model{bytes: sends, noFloats: []config.Call{config.Send}}, "exact", "passed\n\nChose exact, which saves 10.0% of the bytes.\nNo bound can reach",
		},
		"no bound on a call without floats": {
			model{bytes: two, effect: moves(2), noFloats: []config.Call{config.Alltoall}}, "pointwise:3e-08 on allreduce, sums in any order", "confirmed",
		},
		"a wide margin, whatever looser bounds did": {model{bytes: sends, effect: func(_ config.Call, e float64, o *outcome) {
			if o.Answers[0] += 1e-10; e > 1e-8 {
				o.Answers[0] += 3e-7
			}
		}}, "pointwise:1e-08 on send", "Run 5 used at most a hundredth of the tolerance"},
		"exact if nothing is sent": {model{}, "exact", "passed"},
		"no bound where it saves nothing": {
			model{bytes: two, effect: moves(0), opaque: []config.Call{config.Alltoall}}, "pointwise:0.001 on allreduce, sums in any order", "confirmed",
		},
		"exact if any rounding moves the answer much": {
			model{bytes: sends, effect: func(_ config.Call, _ float64, o *outcome) { o.Answers[0] += 3e-7 }}, "exact", "Even the tightest bound used over a tenth of the tolerance, in run 3",
		},
		"exact if the change does not grow with the bound": {model{bytes: sends, effect: func(_ config.Call, e float64, o *outcome) {
			if o.Answers[0] += 5e-8; e > 1e-12 {
				o.Answers[0] += 3e-7
			}
		}}, "exact", "Run 4 used over a tenth of the tolerance, though run 8 passed"},
		"a tighter one if it does not shrink on the way back": {model{bytes: sends, effect: func(c config.Call, e float64, o *outcome) {
			crashesAt(1e-4, 1e-5, 3e-7)(c, e, o)
			if e == 3e-8 {
				o.Answers[0] += 3e-7
			}
		}}, "pointwise:1e-08 on send", "the answer's change does not shrink with the bound"},
		"back until half the tolerance is left": {model{bytes: sends, effect: func(_ config.Call, e float64, o *outcome) {
			if e > 1e-4 {
				o.Answers[0] += 9e-7
			}
		}}, "pointwise:0.0001 on send", "the answer used over half its tolerance"},
		"back past a bound whose errors happened to cancel": {model{bytes: sends, effect: func(c config.Call, e float64, o *outcome) {
			if e < 3e-4 || e > 3e-3 {
				moves(3e-3)(c, e, o)
			}
		}}, "pointwise:3e-05 on send", "in proportion to run 7"},
		"against more iterations": {model{bytes: sends, effect: func(_ config.Call, e float64, o *outcome) {
			if e > 1e-10 {
				o.traffic.calls = 1400
			}
		}}, "pointwise:1e-11 on send", "40% more calls outweigh the bytes"},
		"round a call that takes no bound": {model{bytes: two, effect: func(c config.Call, e float64, o *outcome) {
			if c == config.Alltoall || e > 1e-5 {
				o.Failure = "it crashed"
			}
		}}, "pointwise:1e-06 on allreduce, sums in any order", "it crashed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.search(15)
			chosen, err := s.choose()
			if err != nil {
				t.Fatal(err)
			}
			if r := (&Result{search: s, choice: chosen}); r.chosen().String() != c.want || !strings.Contains(r.Summary(), c.said) {
				t.Errorf("want %s, and %q in:\n%s", c.want, c.said, r.Summary())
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
// lossy bound only if a run passed under it with a margin: a wide one, or
// half the tolerance after a step back.
func TestOnlyARunWithAMarginIsChosen(t *testing.T) {
	random, lossy := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		m := model{bytes: map[config.Call]float64{}}
		for range 1 + random.IntN(4) {
			m.bytes[config.Call(random.IntN(int(config.NumCalls)))] = 1e9 * random.Float64()
		}
		sensitivity, risk := math.Pow(10, 10*random.Float64()-5), random.Float64()/4
		m.effect = func(_ config.Call, e float64, o *outcome) {
			o.Answers[0] += sensitivity * e * random.NormFloat64()
			if random.Float64() < risk {
				o.Failure = "it crashed"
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
		change := math.Abs(chosen.Answers[0] - 100)
		confirmed := chosen.run == s.runs[len(s.runs)-1] && change <= 5e-7 && chosen.bounds.within(s.loosest.bounds.tightened(tenfold))
		wide := change <= 1e-8 && !slices.ContainsFunc(s.boundedRuns(), func(r *run) bool { return r.Failure != "" && r.bounds.within(chosen.bounds) })
		if chosen.Failure != "" || !confirmed && !wide {
			t.Fatal((&Result{search: s, choice: chosen}).Summary())
		}
	}
	if lossy < 500 {
		t.Errorf("only %d choices were lossy", lossy)
	}
}
