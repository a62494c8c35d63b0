package tune

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

const (
	// leastGain is the fraction of the cost that a bound must save to be worth its
	// risk.
	leastGain = 0.05
	// A kind of call with less than leastShare of the bytes stays exact. One with
	// less than ownShare gets no trials of its own.
	leastShare, ownShare = 0.03, 0.1
	// costNoise is the rise in cost that is ignored, so that one iteration more or
	// less does not fail a trial.
	costNoise = 0.02

	stride   = 2 * tenfold
	stepBack = tenfold
	// confirmShare is the fraction of the tolerance that the chosen bounds may use.
	// The rest is a margin for other inputs and rank counts.
	confirmShare = 0.5
	// An answer is noisy if a very tight bound moves it by noisyShare of its
	// tolerance. It is then likely to move as much under any rounding at all.
	noisyShare = 0.1
	whyNoisy   = "even a very tight bound used over a tenth of the tolerance, so a pass may be chance; name a steadier answer"
)

// A run is a trial that has been performed.
type run struct {
	trial
	outcome
	purpose, verdict string
}

// A search goes from tight bounds to loose ones. Failure is not monotonic in
// the bound, so a pass beyond a failure would be luck. The search therefore
// never goes on past a failure, and steps back from the last bound that passed.
type search struct {
	answers  []Answer
	maxRuns  int
	timeout  time.Duration
	perform  func(trial) (outcome, error)
	progress io.Writer

	runs      []*run
	reference reference
	loosest   *run // the run with the loosest bounds that passed
	capped    bool // a trial was left out for lack of runs
}

// A choice is a run whose settings are fit for use.
type choice struct {
	*run
	whyExact string
}

func (s *search) choose() (choice, error) {
	if err := s.runReference(); err != nil {
		return choice{}, err
	}
	s.loosest = s.reference.exact
	calls := s.loosest.traffic.heavyCalls(leastShare)
	if calls == nil {
		return choice{s.reference.exact, "a bound would reach too few of the bytes; the report says why"}, nil
	}
	failed, err := s.loosen(calls, tightestTrial)
	if err != nil {
		return choice{}, err
	}
	// One kind of call may have held back the others.
	if failed != exact && len(calls) > 1 {
		for _, c := range s.loosest.traffic.heavyCalls(ownShare) {
			if !slices.Contains(calls, c) {
				continue
			}
			if _, err := s.loosen([]config.Call{c}, min(failed+tenfold, loosestTrial)); err != nil {
				return choice{}, err
			}
		}
	}
	return s.confirm()
}

// loosen loosens the bound of calls, from the rung next, until a run fails, and
// then bisects between the last pass and that failure. It returns the tightest
// rung that failed, or exact if none did.
func (s *search) loosen(calls []config.Call, next rung) (failed rung, err error) {
	for s.mayTry() {
		before := s.loosest
		passed, err := s.try(before.bounds.with(calls, next))
		if err != nil {
			return exact, err
		}
		if !passed {
			failed = next
		}
		held := s.loosest.bounds[calls[0]]
		switch {
		case held == exact || held == loosestTrial || failed == held+1:
			return failed, nil
		case failed != exact:
			next = held + (failed-held)/2
		case !s.loosest.traffic.shrank(s.reference.exact.traffic.load): // the bound is still finer than the type, as with float32: take longer steps
			next = min(held+2*stride, loosestTrial)
		default:
			next = min(held+stride, loosestTrial)
		}
	}
	s.capped = true
	return failed, nil
}

// mayTry reports whether another trial fits. It keeps two runs for confirming,
// or one if maxRuns is small.
func (s *search) mayTry() bool {
	kept := 1
	if s.maxRuns > 2*fewestRuns {
		kept = 2
	}
	return len(s.runs)+kept < s.maxRuns
}

// try makes a run under b. If that passes, it becomes s.loosest.
func (s *search) try(b bounds) (passed bool, err error) {
	ref := &s.reference
	r, err := s.runUnder("trial", b)
	switch {
	case err != nil:
		return false, err
	case r.failure != "":
		s.announce(r, string(r.failure))
	case ref.exceeded(r, s.answers, 1):
		s.announce(r, "the answer moved too far")
	case ref.extraWork(r) > ref.extraWork(s.loosest) && ref.cost(r) > ref.cost(s.loosest)+costNoise:
		s.announce(r, fmt.Sprintf("%.0f%% more calls outweigh the bytes", 100*ref.extraWork(r)))
	default:
		s.announce(r, "passed")
		s.loosest = r
	}
	return s.loosest == r, nil
}

// confirm steps back from the loosest bounds until a run passes with room to spare.
func (s *search) confirm() (choice, error) {
	ref, b := &s.reference, s.loosest.bounds
	if s.loosest == ref.exact {
		return choice{ref.exact, "even the tightest bound that was tried did not pass"}, nil
	}
	if s.noisy() {
		return choice{ref.exact, whyNoisy}, nil
	}
	for _, c := range b.lossy() {
		if !s.loosest.traffic.byCall[c].shrank(ref.exact.traffic.byCall[c]) {
			b[c] = exact
		}
	}
	if b == (bounds{}) {
		return choice{ref.exact, "no bound that passed saved more. Floats that are sent as MPI_BYTE take a bound only after skein run --bytes-as"}, nil
	}
	for len(s.runs) < s.maxRuns {
		b = b.tightened(stepBack)
		r, err := s.runUnder("confirmation", b)
		switch {
		case err != nil:
			return choice{}, err
		case r.failure != "":
			s.announce(r, string(r.failure))
		case s.noisy():
			s.announce(r, "the answer's change does not shrink with the bound")
			return choice{ref.exact, whyNoisy}, nil
		case ref.exceeded(r, s.answers, confirmShare):
			s.announce(r, "the answer used over half its tolerance")
		case ref.cost(r) < (1-leastGain)*ref.cost(ref.exact):
			s.announce(r, "confirmed")
			return choice{run: r}, nil
		case ref.extraWork(r) > costNoise:
			s.announce(r, fmt.Sprintf("%.0f%% more calls outweigh the bytes", 100*ref.extraWork(r)))
		default:
			s.announce(r, "saves too little")
			return choice{ref.exact, "a bound that is safe saves too little more"}, nil
		}
	}
	s.capped = true
	return choice{ref.exact, "no bound was confirmed"}, nil
}

// noisy reports whether the answer moved by noisyShare of its tolerance under
// the first bound that was tried, or under one at most a hundredth of the
// loosest that passed. Such a change is not in proportion to the bound.
func (s *search) noisy() bool {
	first := true
	for _, r := range s.runs {
		calls := r.bounds.lossy()
		if len(calls) == 0 || r.bounds[calls[0]] == unrounded {
			continue
		}
		tight := first || !slices.ContainsFunc(calls, func(c config.Call) bool { return r.bounds[c]+2*tenfold > s.loosest.bounds[c] })
		if first = false; tight && r.failure == "" && s.reference.exceeded(r, s.answers, noisyShare) {
			return true
		}
	}
	return false
}

func (s *search) runUnder(purpose string, b bounds) (*run, error) {
	return s.run(purpose, trial{config.Always, b, min(s.reference.limit(), s.timeout)})
}

func (s *search) run(purpose string, t trial) (*run, error) {
	fmt.Fprintf(s.progress, "run %d of at most %d, %s: %v, for up to %v\n", len(s.runs)+1, s.maxRuns, purpose, t, t.limit.Round(time.Second))
	o, err := s.perform(t)
	r := &run{trial: t, outcome: o, purpose: purpose}
	s.runs = append(s.runs, r)
	return r, err
}

func (s *search) announce(r *run, verdict string) {
	r.verdict = verdict
	if r.failure == "" {
		verdict += fmt.Sprintf("; change %s, bytes saved %s", s.changes(r), s.saved(r))
	}
	fmt.Fprintf(s.progress, "    %.1f s: %s\n", r.took.Seconds(), verdict)
}
