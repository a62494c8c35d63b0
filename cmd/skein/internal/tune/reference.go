package tune

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// A reference is what exact runs show of a program.
type reference struct {
	answers  []float64 // the answers under plain MPI
	movement []float64 // how far each answer moves between exact runs, in its tolerance's unit
	exact    *run      // the first exact run with compression
	calls    int64     // the most MPI calls in any exact run
	took     time.Duration
}

// runReference makes the exact runs. The first is of plain MPI, which gives the
// reference's answers.
func (s *search) runReference() error {
	modes := []config.Mode{config.Off, config.Always}
	for i := 0; i < len(modes); i++ {
		r, err := s.run("reference", trial{mode: modes[i], limit: s.timeout})
		if err != nil {
			return err
		}
		if r.failure != "" {
			s.announce(r, "failed")
			return fmt.Errorf("the command is no good even under %v: %s.%s%s", r.trial, r.failure, strings.TrimRight("\n"+r.advice, "\n"), r.ending)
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
	return s.measureExact()
}

// measureExact finds how much exact compression saves on the heavy calls that
// the exact run left to MPI. Only the socket layer compresses those, and on one
// host it sees no traffic. So one more run gives them to the engine, under a
// bound too fine to round any value. That run adds its sums in another order,
// so its answer is not judged.
func (s *search) measureExact() error {
	exact := &s.reference.exact.traffic
	calls := slices.DeleteFunc(exact.heavyCalls(leastShare), func(c config.Call) bool { return exact.byCall[c].unmeasured == 0 })
	if len(calls) == 0 || len(s.runs)+3 > s.maxRuns { // A trial and its confirmation must follow.
		return nil
	}
	r, err := s.runUnder("measurement", bounds{}.with(calls, unrounded))
	if err != nil {
		return err
	}
	if r.failure != "" {
		s.announce(r, string(r.failure))
		return nil
	}
	for _, c := range calls {
		exact.adopt(c, &r.traffic)
	}
	s.announce(r, "measured what exact saves")
	return nil
}

func (ref *reference) add(r *run, answers []Answer) {
	if r.mode == config.Off {
		ref.answers, ref.movement = r.answers, make([]float64, len(answers))
	} else if ref.exact == nil {
		ref.exact = r
	}
	for i, a := range answers {
		ref.movement[i] = max(ref.movement[i], a.change(r.answers[i], ref.answers[i]))
	}
	ref.calls, ref.took = max(ref.calls, r.traffic.calls), max(ref.took, r.took)
}

func (ref *reference) moves() bool {
	return slices.ContainsFunc(ref.movement, func(m float64) bool { return m > 0 })
}

// allows refuses a tolerance that even exact runs cannot keep.
func (ref *reference) allows(answers []Answer) error {
	for i, a := range answers {
		switch {
		case a.percent && ref.answers[i] == 0:
			return fmt.Errorf("the answer '%s' is 0, of which a percentage allows nothing; give an absolute --tolerance", a.text)
		case ref.movement[i] > a.tolerance:
			return fmt.Errorf("the answer '%s' moves by %s between exact runs, which is more than the tolerance of %s; give a larger --tolerance, or a steadier answer",
				a.text, a.format(ref.movement[i]), a.format(a.tolerance))
		}
	}
	return nil
}

// exceeded reports whether an answer of r has moved too far. An answer may move
// as far as it does between exact runs, plus the fraction share of the rest of
// its tolerance.
func (ref *reference) exceeded(r *run, answers []Answer, share float64) bool {
	for i, a := range answers {
		if a.change(r.answers[i], ref.answers[i]) > a.tolerance-(1-share)*(a.tolerance-ref.movement[i]) {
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

// sent is r's bytes as a share of plain MPI's.
func (ref *reference) sent(r *run) float64 {
	if ref.exact == nil || ref.exact.traffic.plain == 0 || r.mode == config.Off {
		return 1
	}
	return r.traffic.sent / ref.exact.traffic.plain
}

// cost estimates the time of r's bytes and extra work, in units of plain MPI's
// sending time. It assumes that plain MPI spends as long sending as computing.
func (ref *reference) cost(r *run) float64 { return ref.sent(r) + ref.extraWork(r) }
