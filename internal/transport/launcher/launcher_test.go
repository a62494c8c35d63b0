package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// described is a fake process, which reads its answers from entries among its
// variables.
type described map[string]string

func (d described) hasTerminal() bool   { return d["terminal"] != "" }
func (d described) isShellJob() bool    { return d["typed"] != "" }
func (d described) inBatchScript() bool { return d["batch"] != "" }

func TestFromEnvironment(t *testing.T) {
	const allocation = "SLURM_JOB_ID=7 SLURM_NTASKS=8 SLURM_PROCID=0 "
	const daemonStep = allocation + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 "
	for name, c := range map[string]struct {
		env  string
		want Launcher
	}{
		"no launcher":             {"", Launcher{}},
		"Open MPI":                {"OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=1", Launcher{Kind: OpenMPI, Tasks: 4}},
		"Hydra":                   {"PMI_SIZE=3 PMI_RANK=0 MPI_LOCALNRANKS=3", Launcher{Kind: Hydra, Tasks: 3}},
		"Hydra with a PMI port":   {"PMI_PORT=h:1 MPI_LOCALNRANKS=3", Launcher{Kind: Hydra}},
		"a batch script":          {allocation, Launcher{}},
		"the shell of salloc":     {allocation + "SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=1", Launcher{}},
		"the shell of srun --pty": {daemonStep + "SLURM_PTY_PORT=1 PMI_RANK=0 terminal=1 typed=1", Launcher{}},
		"a script of srun --pty":  {"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=1 terminal=1", Launcher{}},
		"task 0 of srun --pty":    {daemonStep + "SLURM_PTY_PORT=1 terminal=1", Launcher{Kind: Slurm, Tasks: 2}},
		"sbatch from that shell":  {daemonStep + "SLURM_PTY_PORT=1 PMI_RANK=0 batch=1", Launcher{}},
		"PMIx in a batch script":  {allocation + "PMIX_RANK=0 batch=1", Launcher{Kind: PMI}},
		"mpirun_rsh of MVAPICH2":  {allocation + "PMI_ID=1 MV2_COMM_WORLD_SIZE=4", Launcher{Kind: MVAPICH, Tasks: 4}},
		"mpirun_rsh of MVAPICH 3": {daemonStep + "PMI_ID=1 MVP_COMM_WORLD_SIZE=4", Launcher{Kind: MVAPICH, Tasks: 4}},
		"a PMI port alone":        {"PMI_ID=0 PMI_PORT=h:1", Launcher{Kind: PMI}},
		"PALS":                    {"PALS_RANKID=2", Launcher{Kind: PALS, Rank: 2}},
		"srun from that shell":    {daemonStep + "SLURM_PTY_PORT=1", Launcher{Kind: Slurm, Tasks: 2}},
		"srun":                    {daemonStep + "PMI_SIZE=2 PMI_RANK=0", Launcher{Kind: Slurm, Tasks: 2}},
		"mpirun in an allocation": {daemonStep + "OMPI_COMM_WORLD_SIZE=8", Launcher{Kind: OpenMPI, Tasks: 8}},
		"another PMIx launcher":   {"PMIX_RANK=0", Launcher{Kind: PMI}},
	} {
		env := described{}
		for entry := range strings.FieldsSeq(c.env) {
			key, value, _ := strings.Cut(entry, "=")
			env[key] = value
		}
		got, ok := fromEnvironment(func(key string) string { return env[key] }, env)
		if got != c.want || ok != (c.want.Kind != "") {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, ok, c.want)
		}
	}
}

func TestAncestorsAreFoundThroughScripts(t *testing.T) {
	proc := t.TempDir()
	for i, program := range []string{"/sbin/init", "/opt/mpich/bin/hydra_pmi_proxy", "/bin/sh"} {
		dir := filepath.Join(proc, fmt.Sprint(i+1))
		for _, err := range []error{
			os.Mkdir(dir, 0o755),
			os.WriteFile(filepath.Join(dir, "cmdline"), []byte([]string{"slurmstepd: [7.batch]\x00", "slurmstepd: [7.0]\x00", "sh"}[i]), 0o644),
			os.Symlink(program, filepath.Join(dir, "exe")),
			os.WriteFile(filepath.Join(dir, "status"), fmt.Appendf(nil, "Name:\tx\nPPid:\t%d\n", i), 0o644),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	for pid, want := range map[int]string{3: "0", 1: "batch", 9: ""} {
		if got := slurmStep(proc, pid); got != want {
			t.Errorf("the step of process %d: got %q, want %q", pid, got, want)
		}
	}
	for pid, want := range map[int]string{3: "/opt/mpich", 1: "", 9: ""} {
		if got := installPrefix(proc, pid); got != want {
			t.Errorf("from process %d: got %q, want %q", pid, got, want)
		}
	}
}
