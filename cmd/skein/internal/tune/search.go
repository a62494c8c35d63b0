package tune

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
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

	stride = 2 * tenfold
)

// A run is a trial that has been performed.
type run struct {
	trial
	outcome
	number  int
	verdict string
}

// A search goes from tight bounds to loose ones. Failure is not monotonic in
// the bound, so a pass beyond a failure would be luck. The search therefore
// never goes on past a failure, and steps back from the last bound that passed.
type search struct {
	answers  []runner.Answer
	maxRuns  int
	timeout  time.Duration
	perform  func(trial) (outcome, error)
	progress io.Writer
	given    settings // by the user

	runs      []*run
	reference reference
	orderRun  *run // the trial of sums in any order, if there was one
	exact     *run // the best run without a bound: that trial if it passed
	loosest   *run // the run with the loosest bounds that passed
	capped    bool // a trial was left out for lack of runs
}

func (s *search) choose() (choice, error) {
	if err := s.runReference(); err != nil {
		return choice{}, err
	}
	s.exact = s.reference.exact
	if err := s.tryAnyOrder(); err != nil {
		return choice{}, err
	}
	if err := s.measureExact(); err != nil {
		return choice{}, err
	}
	s.loosest = s.exact
	calls := s.reference.traffic(s.exact).heavyCalls(leastShare)
	if calls == nil {
		return choice{s.exact, "A bound would reach too few of the bytes; a run with --report stderr shows why."}, nil
	}
	if s.orderRun != nil && s.orderRun != s.exact {
		if calls = slices.DeleteFunc(calls, config.Call.IsSum); len(calls) == 0 {
			return choice{s.exact, "Only sums carry enough bytes, and a bound on a sum changes its order too."}, nil
		}
	}
	failed, err := s.loosen(calls, tightestTrial)
	if err != nil {
		return choice{}, err
	}
	if len(s.reachable(calls)) == 0 {
		return choice{s.exact, fmt.Sprintf("No bound can reach the bytes of %s, in which Skein sees no floats.\n"+
			"Floats that are sent as MPI_BYTE take a bound only after skein run --bytes-as.", callNames(calls))}, nil
	}
	calls = s.reachable(calls)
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
	return s.decide()
}

// reachable leaves out the calls that a run has shown to hold no floats, as when they carry integers or packed data.
func (s *search) reachable(calls []config.Call) []config.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c config.Call) bool {
		return slices.ContainsFunc(s.boundedRuns(), func(r *run) bool { return r.Failure == "" && r.bounds[c] != exact && !r.traffic.rounded[c] })
	})
}

// loosen loosens the bound of calls, from the rung next, until a run fails, and
// then bisects between the last pass and that failure. It returns the tightest
// rung that failed, or exact if none did.
func (s *search) loosen(calls []config.Call, next rung) (failed rung, err error) {
	for s.mayTry() {
		b := s.loosest.bounds
		passed, err := s.try(b.only(s.reachable(b.lossy())).with(calls, next))
		if err != nil {
			return exact, err
		}
		if !passed {
			failed = next
		}
		if calls = s.reachable(calls); len(calls) == 0 {
			return failed, nil
		}
		held := s.loosest.bounds[calls[0]]
		switch {
		case held == exact || held == loosestTrial || failed == held+1:
			return failed, nil
		case failed != exact:
			next = held + (failed-held)/2
		case !s.reference.traffic(s.loosest).shrank(s.reference.traffic(s.exact).load): // the bound is still finer than the type, as with float32: take longer steps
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
	case r.Failure != "":
		s.announce(r, string(r.Failure))
	case ref.exceeded(r, s.answers, 1):
		s.announce(r, "the answer moved too far")
	case ref.extraWork(r) > ref.extraWork(s.loosest) && ref.cost(r) > ref.cost(s.loosest)+costNoise:
		s.announce(r, ref.tooManyCalls(r))
	default:
		s.announce(r, "passed")
		s.loosest = r
	}
	return s.loosest == r, nil
}

func (s *search) trialOf(b bounds) trial {
	return trial{config.Always, s.exact.anyOrder, b, min(s.reference.limit(), s.timeout)}
}

func (s *search) runUnder(purpose string, b bounds) (*run, error) {
	return s.run(purpose, s.trialOf(b))
}

func (s *search) run(purpose string, t trial) (*run, error) {
	fmt.Fprintf(s.progress, "run %d of at most %d, %s: %v, for up to %v\n", len(s.runs)+1, s.maxRuns, purpose, t, t.limit.Round(time.Second))
	o, err := s.perform(t)
	r := &run{trial: t, outcome: o, number: len(s.runs) + 1}
	s.runs = append(s.runs, r)
	return r, err
}

func (s *search) announce(r *run, verdict string) {
	r.verdict = verdict
	if r.Failure == "" {
		verdict += fmt.Sprintf("; change %s, bytes saved %s", s.changes(r), s.saved(r))
	}
	fmt.Fprintf(s.progress, "    %.1f s: %s\n", r.Took.Seconds(), verdict)
}
