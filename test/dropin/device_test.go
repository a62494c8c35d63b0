//go:build linux

package dropin

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// checkDeviceMemory compares the drop-in on device memory with plain MPI on host memory.
func checkDeviceMemory(t *testing.T, m testenv.MPI, ranks int, types, driver string) {
	t.Helper()
	program := compile(t, m, "device", "-rdynamic", "-U_FORTIFY_SOURCE")
	want := strings.Split(m.Run(t, on(ranks), program, types).OK(t).Stdout, "\n")
	o := run(t, m, on(ranks, always, minBytes), program, types, driver)
	got := strings.Split(o.Stdout, "\n")
	if len(got) != len(want) || len(want) < 78 {
		t.Fatalf("%d lines on device memory, and %d on host memory\n%s", len(got), len(want), o.Output())
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("got %s, want %s", got[i], want[i])
		}
	}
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

func TestGPUDeviceMemory(t *testing.T) {
	cudatest.UseGPU(t)
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) { checkDeviceMemory(t, m, 3, "dense", "libcuda.so.1") })
}
