//go:build cgo && linux

package mpi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/internal/transport/launcher"
)

func launch(t *testing.T, m testenv.MPI, ranks int, scenario string, env ...string) testenv.Result {
	t.Helper()
	return m.Run(t, testenv.Job{Ranks: ranks, Env: append(env, rankVariable+"="+scenario)}, must(os.Executable()))
}

func TestRanks(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		for _, job := range []struct {
			scenario string
			ranks    int
		}{{"calls", 2}, {"calls", 3}, {"staged", 2}, {"staged", 3}, {"long", 2}} {
			if job.scenario == "long" && testing.Short() {
				continue
			}
			if got := launch(t, m, job.ranks, job.scenario).OK(t); strings.Count(got.Stdout, "rank done") != job.ranks {
				t.Errorf("%v: not every rank finished:\n%s", job, got.Output())
			}
		}
	})
}

func TestAbortEndsRanksThatWait(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if got := launch(t, m, 2, "abort"); got.Status == 0 {
			t.Errorf("the job succeeded:\n%s", got.Output())
		}
	})
}

func TestALibraryThatSeesAnotherJobIsRefused(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		lib, want := "libmpich.so.12", "started 2 processes, but"
		if m.Family == testenv.MPICH {
			lib, want = "libmpi.so.40", "is Open MPI's library, but MPICH's mpiexec started"
		}
		if _, err := Find(lib); err != nil && !strings.Contains(err.Error(), "started") {
			testenv.Missing(t, "both MPIs: %v", err)
		}
		if got := launch(t, m, 2, "calls", "SKEIN_MPI_LIB="+lib); got.Status == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("status %d, want a failure that says %q:\n%s", got.Status, want, got.Output())
		}
	})
}

func TestMVAPICHsAffinityIsNamed(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.MPICH || m.StandardABI {
			return
		}
		lib := m.Compile(t, "-shared", "-fPIC", "testdata/pinning.c")
		for version, want := range map[string]string{
			"MVAPICH2 Version      :\t2.3.7": "set MV2_ENABLE_AFFINITY=0",
			"MVAPICH Version:\t3.0":          "set MVP_ENABLE_AFFINITY=0",
		} {
			if got := launch(t, m, 1, "calls", "SKEIN_MPI_LIB="+lib, "VERSION="+version); got.Status == 0 || !strings.Contains(got.Stderr, want) {
				t.Errorf("status %d, want a failure that says %q:\n%s", got.Status, want, got.Output())
			}
		}
	})
}

func TestBadLibrariesAreNamed(t *testing.T) {
	unknown := filepath.Join(t.TempDir(), "libother.so")
	testenv.Run(t, testenv.Job{}, testenv.Tool(t, "gcc"), "-shared", "-fPIC", "-o", unknown, "testdata/unknown.c").OK(t)
	for _, c := range [][2]string{
		{"/no/such/libmpi.so", "SKEIN_MPI_LIB: /no/such/libmpi.so: cannot open"},
		{"libm.so.6", "libm.so.6 is not a library of MPI"},
		{unknown, "libother.so is an unknown MPI (\"Other MPI 1.0\")"},
	} {
		if _, err := Init(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}

func TestWrappingNeedsARunningMPI(t *testing.T) {
	if _, err := WrapFortran(0); err == nil {
		t.Error("wrapped a communicator before MPI_Init")
	}
}

func TestChoose(t *testing.T) {
	prefix := t.TempDir()
	own := filepath.Join(prefix, "lib", "libmpi.so.12")
	ok(os.Mkdir(filepath.Dir(own), 0o755))
	ok(os.WriteFile(own, nil, 0o644))
	mvapich := filepath.Join(prefix, "mvapich")
	ok(os.MkdirAll(mvapich+"/lib", 0o755))
	ok(os.WriteFile(mvapich+"/lib/libmpi.so.0", nil, 0o644))
	const both = "libmpi.so.40 libmpich.so.12"
	for _, c := range []struct {
		by           launcher.Launcher
		onPath, want string
	}{
		{launcher.Launcher{Kind: launcher.OpenMPI}, both, "libmpi.so.40"},
		{launcher.Launcher{Kind: launcher.Hydra}, both, "libmpich.so.12"},
		{launcher.Launcher{Kind: launcher.Hydra, Prefix: prefix}, both, own},
		{launcher.Launcher{Kind: launcher.Hydra, Prefix: mvapich}, both, mvapich + "/lib/libmpi.so.0"},
		{launcher.Launcher{Kind: launcher.MVAPICH}, both + " libmpi.so.0", "libmpi.so.0"},
		{launcher.Launcher{Kind: launcher.Slurm}, "libmpich.so.12 libmpi.so.0", "both libmpich.so.12 and libmpi.so.0"},
		{launcher.Launcher{Kind: launcher.Hydra}, "libmpi.so.40", "MPICH's mpiexec started this program, but none of"},
		{launcher.Launcher{Kind: launcher.Slurm}, both, "both libmpi.so.40 and libmpich.so.12"},
		{launcher.Launcher{Kind: launcher.Slurm}, "libmpi_abi.so.1 libmpi.so.12 libmpich.so.12", "libmpi.so.12"},
		{launcher.Launcher{Kind: launcher.Slurm}, "libmpi_abi.so.1", "libmpi_abi.so.1"},
		{launcher.Launcher{Kind: launcher.Slurm}, "", "no MPI library"},
	} {
		got, err := choose(c.by, func(name string) bool { return slices.Contains(strings.Fields(c.onPath), name) })
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%v with %q: got %q, want %q", c.by, c.onPath, got, c.want)
		}
	}
}
