package tune

import (
	"fmt"
	"slices"
)

const (
	stepBack = tenfold
	// confirmShare is the fraction of the tolerance that the chosen settings may use.
	// The rest is a margin for other inputs and rank counts.
	confirmShare = 0.5
	// An answer is noisy if a very tight bound moves it by noisyShare of its
	// tolerance. It is then likely to move as much under any rounding at all.
	noisyShare = 0.1
	// A run that uses at most wideShare of the tolerance has passed by a wide margin.
	wideShare = 0.01
)

// A choice is a run whose settings are fit for use, and why it is that one.
type choice struct {
	*run
	why string
}

// decide chooses a run under a bound if one is safe and saves enough, and otherwise s.exact.
func (s *search) decide() (choice, error) {
	confirmed, why, err := s.confirm()
	if confirmed != nil || err != nil {
		return choice{confirmed, why}, err
	}
	if r := s.bestByWideMargin(); r != nil {
		return choice{r, fmt.Sprintf("Run %d used at most a hundredth of the tolerance, and every tighter bound passed too.", r.number)}, nil
	}
	return choice{s.exact, why}, nil
}

// confirm steps back from the loosest bounds until a run passes with room to spare. It returns that run or nil, and why.
func (s *search) confirm() (confirmed *run, why string, err error) {
	ref, b := &s.reference, s.loosest.bounds
	if s.loosest == s.exact {
		return nil, s.whyNonePassed(), nil
	}
	if why := s.whyNoisy(); why != "" {
		return nil, why, nil
	}
	exactly := ref.traffic(s.exact)
	for _, c := range b.lossy() {
		if !s.loosest.traffic.byCall[c].shrank(exactly.byCall[c]) {
			b[c] = exact
		}
	}
	if b == (bounds{}) {
		return nil, fmt.Sprintf("Run %d had the loosest bounds that passed, and no kind of call sent 5%% less in it than with no bound.", s.loosest.number), nil
	}
	for len(s.runs) < s.maxRuns {
		b = b.tightened(stepBack)
		r, err := s.runUnder("confirmation", b)
		switch {
		case err != nil:
			return nil, "", err
		case r.Failure != "":
			s.announce(r, string(r.Failure))
		case s.whyNoisy() != "":
			s.announce(r, "the answer's change does not shrink with the bound")
			return nil, s.whyNoisy(), nil
		case ref.exceeded(r, s.answers, confirmShare):
			s.announce(r, "the answer used over half its tolerance")
		case s.contradicting(r) != nil:
			s.announce(r, fmt.Sprintf("in proportion to run %d, it would use over half the tolerance", s.contradicting(r).number))
		case s.savesEnough(r):
			s.announce(r, "confirmed")
			return r, fmt.Sprintf("Run %d confirmed that, at least ten times tighter than run %d, the loosest that passed.", r.number, s.loosest.number), nil
		case ref.extraWork(r) > costNoise:
			s.announce(r, ref.tooManyCalls(r))
		default:
			s.announce(r, "saves too little")
			return nil, fmt.Sprintf("Run %d stepped back to a safe bound, and that gains under 5%% on exact compression.", r.number), nil
		}
	}
	s.capped = true
	return nil, fmt.Sprintf("No run confirmed a step back from run %d, the loosest that passed.", s.loosest.number), nil
}

// contradicting finds a run under bounds up to ten times tighter than r's, whose change, scaled up to r's bounds, is
// too much for a confirmation. Rounding errors may cancel, so r's own change may be small by chance.
func (s *search) contradicting(r *run) *run {
	c := r.bounds.lossy()[0]
	for _, t := range s.boundedRuns() {
		for by := rung(1); by <= tenfold; by++ {
			if t.bounds == r.bounds.tightened(by) && t.Failure == "" &&
				s.reference.exceeded(t, s.answers, confirmShare*t.bounds[c].bound().Value()/r.bounds[c].bound().Value()) {
				return t
			}
		}
	}
	return nil
}

func (s *search) savesEnough(r *run) bool {
	return s.reference.cost(r) < (1-leastGain)*s.reference.cost(s.exact)
}

// bestByWideMargin is the run that saves most of those that passed by a wide margin, and whose tighter bounds all
// passed without noise. It is nil if none saves enough. A --check alone shows no margin.
func (s *search) bestByWideMargin() (best *run) {
	if len(s.answers) == 0 {
		return nil
	}
	ref, bounded := &s.reference, s.boundedRuns()
	used := func(r *run, share float64) bool { return r.Failure != "" || ref.exceeded(r, s.answers, share) }
	for _, r := range bounded {
		doubtful := slices.ContainsFunc(bounded, func(t *run) bool { return t.bounds.within(r.bounds) && used(t, noisyShare) })
		if !doubtful && s.contradicting(r) == nil && !used(r, wideShare) && s.savesEnough(r) && (best == nil || ref.cost(r) < ref.cost(best)) {
			best = r
		}
	}
	return best
}

// boundedRuns lists the runs that put a bound on trial.
func (s *search) boundedRuns() []*run {
	return slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return r.bounds == bounds{} || slices.Contains(r.bounds[:], unrounded) })
}

func (s *search) whyNonePassed() string {
	bounded := s.boundedRuns()
	if len(bounded) == 0 {
		return "No run was left to try a bound."
	}
	return fmt.Sprintf("No bound passed, not even the tightest, in run %d.", bounded[0].number)
}

// whyNoisy is empty unless the answer moved by noisyShare of its tolerance under the first bound that was tried, or
// under one at most a hundredth of the loosest that passed. Such a change is not in proportion to the bound.
func (s *search) whyNoisy() string {
	const chance = " So a pass may be chance; name a steadier answer."
	for i, r := range s.boundedRuns() {
		switch {
		case r.Failure != "" || !s.reference.exceeded(r, s.answers, noisyShare):
		case i == 0 && r.bounds.within(s.loosest.bounds):
			return fmt.Sprintf("Even the tightest bound used over a tenth of the tolerance, in run %d.", r.number) + chance
		case r.bounds.within(s.loosest.bounds.tightened(2 * tenfold)):
			return fmt.Sprintf("Run %d used over a tenth of the tolerance, though run %d passed under a bound at least 100 times looser.", r.number, s.loosest.number) + chance
		}
	}
	return ""
}
