package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/tune"
)

type tuneFlags struct {
	repeatedFlags
	output  string
	force   bool
	journal tune.Journal
}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune [flags] -- LAUNCHER... skein run PROGRAM [ARG...]",
		Short: "Find bounds under which a program still gives its answer",
		Long: `Tune runs a command several times: exactly at first, then with sums in any order,
and then under looser and looser bounds on the calls that carry its bytes. It
steps back from the loosest that passed, confirms that with a run, and writes a
settings file. One host is enough. The result holds for inputs like the one that
it ran. Each run is saved beside the output, so a search that stops can resume.`,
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
	f.declare(cmd, 15)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "tuned.conf", "the settings `FILE` to write")
	flags.BoolVarP(&f.force, "force", "f", false, "replace the output if it exists, once there is a result")
	flags.BoolVar(&f.journal.Resume, "resume", false, "go on from the runs that a stopped search saved beside the output, if there are any")
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) error {
	if len(f.patterns) > 0 && len(f.tolerances) == 0 {
		return errors.New("--answer needs a --tolerance, such as 1e-6 or 0.01%")
	}
	if err := f.parse(cmd, args); err != nil {
		return err
	}
	target, err := outputPath(f.output, f.force)
	if err != nil {
		return err
	}
	f.Scratch, f.journal.Path = filepath.Dir(target), target+".runs"
	err = f.search(cmd)
	switch {
	case !f.journal.HoldsRuns():
		return err
	case err != nil:
		return fmt.Errorf("%w\nThe runs so far are saved in %s. Add --resume to go on from them, or remove the file to start again", err, f.journal.Path)
	}
	return os.Remove(f.journal.Path)
}

func (f *tuneFlags) search(cmd *cobra.Command) error {
	ctx, stop := untilRunsMustStop(cmd.Context())
	defer stop()
	result, err := tune.Search(ctx, &f.Options, &f.journal)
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
