// Package launcher tells whether an MPI launcher started this process, from the
// variables that launchers set.
package launcher

import (
	"cmp"
	"os"
	"strconv"
)

// Kind is a family of launchers. Its text is the name used in messages.
type Kind string

// The families.
const (
	OpenMPI Kind = "Open MPI's mpirun"
	Hydra   Kind = "MPICH's mpiexec" // also Intel MPI's and MVAPICH's
	MVAPICH Kind = "MVAPICH's mpirun_rsh"
	PALS    Kind = "the mpiexec of PALS"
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
	// Rank is this process's rank if the launcher gives no task count, and
	// otherwise 0.
	Rank int
}

// firstPseudoStep is the lowest number that Slurm gives to the steps that no
// srun asked for: a batch script, or the shell of salloc.
const firstPseudoStep = 0xfffffff0

// process answers the questions that tell a real rank from a program that only
// inherited a launcher's variables.
type process interface {
	hasTerminal() bool
	// isShellJob reports whether a shell with job control started the process.
	isShellJob() bool
	// inBatchScript reports whether the nearest Slurm step among the process's
	// ancestors is a batch script.
	inBatchScript() bool
}

// Detect reports the launcher that started this process, if one did.
func Detect() (Launcher, bool) {
	l, ok := fromEnvironment(os.Getenv, self{})
	if l.Kind == OpenMPI || l.Kind == Hydra || l.Kind == MVAPICH {
		l.Prefix = installPrefix("/proc", os.Getppid())
	}
	return l, ok
}

// fromEnvironment identifies the launcher. It tries mpirun before Slurm, since
// an mpirun inside an allocation starts its own daemons with srun, and Slurm's
// task count is then the number of hosts.
func fromEnvironment(getenv func(string) string, p process) (Launcher, bool) {
	has := func(name string) bool { return getenv(name) != "" }
	found := func(kind Kind, tasksVariable string) (Launcher, bool) {
		tasks, err := strconv.Atoi(getenv(tasksVariable))
		if err != nil || tasks < 0 {
			rank, _ := strconv.Atoi(cmp.Or(getenv("PALS_RANKID"), getenv("PMI_RANK"), getenv("PMI_ID"), getenv("PMIX_RANK")))
			return Launcher{Kind: kind, Rank: rank}, true
		}
		return Launcher{Kind: kind, Tasks: tasks}, true
	}
	step, err := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 32)
	inStep := err == nil && step < firstPseudoStep
	switch {
	case has("OMPI_COMM_WORLD_SIZE"):
		return found(OpenMPI, "OMPI_COMM_WORLD_SIZE")
	case has("MPI_LOCALNRANKS"):
		return found(Hydra, "PMI_SIZE")
	case has("MV2_COMM_WORLD_SIZE"):
		return found(MVAPICH, "MV2_COMM_WORLD_SIZE")
	case has("MVP_COMM_WORLD_SIZE"):
		return found(MVAPICH, "MVP_COMM_WORLD_SIZE")
	case has("SLURM_PTY_PORT") && p.hasTerminal() && (getenv("SLURM_STEP_NUM_TASKS") == "1" || p.isShellJob()):
		// This is the shell of "srun --pty", or a command typed into it, and not the
		// first of several tasks. The tasks of an srun that is typed into that shell
		// inherit the variable, but not the terminal.
		return Launcher{}, false
	case inStep && p.inBatchScript():
		// sbatch passes on the variables of the step in which it was called.
		return Launcher{}, false
	case inStep:
		return found(Slurm, "SLURM_STEP_NUM_TASKS")
	case has("PALS_RANKID"):
		return found(PALS, "PMI_SIZE")
	case has("PMI_RANK") || has("PMI_ID") || has("PMIX_RANK"):
		return found(PMI, "PMI_SIZE")
	}
	return Launcher{}, false
}
