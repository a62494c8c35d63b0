package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/config"
)

// A reference is what exact runs show of a program.
type reference struct {
	answers  []float64 // the answers under plain MPI
	movement []float64 // how far each answer moves between exact runs, in its tolerance's unit
	exact    *run      // the first exact run with compression
	// measured is what exact compression makes of calls that exact runs leave to MPI.
	measured map[config.Call]load
	calls    int64 // the most MPI calls in any exact run
	took     time.Duration
}

// runReference makes the exact runs. The first is of plain MPI, which gives the
// reference's answers.
func (s *search) runReference() error {
	s.reference.measured = map[config.Call]load{}
	modes := []config.Mode{config.Off, config.Always}
	for i := 0; i < len(modes); i++ {
		r, err := s.run("reference", trial{mode: modes[i], limit: s.timeout})
		if err != nil {
			return err
		}
		if r.Failure != "" {
			if s.announce(r, "failed"); strings.Contains(r.Ending, config.Disagreement) {
				r.Advice = "The launcher may not pass the settings on to other hosts. Under Open MPI, add -x SKEIN_CONFIG."
			}
			return fmt.Errorf("the command is no good even under %v: %s", r.trial, r.Explain())
		}
		s.reference.add(r, s.answers)
		s.announce(r, "passed")
		if err := s.reference.allows(s.answers); err != nil {
			return err
		}
		// If the answers differ, run once more: one difference says little of how large
		// the next may be.
		if i == 1 && s.reference.moves() && s.maxRuns > 2*fewestRuns {
			modes = append(modes, config.Always)
		}
	}
	return nil
}

// tryAnyOrder lets Skein add the sums in its own order, if they are heavy and the user has not chosen an order. That
// changes only their rounding, so it comes before any bound. If it passes, all later runs have it.
func (s *search) tryAnyOrder() error {
	ref := &s.reference
	sums := slices.DeleteFunc(ref.unmeasuredCalls(), func(c config.Call) bool { return !c.IsSum() })
	if len(sums) == 0 || s.given[sumOrderVar] != "" {
		return nil
	}
	t := s.trialOf(bounds{})
	t.anyOrder = true
	r, err := s.run("trial", t)
	if err != nil {
		return err
	}
	ref.measure(sums, r)
	verdict := "passed"
	switch {
	case r.Failure != "":
		verdict = string(r.Failure)
	case ref.exceeded(r, s.answers, confirmShare):
		verdict = "the answer used over half its tolerance"
	case ref.extraWork(r) > costNoise:
		verdict = ref.tooManyCalls(r)
	default:
		s.exact = r
	}
	s.orderRun = r
	s.announce(r, verdict)
	return nil
}

// measureExact finds how much exact compression saves on the heavy calls that
// the exact run left to MPI. Only the socket layer compresses those, and on one
// host it sees no traffic. So one more run gives them to the engine, under a
// bound too fine to round any value. That run may add its sums in another order,
// so its answer is not judged.
func (s *search) measureExact() error {
	calls := s.reference.unmeasuredCalls()
	if len(calls) == 0 || len(s.runs)+3 > s.maxRuns { // A trial and its confirmation must follow.
		return nil
	}
	r, err := s.runUnder("measurement", bounds{}.with(calls, unrounded))
	if err != nil {
		return err
	}
	s.reference.measure(calls, r)
	s.announce(r, cmp.Or(string(r.Failure), "measured what exact saves"))
	return nil
}

// unmeasuredCalls lists the heavy calls of which it is not known what exact compression saves.
func (ref *reference) unmeasuredCalls() []config.Call {
	t := ref.traffic(ref.exact)
	return slices.DeleteFunc(t.heavyCalls(leastShare), func(c config.Call) bool {
		_, measured := ref.measured[c]
		return measured || t.byCall[c].unmeasured == 0
	})
}

// measure notes what a run, which rounded no value, made of some calls.
func (ref *reference) measure(calls []config.Call, r *run) {
	if r.Failure == "" {
		for _, c := range calls {
			ref.measured[c] = r.traffic.byCall[c]
		}
	}
}

// traffic is r's, with the measured loads for the calls that it left to MPI.
func (ref *reference) traffic(r *run) traffic {
	t := r.traffic
	for c := range config.NumCalls {
		if l, measured := ref.measured[c]; measured && r.bounds[c] == exact && t.byCall[c].unmeasured > 0 {
			t.replace(c, l)
		}
	}
	return t
}

func (ref *reference) add(r *run, answers []runner.Answer) {
	if r.mode == config.Off {
		ref.answers, ref.movement = r.Answers, make([]float64, len(answers))
	} else if ref.exact == nil {
		ref.exact = r
	}
	for i, a := range answers {
		ref.movement[i] = max(ref.movement[i], a.Change(r.Answers[i], ref.answers[i]))
	}
	ref.calls, ref.took = max(ref.calls, r.traffic.calls), max(ref.took, r.Took)
}

func (ref *reference) moves() bool {
	return slices.ContainsFunc(ref.movement, func(m float64) bool { return m > 0 })
}

// allows refuses a tolerance that even exact runs cannot keep.
func (ref *reference) allows(answers []runner.Answer) error {
	for i, a := range answers {
		switch {
		case a.Percent && ref.answers[i] == 0:
			return fmt.Errorf("the answer '%s' is 0, of which a percentage allows nothing; give an absolute --tolerance", a.Text)
		case ref.movement[i] > a.Tolerance:
			return fmt.Errorf("the answer '%s' moves by %s between exact runs, which is more than the tolerance of %s; give a larger --tolerance, or a steadier answer",
				a.Text, a.Format(ref.movement[i]), a.Format(a.Tolerance))
		}
	}
	return nil
}

// exceeded reports whether an answer of r has moved too far. An answer may move
// as far as it does between exact runs, plus the fraction share of the rest of
// its tolerance.
func (ref *reference) exceeded(r *run, answers []runner.Answer, share float64) bool {
	for i, a := range answers {
		if a.Change(r.Answers[i], ref.answers[i]) > a.Tolerance-(1-share)*(a.Tolerance-ref.movement[i]) {
			return true
		}
	}
	return false
}

// limit is how long a run may take before it counts as failed.
func (ref *reference) limit() time.Duration { return 4*ref.took + 5*time.Second }

// extraWork is the fraction by which r made more MPI calls than exact runs do,
// as it does if it needs more iterations.
func (ref *reference) extraWork(r *run) float64 {
	return max(float64(r.traffic.calls)/float64(max(ref.calls, 1))-1, 0)
}

func (ref *reference) tooManyCalls(r *run) string {
	return fmt.Sprintf("%.0f%% more calls outweigh the bytes", 100*ref.extraWork(r))
}

// sent is r's bytes as a share of plain MPI's.
func (ref *reference) sent(r *run) float64 {
	if ref.exact == nil || ref.exact.traffic.plain == 0 || r.mode == config.Off {
		return 1
	}
	return ref.traffic(r).sent / ref.traffic(ref.exact).plain
}

// cost estimates the time of r's bytes and extra work, in units of plain MPI's
// sending time. It assumes that plain MPI spends as long sending as computing.
func (ref *reference) cost(r *run) float64 { return ref.sent(r) + ref.extraWork(r) }
