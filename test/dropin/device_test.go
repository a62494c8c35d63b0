//go:build linux

package dropin

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// compareWithHostMemory compares the drop-in on device memory with plain MPI on host memory.
func compareWithHostMemory(t *testing.T, m testenv.MPI, job testenv.Job, calls, driver string) *outcome {
	t.Helper()
	program := compile(t, m, "device", "-rdynamic", "-U_FORTIFY_SOURCE")
	want := strings.Split(m.Run(t, on(job.Ranks), program, calls).OK(t).Stdout, "\n")
	o := run(t, m, job, program, calls, driver)
	got := strings.Split(o.Stdout, "\n")
	if len(got) != len(want) || len(want) < 30 {
		t.Fatalf("%d lines on device memory, and %d on host memory\n%s", len(got), len(want), o.Output())
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("got %s, want %s", got[i], want[i])
		}
	}
	return o
}

func checkDeviceMemory(t *testing.T, m testenv.MPI, ranks int, types, driver string) {
	t.Helper()
	o := compareWithHostMemory(t, m, on(ranks, always, minBytes), types, driver)
	o.wantCompressed(t, "allreduce", "reduce", "reduce_scatter", "bcast", "allgather", "allgatherv",
		"alltoall", "alltoallv", "gather", "gatherv", "scatter", "scatterv")
}

// The stand-in's device memory faults if the host touches it.
func TestDeviceMemory(t *testing.T) {
	driver := cudatest.Build(t, "libcuda.so.1")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		// Only Open MPI can be made to reach that memory itself, as derived types need.
		if m.Family == testenv.OpenMPI {
			checkDeviceMemory(t, m, 3, "derived", driver)
		} else {
			checkDeviceMemory(t, m, 2, "dense", driver)
		}
	})
}

func TestMessagesInDeviceMemory(t *testing.T) {
	job := on(2, always, "OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_smsc=^cma") // The kernel cannot reach it.
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI {
			return
		}
		for _, driver := range []string{"libcuda.so.1", "libamdhip64.so.6"} {
			compareWithHostMemory(t, m, job, "messages", cudatest.Build(t, driver)).wantAllMessagesCompressed(t)
		}
	})
}

func TestGPUDeviceMemory(t *testing.T) {
	cudatest.UseGPU(t)
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) { checkDeviceMemory(t, m, 3, "dense", "libcuda.so.1") })
}
