package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/tune"
)

type tuneFlags struct {
	tune.Options
	patterns, tolerances []string
	output               string
	force                bool
}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune [flags] -- LAUNCHER... skein run PROGRAM [ARG...]",
		Short: "Find bounds under which a program still gives its answer",
		Long: `Tune runs a command several times: exactly at first, and then under looser and
looser bounds on the calls that carry its bytes. It steps back from the loosest
that passed, confirms that with a run, and writes a settings file. One host is
enough. The result holds for inputs like the one that it ran.`,
		Example: `  skein tune --answer 'total energy += +(\S+)' --tolerance 1e-6 --output job.conf -- mpirun -n 4 skein run pw.x -in si.in
  mpirun -n 64 skein run --config job.conf pw.x -in large.in`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.run(cmd, args); err != nil {
				return fmt.Errorf("tune: %w", err)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // Flags after the launcher's name belong to the launcher.
	flags.StringArrayVar(&f.patterns, "answer", nil, "a regular `EXPRESSION` whose last match in the output, or its one group, is a number; may be repeated")
	flags.StringArrayVar(&f.tolerances, "tolerance", nil, "how far an answer may move: an `AMOUNT` such as 1e-6, or 0.01% of it; one for all answers, or one each")
	flags.StringVar(&f.Check, "check", "", "a shell `COMMAND` that reads a run's output, and whose status says whether the run is good")
	flags.StringVar(&f.Before, "before", "", "a shell `COMMAND` that resets the directory before each run")
	flags.IntVar(&f.MaxRuns, "max-runs", 15, "the largest `NUMBER` of runs")
	flags.DurationVar(&f.Timeout, "timeout", 30*time.Minute, "the longest `TIME` that one run may take, such as 90s or 2h")
	flags.StringVarP(&f.output, "output", "o", "tuned.conf", "the settings `FILE` to write")
	flags.BoolVarP(&f.force, "force", "f", false, "replace the output if it exists, once there is a result")
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.Answers, err = tune.ParseAnswers(f.patterns, f.tolerances); err != nil {
		return err
	}
	target, err := outputPath(f.output, f.force)
	if err != nil {
		return err
	}
	f.Command, f.Input, f.Scratch, f.Progress = args, os.Stdin, filepath.Dir(target), cmd.ErrOrStderr()
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	result, err := tune.Search(ctx, f.Options)
	if err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("%s was not written: %w", f.output, err)
		}
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), result.Summary())
	if err := f.write(result.File()); err != nil {
		return fmt.Errorf("%w\nIt would have held:\n%s", err, result.File())
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Give it to skein run --config, or as SKEIN_CONFIG.\n", f.output)
	return nil
}

// write checks the output's path again and writes text there. The runs may have
// taken hours since the first check.
func (f *tuneFlags) write(text string) error {
	target, err := outputPath(f.output, f.force)
	if err != nil {
		return err
	}
	_, err = writeAtomically(target, 0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
	return err
}
