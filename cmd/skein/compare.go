package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/compare"
)

type compareFlags struct {
	repeatedFlags
	json bool
}

func newCompareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare [flags] -- LAUNCHER... skein run PROGRAM [ARG...]",
		Short: "Measure how much faster a command is with Skein than without",
		Long: `Compare runs a command in turns with plain MPI and with Skein, until the speed-up
is known well enough. That takes at least 16 runs. It prints the speed-up with
its confidence interval, the bytes between hosts, and whether the answers agree.
It fails if a run fails or an answer differs. If it is interrupted, it prints
the result of the runs so far.`,
		Example: `  skein compare --answer 'total energy += +(\S+)' -- mpirun -n 64 skein run pw.x -in si.in
  skein compare --json -- srun skein run --config tuned.conf ./app >result.json`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.run(cmd, args); err != nil {
				return fmt.Errorf("compare: %w", err)
			}
			return nil
		},
	}
	f.declare(cmd, 40)
	cmd.Flags().BoolVar(&f.json, "json", false, "write JSON, with every run and a description of this machine, in place of the summary")
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.parse(cmd, args); err != nil {
		return err
	}
	f.Scratch = "."
	ctx, stop := untilRunsMustStop(cmd.Context())
	defer stop()
	result, err := compare.Measure(ctx, &f.Options)
	if result == nil {
		return err
	}
	if result.AnswersDiffer() {
		err = errors.Join(err, errors.New("an answer with Skein differs from plain MPI's"))
	}
	if f.json {
		return errors.Join(err, writeJSON(cmd.OutOrStdout(), result))
	}
	_, unwritten := fmt.Fprint(cmd.OutOrStdout(), result.Summary())
	return errors.Join(err, unwritten)
}
