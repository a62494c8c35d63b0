package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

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
		"the shell of srun --pty": {daemonStep + "SLURM_PTY_PORT=1 PMI_RANK=0 terminal=1", Launcher{}},
		"srun from that shell":    {daemonStep + "SLURM_PTY_PORT=1", Launcher{Kind: Slurm, Tasks: 2}},
		"srun":                    {daemonStep + "PMI_SIZE=2 PMI_RANK=0", Launcher{Kind: Slurm, Tasks: 2}},
		"mpirun in an allocation": {daemonStep + "OMPI_COMM_WORLD_SIZE=8", Launcher{Kind: OpenMPI, Tasks: 8}},
		"another PMIx launcher":   {"PMIX_RANK=0", Launcher{Kind: PMI}},
	} {
		env := map[string]string{}
		for entry := range strings.FieldsSeq(c.env) {
			key, value, _ := strings.Cut(entry, "=")
			env[key] = value
		}
		got, ok := fromEnvironment(func(key string) string { return env[key] }, func() bool { return env["terminal"] != "" })
		if got != c.want || ok != (c.want.Kind != "") {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, ok, c.want)
		}
	}
}

func TestPrefixIsFoundThroughScripts(t *testing.T) {
	proc := t.TempDir()
	for i, program := range []string{"/sbin/init", "/opt/mpich/bin/hydra_pmi_proxy", "/bin/sh"} {
		dir := filepath.Join(proc, fmt.Sprint(i+1))
		for _, err := range []error{
			os.Mkdir(dir, 0o755),
			os.Symlink(program, filepath.Join(dir, "exe")),
			os.WriteFile(filepath.Join(dir, "status"), fmt.Appendf(nil, "Name:\tx\nPPid:\t%d\n", i), 0o644),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	for pid, want := range map[int]string{3: "/opt/mpich", 1: "", 9: ""} {
		if got := installPrefix(proc, pid); got != want {
			t.Errorf("from process %d: got %q, want %q", pid, got, want)
		}
	}
}
