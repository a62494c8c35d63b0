// Command skein runs MPI programs with their traffic compressed, measures what
// that would gain, and compresses files of floating-point numbers.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skein-hpc/skein/internal/report"
)

func main() {
	if err := newRootCommand().ExecuteContext(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "skein:", strings.TrimPrefix(err.Error(), "skein: "))
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "skein",
		Short:         "Faster MPI programs through compression, exact or within a guaranteed bound",
		Version:       report.SkeinVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRunE: refuseFlagsAsValues,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(newRunCommand(), newReportCommand(), newCompareCommand(), newTuneCommand(), newDoctorCommand())
	root.AddCommand(newCompressCommand(), newDecompressCommand())
	root.AddCommand(newBenchCommand(), newManualCommand())
	return root
}

// refuseFlagsAsValues catches a flag whose value was left out, or was an empty variable of the shell. The parser gives
// it the next flag in its place, so that "--report --mode=observe" would write a file of that name.
func refuseFlagsAsValues(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if repeated, ok := f.Value.(pflag.SliceValue); ok {
			values = repeated.GetSlice()
		}
		for _, value := range values {
			word, _, _ := strings.Cut(value, "=")
			if name, dashed := strings.CutPrefix(word, "--"); value == "--" || dashed && cmd.Flags().Lookup(name) != nil {
				err = fmt.Errorf("%s: the flag --%s needs a value, and %s comes in its place", cmd.Name(), f.Name, value)
			}
		}
	})
	return err
}

// untilInterrupted returns a context that is cancelled by SIGTERM, SIGINT, SIGHUP or one of the
// others given. It leaves out SIGINT and SIGHUP if they are being ignored, as under nohup.
func untilInterrupted(ctx context.Context, others ...os.Signal) (context.Context, context.CancelFunc) {
	signals := append([]os.Signal{syscall.SIGTERM}, others...)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signals = append(signals, s)
		}
	}
	return signal.NotifyContext(ctx, signals...)
}
