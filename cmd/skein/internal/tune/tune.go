// Package tune finds bounds under which a program still gives its answer, by
// running it under one bound after another.
package tune

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// fewestRuns is two exact runs, a trial and its confirmation.
const fewestRuns = 4

// Options says what to run, and how to judge it.
type Options struct {
	Command []string
	Input   *os.File // if it is a regular file, every run reads it from the start
	Before  string   // a shell command to run before every run
	Check   string   // a shell command to run after every run, with the run's output as its input
	Answers []Answer
	MaxRuns int
	Timeout time.Duration // the limit on any one command
	// Scratch is where to make a folder for the runs' files. Every host must see it.
	Scratch  string
	Progress io.Writer
}

func (o *Options) validate() error {
	switch {
	case len(o.Command) == 0:
		return errors.New("name the command, as in: skein tune --answer 'energy (\\S+)' --tolerance 1e-6 -- mpirun -n 4 skein run ./app")
	case len(o.Answers) == 0 && o.Check == "":
		return errors.New("say how to judge a run, with --answer and --tolerance, or with --check")
	case o.MaxRuns < fewestRuns:
		return fmt.Errorf("--max-runs is %d, and must be at least %d: two exact runs, a trial and its confirmation", o.MaxRuns, fewestRuns)
	case o.Timeout <= 0:
		return fmt.Errorf("--timeout is %v, and must be above zero", o.Timeout)
	}
	return checkRunFlags(o.Command)
}

// Search runs the command at most o.MaxRuns times. When ctx ends, it stops every process that it
// has started.
func Search(ctx context.Context, o Options) (*Result, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	given, err := givenSettings(o.Progress)
	if err != nil {
		return nil, err
	}
	scratch, err := filepath.Abs(o.Scratch)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, ".skein-tune-")
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", o.Scratch, errors.Unwrap(err))
	}
	defer os.RemoveAll(dir)

	l := runner{Options: &o, dir: dir, given: given}
	s := search{
		answers: o.Answers, maxRuns: o.MaxRuns, timeout: o.Timeout, progress: o.Progress,
		perform: func(t trial) (outcome, error) { return l.perform(ctx, t) },
	}
	choice, err := s.choose()
	if err != nil {
		return nil, err
	}
	return &Result{search: &s, choice: choice, command: o.Command, given: l.given}, nil
}
