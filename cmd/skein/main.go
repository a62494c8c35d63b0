// Command skein runs MPI programs with compressed collectives, measures what
// that would gain, and compresses files of floating-point numbers.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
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
		Short:         "Faster MPI collectives through compression, exact or within a guaranteed bound",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(newRunCommand(), newDoctorCommand())
	root.AddCommand(newCompressCommand(), newDecompressCommand())
	root.AddCommand(newBenchCommand())
	return root
}

// version is the module version that the Go toolchain recorded in the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
