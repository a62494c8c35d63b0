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
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(newRunCommand(), newReportCommand(), newCompareCommand(), newTuneCommand(), newDoctorCommand())
	root.AddCommand(newCompressCommand(), newDecompressCommand())
	root.AddCommand(newBenchCommand(), newManualCommand())
	return root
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
