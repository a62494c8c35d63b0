package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/inherited"
	"github.com/skein-hpc/skein/cmd/skein/internal/install"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/launcher"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] PROGRAM [ARG...]",
		Short: "Run an unmodified MPI program with what it sends compressed",
		Long: `Run preloads Skein's library and replaces itself with the program, so it goes
after the launcher. Flags override the SKEIN_ variables of the environment, which
override the settings file. Without a bound, compression is exact. The
variable SKEIN_BOUND_<CALL>, as SKEIN_BOUND_ALLTOALLV=exact, sets the bound of
one kind of call, whatever --bound and --lossy-calls say.

Start exact. A bound can change a program's answer, so let "skein tune" find one.`,
		Example: `  mpirun -n 64 skein run ./app input.dat
  srun skein run --report stderr ./app
  srun skein run --config tuned.conf ./app`,
		DisableFlagsInUseLine: true,
		RunE:                  runProgram,
	}
	cmd.Flags().SetInterspersed(false) // Flags after the program's name belong to the program.
	for _, v := range config.Flagged() {
		cmd.Flags().String(v.Flag, "", fmt.Sprintf("%s (%s)", v.Usage, v.Name))
	}
	return cmd
}

func runProgram(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("run: name the program, as in: mpirun -n 4 skein run ./app")
	}
	inherited.Ignore()
	if err := exportFlags(cmd); err != nil {
		return err
	}
	// In a job, MPI_Init does this check, and reports once rather than on every rank.
	if _, launched := launcher.Detect(); !launched {
		if _, err := config.LoadDropIn(os.Getenv, false); err != nil {
			return err
		}
	}
	program, err := findProgram(args[0])
	if err != nil {
		return err
	}
	dir, err := libraryDir(cmd.Context(), cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	env, err := install.PreloadEnv(dir, os.Getenv)
	if err != nil {
		return err
	}
	if err := setenv(env); err != nil {
		return err
	}
	return fmt.Errorf("run: %s: %w", program, explainExec(program, inherited.Exec(program, args, os.Environ())))
}

// explainExec adds the cause to the kernel's errors that do not name it.
func explainExec(program string, err error) error {
	if !errors.Is(err, syscall.ENOEXEC) && !errors.Is(err, syscall.ENOENT) {
		return err
	}
	if cause := checkScript(program); cause != nil {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

// exportFlags turns the flags that were given into the variables that the library reads.
func exportFlags(cmd *cobra.Command) error {
	env := map[string]string{}
	var names []string
	for _, v := range config.Flagged() {
		flag := cmd.Flags().Lookup(v.Flag)
		if !flag.Changed {
			continue
		}
		// An empty variable counts as unset, which would let the settings file override the flag.
		if strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("run: the flag --%s is empty", v.Flag)
		}
		env[v.Name] = flag.Value.String()
		names = append(names, v.Name)
	}
	if len(names) > 0 {
		env[config.FlagsVar] = strings.Join(names, ",")
	}
	return setenv(env)
}

func setenv(env map[string]string) error {
	for name, value := range env {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// findProgram searches as mpirun does: along the PATH, and then in the working directory.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	if _, missing := os.Stat(name); missing == nil && !strings.Contains(name, "/") {
		return findProgram("./" + name)
	}
	return "", fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
}

// libraryDir is where the preloaded library is, after building it if need be.
func libraryDir(ctx context.Context, log io.Writer) (string, error) {
	if runtime.GOOS != "linux" {
		return "", fmt.Errorf("the preloaded library works on Linux only, and this is %s", runtime.GOOS)
	}
	dir, present, err := install.Locate()
	if err == nil && !present {
		err = install.Build(ctx, dir, log)
	}
	return dir, err
}
