package cuda_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func allocate(t *testing.T, size int) uintptr {
	t.Helper()
	driver, err := cuda.Load()
	must(t, err)
	context, err := driver.Retain(0)
	must(t, err)
	address, err := context.Alloc(size)
	must(t, err)
	t.Cleanup(func() {
		must(t, context.Free(address))
		must(t, context.Release())
	})
	return address
}

var host = make([]byte, 64)

func hostAddress() uintptr { return uintptr(unsafe.Pointer(&host[0])) }

func checkForeignMemory(t *testing.T) {
	t.Helper()
	address := allocate(t, 64)
	if !cuda.OnDevice(address) || !cuda.OnDevice(address+63) || cuda.OnDevice(hostAddress()) || cuda.OnDevice(0) {
		t.Fatal("OnDevice cannot tell device memory from host memory")
	}
	want, got := []byte("there and back"), make([]byte, 14)
	must(t, cuda.ToDevice(address+7, want))
	must(t, cuda.ToHost(got, address+7))
	if !bytes.Equal(got, want) {
		t.Errorf("got %q back, want %q", got, want)
	}
	if err := cuda.ToHost(got, hostAddress()); err == nil {
		t.Error("ToHost took a host address")
	}
}

// inOwnProcess reruns the test alone, since a driver cannot be unloaded, and
// reports whether this is that run.
func inOwnProcess(t *testing.T) bool {
	t.Helper()
	if os.Getenv("SKEIN_TEST_ALONE") != "" {
		return true
	}
	job := testenv.Job{Env: []string{"SKEIN_TEST_ALONE=1"}}
	testenv.Run(t, job, os.Args[0], "-test.run=^"+t.Name()+"$").OK(t)
	return false
}

func TestOnDeviceNeitherLoadsNorInitializes(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	path := cudatest.Build(t, "libstandin.so")
	t.Setenv(cuda.DriverVariable, path)
	if allocations := testing.AllocsPerRun(10, func() { cuda.OnDevice(hostAddress()) }); allocations != 0 {
		t.Errorf("OnDevice allocates %v times without a driver", allocations)
	}
	if maps, _ := os.ReadFile("/proc/self/maps"); bytes.Contains(maps, []byte(path)) {
		t.Fatal("OnDevice loaded the driver")
	}

	t.Setenv("SKEIN_TEST_STANDIN", path)
	standIn := cudatest.Use(t)
	if cuda.OnDevice(hostAddress()) || slices.Contains(standIn.Calls(cudatest.NoDevice), "cuInit") {
		t.Fatal("OnDevice initialised the driver, or took host memory for device memory")
	}
	checkForeignMemory(t)
}

func TestGPUForeignMemory(t *testing.T) {
	cudatest.UseGPU(t)
	if inOwnProcess(t) {
		checkForeignMemory(t)
	}
}

var sink byte

func TestStandInMemoryFaultsOnTheHost(t *testing.T) {
	cudatest.Use(t)
	address := allocate(t, 8)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() == nil {
			t.Errorf("the host read %d from device memory", sink)
		}
	}()
	sink = **(**byte)(unsafe.Pointer(&address))
}

// NVIDIA's assembler needs no GPU, but comes with the CUDA toolkit.
func TestGPUKernelsAssemble(t *testing.T) {
	ptxas := os.Getenv("SKEIN_TEST_PTXAS")
	if ptxas == "" {
		t.Skip("needs SKEIN_TEST_PTXAS, the path of ptxas")
	}
	actions := []cuda.Action{{Bytes: 4, Add: true, Float: true}, {Bytes: 8, Add: true, Float: true}}
	for size := 1; size <= 8; size *= 2 {
		actions = append(actions, cuda.Action{Bytes: size}, cuda.Action{Bytes: size, Add: true})
	}
	source := filepath.Join(t.TempDir(), "move.ptx")
	for _, action := range actions {
		must(t, os.WriteFile(source, []byte(action.PTX()), 0o600))
		for _, target := range []string{"sm_75", "sm_90", "sm_100"} {
			result := testenv.Run(t, testenv.Job{}, ptxas, "-arch", target, "-o", source+".cubin", source).OK(t)
			if text := strings.TrimSpace(result.Output()); text != "" {
				t.Errorf("%+v for %s: %s", action, target, text)
			}
		}
	}
}
