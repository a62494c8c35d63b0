package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/install"
	"github.com/skein-hpc/skein/cmd/skein/internal/machine"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/launcher"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [PROGRAM [ARG...]]",
		Short: "Show what Skein finds on this host, and what to do about anything missing",
		Long: `Doctor shows the kernels, launcher, MPI, preloaded library and settings that
Skein finds, and whether MPI's transport can be compressed. It builds the library
if it is missing. Given a program, it says whether that uses MPI and can be
preloaded into. It fails if it finds a problem.`,
		Example: "  skein doctor ./app\n  srun -n 1 skein doctor",
		RunE:    runDoctor,
	}
	cmd.Flags().SetInterspersed(false) // The program's arguments are ignored, so that doctor can stand in the place of run.
	return cmd
}

// diagnosis collects the findings, so that each rank prints its own in one
// write.
type diagnosis struct {
	text     strings.Builder
	problems int
}

func (d *diagnosis) note(topic, format string, args ...any) {
	fmt.Fprintf(&d.text, "%-10s%s\n", topic, fmt.Sprintf(format, args...))
}

func (d *diagnosis) problem(topic string, err error) {
	d.problems++
	d.note(topic, "PROBLEM: %v", err)
}

func runDoctor(cmd *cobra.Command, args []string) error {
	var d diagnosis
	d.note("skein", "%s, %s, %s/%s", report.SkeinVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	d.note("kernels", "%s", kernel.Name())
	settings := d.settings()
	d.mpi(&settings, d.launcher())
	d.note("GPU", "%s", describeGPUs())
	if dir, err := libraryDir(cmd.Context(), cmd.ErrOrStderr()); err != nil {
		d.problem("library", err)
	} else {
		d.library(dir)
	}
	if len(args) > 0 {
		if finding, err := describeProgram(cmd.Context(), args[0]); err != nil {
			d.problem("program", err)
		} else {
			d.note("program", "%s", finding)
		}
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), d.text.String()); err != nil {
		return err
	}
	if d.problems > 0 {
		return errors.New("doctor: see the lines marked PROBLEM")
	}
	return nil
}

func (d *diagnosis) settings() config.Settings {
	s, err := config.LoadDropIn(os.Getenv, false)
	if err != nil {
		d.problem("settings", err)
		return s
	}
	topic, values := "settings", s.All(os.Getenv)
	for _, name := range []string{cuda.DriverVariable, cuda.NCCLVariable} { // No settings file holds these.
		values = append(values, config.Value{Name: name, Text: os.Getenv(name)})
	}
	for _, v := range values {
		if v.Text == "" {
			d.note(topic, "%s is not set", v.Name)
		} else {
			d.note(topic, "%s=%s", v.Name, v.Describe())
		}
		topic = ""
	}
	for _, warning := range s.Warnings() {
		d.note("", "WARNING: %s", warning)
	}
	return s
}

func (d *diagnosis) launcher() (launched bool) {
	l, launched := launcher.Detect()
	switch {
	case !launched:
		d.note("launcher", `none started this; for what a job finds, try "mpirun -n 1 skein doctor"`)
	case l.Tasks > 0:
		d.note("launcher", "%s, task count %d", l.Kind, l.Tasks)
	default:
		d.note("launcher", "%s", l.Kind)
	}
	return launched
}

// mpi shows the MPI library that a Go program would use here. Outside a job it
// shows all that it could use.
func (d *diagnosis) mpi(s *config.Settings, launched bool) {
	candidates := []string{s.MPILib}
	if s.MPILib == "" && !launched {
		candidates = mpi.Names()
	}
	var found []mpi.Info
	var failure error
	for _, name := range candidates {
		if info, err := mpi.Find(name); err != nil {
			failure = err
		} else if !slices.Contains(found, info) {
			found = append(found, info)
			d.note("MPI", "%s; %s ABI; %s", info.Version, info.ABI, info.Path)
			d.note("transport", "%s", describeTransport(info.Version, machine.Describe().RDMADevices, s, os.Getenv))
		}
	}
	switch {
	case len(found) > 1:
		d.note("note", "mpirun picks its own; for a Go program under srun, name one in SKEIN_MPI_LIB")
	case len(found) == 0 && len(candidates) == 1:
		d.problem("MPI", failure)
	case len(found) == 0:
		_, err := mpi.Find("")
		d.note("MPI", "%v", err)
		d.note("", "goroutine ranks work without; for a cluster, load your MPI's module, or install Open MPI or MPICH")
	}
}

func describeGPUs() string {
	driver, err := cuda.Load()
	if err != nil {
		return fmt.Sprintf("none, which matters only for buffers on a device: %v", err)
	}
	count, err := driver.Count()
	if err != nil {
		return err.Error()
	}
	if _, err := cuda.LoadNCCL(); err != nil {
		return fmt.Sprintf("%d found; %v", count, err)
	}
	return fmt.Sprintf("%d found, with NCCL", count)
}

func (d *diagnosis) library(dir string) {
	_, err := install.PreloadEnv(dir, os.Getenv)
	if _, missing := os.Stat(filepath.Join(dir, install.Core)); missing != nil {
		err = fmt.Errorf("%s needs its core beside it, so install Skein again: %w", install.Library, missing)
	}
	if err != nil {
		d.problem("library", err)
		return
	}
	d.note("library", "%s", filepath.Join(dir, install.Library))
}
