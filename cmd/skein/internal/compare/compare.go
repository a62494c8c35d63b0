// Package compare measures a command's speed-up, by running it in turns without Skein and with it.
package compare

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/report"
)

// countingRuns come first, one on each side. They write reports, which costs time, so they are not timed.
const countingRuns = 2

// Side says whether a run had Skein.
type Side string

// The sides.
const (
	Plain Side = "plain"
	Skein Side = "skein"
)

func (s Side) describe() string {
	if s == Plain {
		return "plain MPI"
	}
	return "with Skein"
}

// A Run is one run that ended well.
type Run struct {
	Side    Side      `json:"side"`
	Timed   bool      `json:"timed"`
	Seconds float64   `json:"seconds"`
	Answers []float64 `json:"answers,omitempty"`
}

// A series is the runs of one comparison.
type series struct {
	maxRuns  int
	perform  func(side Side, timed bool) (runner.Outcome, error)
	coin     func() bool
	progress io.Writer

	runs    []Run
	reports map[Side]*report.Document // of the counting runs
	ratios  []float64                 // of each pair's times, plain over Skein
}

// Measure runs the command at most o.MaxRuns times. If a run fails or ctx ends, it returns the error beside the
// result of the runs so far. The result is nil if no run ended well.
func Measure(ctx context.Context, o *runner.Options) (*Result, error) {
	if o.MaxRuns < countingRuns+2 {
		return nil, fmt.Errorf("--max-runs is %d, and must be at least 4: two runs that count bytes, and two that are timed", o.MaxRuns)
	}
	r, err := runner.New(o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	s := series{
		maxRuns: o.MaxRuns, progress: o.Progress, coin: func() bool { return rand.IntN(2) == 0 },
		perform: func(side Side, timed bool) (runner.Outcome, error) { return perform(ctx, r, side, timed) },
	}
	if err = s.measure(); len(s.runs) == 0 {
		return nil, err
	}
	return s.result(o, err), err
}

func (s *series) measure() error {
	s.reports = map[Side]*report.Document{}
	for _, side := range []Side{Plain, Skein} {
		o, err := s.run(side, false)
		if err != nil {
			return err
		}
		s.reports[side] = o.Report
	}
	for len(s.runs)+2 <= s.maxRuns {
		if err := s.timePair(); err != nil {
			return err
		}
		if estimate(s.ratios).knownWellEnough() {
			break
		}
	}
	return nil
}

func (s *series) timePair() error {
	order, seconds := []Side{Plain, Skein}, map[Side]float64{}
	if s.coin() {
		order = []Side{Skein, Plain}
	}
	for _, side := range order {
		o, err := s.run(side, true)
		if err != nil {
			return err
		}
		seconds[side] = o.Took.Seconds()
	}
	s.ratios = append(s.ratios, seconds[Plain]/seconds[Skein])
	return nil
}

func (s *series) run(side Side, timed bool) (runner.Outcome, error) {
	number, what := len(s.runs)+1, side.describe()
	if !timed {
		what += ", counting bytes"
	}
	fmt.Fprintf(s.progress, "run %d of at most %d, %s: ", number, s.maxRuns, what)
	o, err := s.perform(side, timed)
	if err == nil && o.Failure != "" {
		err = fmt.Errorf("run %d, %s: %s", number, side.describe(), o.Explain())
	}
	if err != nil {
		fmt.Fprintln(s.progress, "stopped")
		return o, err
	}
	fmt.Fprintf(s.progress, "%.2f s\n", o.Took.Seconds())
	s.runs = append(s.runs, Run{side, timed, o.Took.Seconds(), o.Answers})
	return o, nil
}
