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
	// StandardABI is set where programs are built for the ABI of MPI 5.
	StandardABI bool

	prefix string // empty for the system's, whose programs end in ".Family"
}

// EachMPI runs f as a subtest for the system's Open MPI and MPICH, or else for
// each installation prefix in SKEIN_TEST_MPIS, a list separated by colons. The
// list "none" leaves a run to goroutine ranks. A prefix that ends in "@abi" is
// used through the standard ABI of MPI 5.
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
		m := MPI{Name: filepath.Base(prefix), Family: MPICH}
		m.prefix, m.StandardABI = strings.CutSuffix(prefix, "@abi")
		if m.has("bin/ompi_info") {
			m.Family = OpenMPI
		}
		all = append(all, m)
	}
	return all
}

// System reports whether this is one of the system's own installations.
func (m MPI) System() bool { return m.prefix == "" }

// Fortran reports whether Fortran programs can be built for this installation.
func (m MPI) Fortran() bool { return m.System() || !m.StandardABI && m.has("bin/mpifort") }

// Vendor is how the library's version string starts.
func (m MPI) Vendor() string {
	switch {
	case m.Family == OpenMPI:
		return "Open MPI"
	case m.has("bin/impi_info"):
		return "Intel(R) MPI"
	case m.has("lib/libmpi.so.0"):
		return "MVAPICH"
	}
	return "MPICH"
}

func (m MPI) has(file string) bool {
	_, err := os.Stat(filepath.Join(m.prefix, file))
	return !m.System() && err == nil
}

// Tool is the path of this installation's "mpirun", "mpicc" or "mpifort".
func (m MPI) Tool(tb testing.TB, name string) string {
	tb.Helper()
	if m.System() {
		return Tool(tb, name+"."+string(m.Family))
	}
	if m.StandardABI && name == "mpicc" {
		name = "mpicc_abi"
	}
	if name == "mpirun" && m.has("bin/impi_info") {
		name = "mpiexec" // Intel's mpirun is a script that starts whichever Hydra is first on PATH.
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
	if !m.System() {
		options = append(options, "-Wl,-rpath,"+filepath.Join(m.prefix, "lib"))
	}
	// Relocatable installations name compilers that only their builder had.
	fortran := "gfortran"
	if m.has("bin/gfortran") { // Only the version that wrote MPI's modules can read them.
		fortran = m.Tool(tb, fortran)
	}
	compilers := []string{"OMPI_CC=gcc", "OMPI_FC=" + fortran, "MPICH_CC=gcc", "MPICH_FC=" + fortran}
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
			"--mca pml ob1 --mca btl self,vader --mca odls_base_sigkill_timeout 0"
		// Open MPI 5's launcher, prte, refuses the loopback interface if there is another.
		if !m.has("bin/prte") {
			options += " --mca oob_tcp_if_include lo"
		}
	}
	return slices.Concat([]string{m.Tool(tb, "mpirun")}, strings.Fields(options), []string{"-n", strconv.Itoa(ranks)})
}

// Run is the package's [Run] on job.Ranks ranks of this MPI.
func (m MPI) Run(tb testing.TB, job Job, program string, args ...string) Result {
	tb.Helper()
	if m.StandardABI {
		job.Env = append([]string{"SKEIN_MPI_LIB=" + filepath.Join(m.prefix, "lib", "libmpi_abi.so")}, job.Env...)
	}
	launcher := m.Launcher(tb, job.Ranks)
	if job.PerHost > 0 {
		launcher = m.onHosts(tb, job)
	}
	line := slices.Concat(launcher, []string{"env"}, job.Env, []string{program}, args)
	job.Env = []string{"TMPDIR=" + SessionDir(tb)}
	return Run(tb, job, line[0], line[1:]...)
}

// SessionDir is a TMPDIR for one launcher. Those that start together race to make one session directory.
func SessionDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "mpi") //nolint:usetesting // a test's own directory is too long a path for a socket
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
