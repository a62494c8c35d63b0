// Package launcher tells whether an MPI launcher started this process, from the
// variables that launchers set.
package launcher

import (
	"os"
	"strconv"
)

// Kind is a family of launchers, as messages name it.
type Kind string

// The families.
const (
	OpenMPI Kind = "Open MPI's mpirun"
	Hydra   Kind = "MPICH's mpiexec" // also Intel MPI's and MVAPICH's
	Slurm   Kind = "Slurm's srun"
	PMI     Kind = "a PMI launcher" // any other that speaks PMI or PMIx
)

// Launcher describes what started this process.
type Launcher struct {
	Kind Kind
	// Tasks is the number of processes in the job, or 0 if the launcher does not say.
	Tasks int
	// Prefix is where the launcher is installed, or empty if that is unknown.
	Prefix string
}

// firstPseudoStep is the lowest number that Slurm gives to the steps that no
// srun asked for: a batch script, or the shell of salloc.
const firstPseudoStep = 0xfffffff0

// Detect reports the launcher that started this process, if one did.
func Detect() (Launcher, bool) {
	l, ok := fromEnvironment(os.Getenv, hasTerminal)
	if l.Kind == OpenMPI || l.Kind == Hydra {
		l.Prefix = installPrefix("/proc", os.Getppid())
	}
	return l, ok
}

// hasTerminal reports whether this process has a controlling terminal.
func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}

// fromEnvironment tries mpirun before Slurm, since an mpirun inside an allocation
// starts its own daemons with srun, whose task count is then that of the hosts.
func fromEnvironment(getenv func(string) string, terminal func() bool) (Launcher, bool) {
	has := func(name string) bool { return getenv(name) != "" }
	found := func(kind Kind, tasksVariable string) (Launcher, bool) {
		tasks, err := strconv.Atoi(getenv(tasksVariable))
		if err != nil || tasks < 0 {
			tasks = 0
		}
		return Launcher{Kind: kind, Tasks: tasks}, true
	}
	step, err := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 32)
	switch {
	case has("OMPI_COMM_WORLD_SIZE"):
		return found(OpenMPI, "OMPI_COMM_WORLD_SIZE")
	case has("MPI_LOCALNRANKS"):
		return found(Hydra, "PMI_SIZE")
	case has("SLURM_PTY_PORT") && terminal():
		// The shell of "srun --pty". The tasks of an srun that is typed into it
		// inherit the variable, but not the terminal.
		return Launcher{}, false
	case err == nil && step < firstPseudoStep:
		return found(Slurm, "SLURM_STEP_NUM_TASKS")
	case has("PMI_RANK") || has("PMIX_RANK"):
		return found(PMI, "PMI_SIZE")
	}
	return Launcher{}, false
}
