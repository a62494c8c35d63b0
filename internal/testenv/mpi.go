package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Family tells which launcher, and so which options, an installation has.
type Family string

// The families.
const (
	OpenMPI Family = "openmpi"
	MPICH   Family = "mpich"
)

// MPI is one installation.
type MPI struct {
	Name   string // of its subtest
	Family Family
	prefix string // empty for the system's, whose programs end in ".Family"
}

// EachMPI runs f as a subtest for the system's Open MPI and MPICH, or else for
// each installation prefix in SKEIN_TEST_MPIS, a list separated by colons. The
// list "none" leaves a run to goroutine ranks.
func EachMPI(t *testing.T, f func(t *testing.T, m MPI)) {
	t.Helper()
	for _, m := range installations() {
		t.Run(m.Name, func(t *testing.T) {
			m.Tool(t, "mpirun")
			f(t, m)
		})
	}
}

func installations() []MPI {
	prefixes := filepath.SplitList(os.Getenv("SKEIN_TEST_MPIS"))
	if len(prefixes) == 0 {
		return []MPI{{Name: "openmpi", Family: OpenMPI}, {Name: "mpich", Family: MPICH}}
	}
	if prefixes[0] == "none" {
		return nil
	}
	var all []MPI
	for _, prefix := range prefixes {
		m := MPI{Name: filepath.Base(prefix), Family: MPICH, prefix: prefix}
		if _, err := os.Stat(filepath.Join(prefix, "bin", "ompi_info")); err == nil {
			m.Family = OpenMPI
		}
		all = append(all, m)
	}
	return all
}

// Tool is the path of this installation's "mpirun", "mpicc" or "mpifort".
func (m MPI) Tool(tb testing.TB, name string) string {
	tb.Helper()
	if m.prefix == "" {
		return Tool(tb, name+"."+string(m.Family))
	}
	return Tool(tb, filepath.Join(m.prefix, "bin", name))
}

// Compile builds a program in a directory that lasts as long as the test, and
// returns its path. args are source files and compiler options; a ".f90" or
// ".F90" file among them selects Fortran.
func (m MPI) Compile(tb testing.TB, args ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	program := filepath.Join(dir, "program")
	compiler, options := "mpicc", []string{"-o", program}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(filepath.Ext(arg), ".f90") }) {
		Tool(tb, "gfortran")
		compiler, options = "mpifort", append(options, "-J", dir)
	}
	// Relocatable installations name compilers that only their builder had.
	compilers := []string{"OMPI_CC=gcc", "OMPI_FC=gfortran", "MPICH_CC=gcc", "MPICH_FC=gfortran"}
	Run(tb, Job{Env: compilers}, m.Tool(tb, compiler), append(options, args...)...).OK(tb)
	return program
}

// Launcher is the start of a command line that runs ranks on this host, over
// shared memory and the loopback interface. The program follows it.
func (m MPI) Launcher(tb testing.TB, ranks int) []string {
	tb.Helper()
	options := "-iface lo -genv UCX_TLS self,sm -genv FI_PROVIDER tcp -genv FI_TCP_IFACE lo"
	if m.Family == OpenMPI {
		options = "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 " +
			"--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0"
	}
	return slices.Concat([]string{m.Tool(tb, "mpirun")}, strings.Fields(options), []string{"-n", strconv.Itoa(ranks)})
}

// Run is the package's [Run] on job.Ranks ranks of this MPI.
func (m MPI) Run(tb testing.TB, job Job, program string, args ...string) Result {
	tb.Helper()
	line := slices.Concat(m.Launcher(tb, job.Ranks), []string{"env"}, job.Env, []string{program}, args)
	// Launchers that start together race to make one session directory.
	session, err := os.MkdirTemp("", "mpi") //nolint:usetesting // a test's own directory is too long a path for a socket
	if err != nil {
		tb.Fatal(err)
	}
	defer os.RemoveAll(session)
	job.Env = []string{"TMPDIR=" + session}
	return Run(tb, job, line[0], line[1:]...)
}
