package main

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
)

// repeatedFlags are the flags of the commands that run a user's command several times.
type repeatedFlags struct {
	runner.Options
	patterns, tolerances []string
}

func (f *repeatedFlags) declare(cmd *cobra.Command, maxRuns int) {
	flags := cmd.Flags()
	flags.SetInterspersed(false) // Flags after the launcher's name belong to the launcher.
	flags.StringArrayVar(&f.patterns, "answer", nil, "a regular `EXPRESSION` whose last match in the output, or its one group, is a number; may be repeated")
	flags.StringArrayVar(&f.tolerances, "tolerance", nil, "how far an answer may move: an `AMOUNT` such as 1e-6, or 0.01% of it; one for all answers, or one each")
	flags.StringVar(&f.Check, "check", "", "a shell `COMMAND` that reads a run's output, and whose status says whether the run is good")
	flags.StringVar(&f.Before, "before", "", "a shell `COMMAND` that resets the directory before each run")
	flags.IntVar(&f.MaxRuns, "max-runs", maxRuns, "the largest `NUMBER` of runs")
	flags.DurationVar(&f.Timeout, "timeout", 30*time.Minute, "the longest `TIME` that one run may take, such as 90s or 2h")
}

// untilRunsMustStop is cancelled by any signal that would otherwise leave a run going in its own session, or the
// scratch folder behind. SIGPIPE comes when Ctrl-C also ends a "| tee log".
func untilRunsMustStop(ctx context.Context) (context.Context, context.CancelFunc) {
	return untilInterrupted(ctx, syscall.SIGQUIT, syscall.SIGPIPE)
}

// parse completes the options, but for their scratch folder.
func (f *repeatedFlags) parse(cmd *cobra.Command, args []string) (err error) {
	f.Command, f.Input, f.Progress = args, os.Stdin, cmd.ErrOrStderr()
	f.Answers, err = runner.ParseAnswers(f.patterns, f.tolerances)
	return err
}
