//go:build slurm

// Package slurm starts Go programs and the drop-in in each way that Slurm has.
// "make test-slurm" builds Skein, and runs it beside a Slurm of its own.
package slurm

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// prelude gives a script two ways to start a command. batch waits for it, without the
// long pauses of "sbatch --wait". typed gives a shell of "srun --pty" a terminal and a line.
const prelude = `
batch() { sbatch -Q -n 2 -o log --wrap "$1; echo \$? >status" && until [ -s status ]; do sleep 0.1; done; cat log; return "$(cat status)"; }
export -f batch
typed() { echo "$2; exit" | script -qec "srun $1 --pty bash --norc -i" /dev/null; }
`

// eachMPI gives f the variables that start jobs of each of the system's MPIs.
func eachMPI(t *testing.T, f func(t *testing.T, m testenv.MPI, env []string)) {
	t.Helper()
	if os.Getenv("SLURMLAB_DIR") == "" {
		t.Fatal(`run this with "make test-slurm", which keeps it off any real cluster`)
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		env := []string{"SLURM_MPI_TYPE=pmi2", "SKEIN_MPI_LIB=libmpich.so.12", "UCX_TLS=self,sm"}
		if m.Family == testenv.OpenMPI {
			env = []string{"SLURM_MPI_TYPE=pmix", "SKEIN_MPI_LIB=libmpi.so.40", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_mpi_yield_when_idle=1"}
		}
		f(t, m, append(env, "MPIRUN="+strings.Join(m.Launcher(t, 2), " ")))
	})
}

// run runs a script in a new directory, and returns the file "result" that it leaves there.
func run(t *testing.T, env []string, script string) (testenv.Result, []byte) {
	t.Helper()
	dir := t.TempDir()
	r := testenv.Run(t, testenv.Job{Dir: dir, Env: env, Limit: 30 * time.Second}, "bash", "-c", prelude+script)
	result, _ := os.ReadFile(filepath.Join(dir, "result"))
	return r, result
}

func TestGoPrograms(t *testing.T) {
	program := filepath.Join(t.TempDir(), "ranks")
	testenv.Run(t, testenv.Job{Limit: 5 * time.Minute}, "go", "build", "-o", program, "./testdata/ranks").OK(t)
	const goroutines, two = "3 ranks in 1", "2 ranks in 2"
	eachMPI(t, func(t *testing.T, _ testenv.MPI, env []string) {
		env = append(env, "APP="+program, "SKEIN_RANKS=3")
		for _, c := range []struct{ name, script, want string }{
			{"srun", `srun -n 2 $APP`, two},
			{"srun of one task", `srun -n 1 $APP`, "1 ranks in 1"},
			{"srun of a script", `srun -n 2 sh -c '$APP; true'`, two},
			{"sbatch", `batch $APP`, goroutines},
			{"srun in sbatch", `batch "srun $APP"`, two},
			{"mpirun in sbatch", `batch "SKEIN_MPI_LIB= $MPIRUN $APP"`, two},
			{"salloc", `salloc -n 2 $APP`, goroutines},
			{"srun in salloc", `salloc -n 4 srun -n 2 $APP`, two},
			{"pty of four tasks", `script -qec "srun -n 4 --pty $APP" /dev/null`, "4 ranks in 4"},
			{"pty shell", `typed "-n 1" $APP`, goroutines},
			{"pty shell of two tasks", `typed "-n 2" $APP`, goroutines},
			{"srun in a pty shell", `typed "-n 2" "srun --overlap -n 2 $APP"`, two},
			{"sbatch in a pty shell", `typed "-n 1" "batch $APP"`, goroutines},
			{"srun in sbatch in a pty shell", `typed "-n 1" "batch 'srun $APP'"`, two},
		} {
			t.Run(c.name, func(t *testing.T) {
				if r, got := run(t, env, c.script); r.Status != 0 || string(got) != c.want {
					t.Errorf("status %d and %q, want %q\n%s", r.Status, got, c.want, r.Output())
				}
			})
		}
	})
	for script, want := range map[string]string{
		`srun -n 2 $APP`: "set SKEIN_MPI_LIB",
		`SKEIN_MPI_LIB=libmpich.so.12 srun --mpi=none -n 2 $APP`: "give srun the --mpi option",
	} {
		r, got := run(t, []string{"APP=" + program, "UCX_TLS=self,sm"}, script)
		if r.Status == 0 || len(got) != 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: status %d and %q, want a failure that says %q\n%s", script, r.Status, got, want, r.Output())
		}
	}
}

func TestDropIn(t *testing.T) {
	build := filepath.Join(testenv.Root(t), "build")
	eachMPI(t, func(t *testing.T, m testenv.MPI, env []string) {
		env = append(env, "SKEIN_MPI_LIB=", "SKEIN_MODE=always", "SKEIN_BOUND=abs:1e-3", "SKEIN_REPORT=result",
			"APP="+m.Compile(t, "../dropin/testdata/sum.c", "-lm"), "SKEIN="+build+"/bin/skein", "LIBRARY="+build+"/lib/libskein.so")
		for name, script := range map[string]string{
			"skein run in srun":   `srun -n 2 $SKEIN run $APP`,
			"srun in skein run":   `$SKEIN run srun -n 2 $APP`,
			"srun exports it":     `srun -n 2 --export=ALL,LD_PRELOAD=$LIBRARY $APP`,
			"all of sbatch":       `export LD_PRELOAD=$LIBRARY; batch "srun $APP"`,
			"mpirun in sbatch":    `batch "$MPIRUN $SKEIN run $APP"`,
			"srun in salloc":      `salloc -n 2 srun $SKEIN run $APP`,
			"srun in a pty shell": `typed "-n 2" "srun --overlap -n 2 $SKEIN run $APP"`,
		} {
			t.Run(name, func(t *testing.T) {
				r, data := run(t, env, script)
				r.OK(t)
				var d report.Document
				if err := json.Unmarshal(data, &d); err != nil {
					t.Fatalf("the report: %v\n%s", err, r.Output())
				}
				if z := d.Calls["allreduce"].Compressed; z.Calls != 2 || z.WireBytes >= z.RawBytes {
					t.Errorf("two ranks did not compress their sum:\n%s", d.Table())
				}
			})
		}
	})
}
