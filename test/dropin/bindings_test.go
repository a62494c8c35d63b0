//go:build linux

package dropin

import (
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestFortran(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if !m.Fortran() {
			return
		}
		persistentNames := "-UEXTENSION"
		if m.Family == testenv.OpenMPI && m.System() {
			persistentNames = "-DEXTENSION"
		}
		job := on(2, always, everythingLossy, minBytes, "SKEIN_BOUND=abs:1e-3")
		for name, option := range map[string]string{"mpif.h": "-fallow-argument-mismatch", "mpi": "-DUSE_MPI", "mpi_f08": "-DUSE_MPI_F08"} {
			t.Run(name, func(t *testing.T) {
				o := run(t, m, job, m.Compile(t, "testdata/bindings.F90", option))
				o.wantCompressed(t, "allreduce", "reduce", "reduce_scatter", "bcast", "allgather", "alltoall", "alltoallv", "alltoallw", "neighbor")

				o = run(t, m, job, m.Compile(t, "testdata/nonblocking.F90", option, persistentNames, "-ffree-line-length-none"))
				o.wantAllCompressed(t, nonBlocking)

				run(t, m, on(2, always), m.Compile(t, "testdata/messages.F90", option, "-ffree-line-length-none")).wantAllMessagesCompressed(t)
			})
		}
	})
}

func TestPython(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		python := "/usr/bin/python3"
		switch {
		case m.StandardABI, m.Vendor() == "MVAPICH", m.System() && m.Family != testenv.OpenMPI:
			return // No mpi4py is packaged for these; TestMPIOpenedLate loads them as it would.
		case !m.System():
			python = m.Tool(t, "python")
		}
		if testenv.Run(t, testenv.Job{}, testenv.Tool(t, python), "-c", "import mpi4py, numpy").Status != 0 {
			testenv.Missing(t, "mpi4py and numpy in %s", python)
		}
		job := on(2, always, everythingLossy, minBytes, "SKEIN_BOUND=abs:1e-3")
		run(t, m, job, python, "testdata/bindings.py").wantCompressed(t, "allreduce", "allgather", "alltoallw", "neighbor")
		run(t, m, job, python, "testdata/nonblocking.py").wantAllCompressed(t, nonBlocking)
		run(t, m, job, python, "testdata/messages.py").wantAllMessagesCompressed(t)
	})
}
