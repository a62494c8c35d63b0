// Package cudatest gives tests a fake CUDA driver and NCCL, the stand-in, or
// the real ones where there is a GPU.
package cudatest

import (
	"bytes"
	"embed"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/cuda/dl"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/internal/transport/launcher"
)

//go:embed standin
var sources embed.FS

const (
	// builtVariable passes the path of a test's stand-in to the ranks that the test
	// launches.
	builtVariable = "SKEIN_TEST_STANDIN"
	// HeadersVariable lists the directories of cuda.h and nccl.h, separated by
	// colons. If it is set, the stand-in is compiled against those.
	HeadersVariable = "SKEIN_TEST_CUDA_INCLUDE"
)

// Build compiles the stand-in as a library of the given name, which lasts as
// long as the test, and returns its path.
func Build(tb testing.TB, name string) string {
	tb.Helper()
	dir := tb.TempDir()
	if err := os.CopyFS(dir, sources); err != nil {
		tb.Fatal(err)
	}
	files, err := filepath.Glob(filepath.Join(dir, "standin", "*.c"))
	if err != nil {
		tb.Fatal(err)
	}
	path := filepath.Join(dir, name)
	args := []string{"-shared", "-fPIC", "-pthread", "-Wall", "-Werror", "-Wl,-Bsymbolic,-soname," + name,
		"-DDIRECTORY=" + strconv.Quote(dir), "-o", path}
	for _, headers := range filepath.SplitList(os.Getenv(HeadersVariable)) {
		args = append(args, "-DVENDOR_HEADERS", "-isystem", headers)
	}
	testenv.Run(tb, testenv.Job{}, testenv.Tool(tb, "gcc"), append(args, files...)...).OK(tb)
	return path
}

// StandIn controls the stand-in in this process. It has 32 devices.
type StandIn struct{ library dl.Library }

// Use makes package cuda load a stand-in for the rest of the test, and fails
// the test if it leaves any of the stand-in's objects behind.
func Use(t *testing.T) StandIn {
	t.Helper()
	if dl.Loads() == 0 {
		testenv.Missing(t, "Linux and cgo")
	}
	path := os.Getenv(builtVariable)
	if path == "" {
		path = Build(t, "libstandin.so")
	}
	for _, variable := range []string{builtVariable, cuda.DriverVariable, cuda.NCCLVariable} {
		t.Setenv(variable, path)
	}
	library, err := dl.Open(path, false)
	if err != nil {
		t.Fatal(err)
	}
	s := StandIn{library}
	t.Cleanup(func() {
		if left := s.Objects(); left != 0 && !t.Failed() {
			t.Errorf("%d CUDA or NCCL objects were not released", left)
		}
	})
	return s
}

// NoDevice stands for the calls that are made without a current context.
const NoDevice = -1

// Fail makes the next call of a function on a device return code.
func (s StandIn) Fail(device int, function string, code int) {
	name := []byte(function + "\x00")
	s.library.Find("standin_fail").Call(uintptr(device), uintptr(unsafe.Pointer(&name[0])), uintptr(code))
}

// Stall blocks the calls of a function on a device until release is called, as
// NCCL blocks the first transfer between two ranks.
func (s StandIn) Stall(device int, function string) (release func()) {
	s.Fail(device, function, -1)
	return func() { s.Fail(device, function, 0) }
}

// Occupy keeps a blocking stream of a device busy until release, and so holds up its default stream.
func (s StandIn) Occupy(device int) (release func()) {
	occupy := s.library.Find("standin_occupy")
	occupy.Call(uintptr(device), 1)
	return func() { occupy.Call(uintptr(device), 0) }
}

// Calls lists the functions called on a device since it was last asked.
func (s StandIn) Calls(device int) []string {
	trace := make([]byte, 1<<14)
	s.library.Find("standin_take_trace").Call(uintptr(device), uintptr(unsafe.Pointer(&trace[0])), uintptr(len(trace)))
	return strings.Fields(string(bytes.TrimRight(trace, "\x00")))
}

// Objects counts the contexts, buffers, streams, events, modules and
// communicators that have not been released.
func (s StandIn) Objects() int { return int(int32(s.library.Find("standin_objects").Call())) }

// UseGPU skips the test, in CI too, unless there is a real GPU with NCCL. It
// makes each process a host of its own to NCCL, which otherwise refuses two
// ranks on one GPU, and keeps NCCL's traffic on the loopback interface.
func UseGPU(t *testing.T) {
	t.Helper()
	if _, err := cuda.Load(); err != nil {
		t.Skipf("needs a GPU: %v", err)
	}
	if _, err := cuda.LoadNCCL(); err != nil {
		t.Skipf("needs NCCL: %v", err)
	}
	t.Setenv("NCCL_HOSTID", strconv.Itoa(os.Getpid()))
	t.Setenv("NCCL_SOCKET_IFNAME", "lo")
	t.Setenv("NCCL_IB_DISABLE", "1")
}

// HasRoomFor reports whether NCCL can run the given number of ranks in the
// current job. Processes can share a device; goroutine ranks need one each.
func HasRoomFor(ranks int) bool {
	if _, launched := launcher.Detect(); launched {
		return true
	}
	devices, err := gpu.Count()
	return err != nil || ranks <= devices // let the test report the error
}
