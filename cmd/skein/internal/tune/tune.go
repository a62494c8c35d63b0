// Package tune finds bounds under which a program still gives its answer, by
// running it under one bound after another.
package tune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/config"
)

// fewestRuns is two exact runs, a trial and its confirmation.
const fewestRuns = 4

func validate(o *runner.Options) error {
	switch {
	case len(o.Answers) == 0 && o.Check == "":
		return errors.New("say how to judge a run, with --answer and --tolerance, or with --check; they go before the command")
	case o.MaxRuns < fewestRuns:
		return fmt.Errorf("--max-runs is %d, and must be at least %d: two exact runs, a trial and its confirmation", o.MaxRuns, fewestRuns)
	}
	return checkRunFlags(o.Command)
}

// Search runs the command at most o.MaxRuns times, counting the runs that it takes from the journal. When ctx ends,
// it stops every process that it has started.
func Search(ctx context.Context, o *runner.Options, j *Journal) (*Result, error) {
	if err := validate(o); err != nil {
		return nil, err
	}
	given, err := givenSettings(o.Progress)
	if err != nil {
		return nil, err
	}
	r, err := runner.New(o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := j.open(o, given); err != nil {
		return nil, err
	}
	p := performer{r, j, given}
	s := search{
		answers: o.Answers, maxRuns: o.MaxRuns, timeout: o.Timeout, progress: o.Progress, given: given,
		perform: func(t trial) (outcome, error) { return p.perform(ctx, t) },
	}
	choice, err := s.choose()
	if err != nil {
		return nil, err
	}
	return &Result{search: &s, choice: choice, command: o.Command}, nil
}

// A trial is the settings of one run.
type trial struct {
	mode     config.Mode
	anyOrder bool // it sets SKEIN_SUM_ORDER=any
	bounds   bounds
	limit    time.Duration
}

// isReference reports whether the trial must give plain MPI's result, so that its failure ends the search.
func (t trial) isReference() bool { return !t.anyOrder && t.bounds == bounds{} }

func (t trial) String() string {
	switch {
	case t.mode == config.Off:
		return "plain MPI"
	case t.anyOrder:
		return t.bounds.String() + ", sums in any order"
	}
	return t.bounds.String()
}

// An outcome is what a run showed.
type outcome struct {
	runner.Outcome
	traffic traffic
}

// A performer gets the outcome of each trial, from the journal or by a run.
type performer struct {
	runner  *runner.Runner
	journal *Journal
	given   settings
}

func (p *performer) perform(ctx context.Context, t trial) (o outcome, err error) {
	var saved bool
	if o.Outcome, saved = p.journal.take(t); saved {
		fmt.Fprintln(p.runner.Progress, "    taken from", p.journal.Path)
	} else if o.Outcome, err = p.runner.Run(ctx, p.launch(t)); err != nil {
		return o, err
	}
	if o.Report != nil {
		if err := checkObeyed(t, o.Report.Settings); err != nil {
			return o, err
		}
		if t.isReference() {
			p.given.adopt(o.Report.Settings)
		}
		o.traffic = trafficOf(o.Report)
	}
	// The user mends the cause of a reference's failure, so a resumed search must try again.
	if !saved && (o.Failure == "" || !t.isReference()) {
		if err := p.journal.add(t, o.Outcome); err != nil {
			fmt.Fprintf(p.runner.Progress, "    the run is not saved for --resume: %v\n", err)
		}
	}
	return o, nil
}

// launch puts the settings both in variables, which override any settings file that the command
// names, and in a file, so that a launcher need pass on only one variable.
func (p *performer) launch(t trial) runner.Launch {
	s := p.given.with(t)
	s[modeVar], s[reportVar] = t.mode.String(), p.runner.ReportPath()
	file := s.file()
	s[configVar] = p.runner.SettingsPath()
	return runner.Launch{
		Command: p.runner.Command, Env: s.environment(), Limit: t.limit, Settings: file,
		IfNoReport: "Open MPI's need -x " + configVar + ".",
	}
}
