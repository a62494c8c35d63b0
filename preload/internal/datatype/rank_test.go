//go:build cgo && linux

package datatype

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/cuda/dl"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// rankVariable makes the test binary the one rank of a job.
const rankVariable = "SKEIN_TEST_RANK"

// rank is a running MPI, any of whose functions can be called by name.
type rank struct {
	*Catalog
	symbols dl.Library
}

// underEachMPI runs the calling test again as a rank of each MPI, and there calls f.
func underEachMPI(t *testing.T, f func(t *testing.T, r *rank)) {
	t.Helper()
	if os.Getenv(rankVariable) == "" {
		args := []string{"-test.run=^" + t.Name() + "$", fmt.Sprint("-test.short=", testing.Short())}
		testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
			m.Run(t, testenv.Job{Ranks: 1, Env: []string{rankVariable + "=1"}}, must(os.Executable()), args...).OK(t)
		})
		return
	}
	world := must(mpi.Init(os.Getenv("SKEIN_MPI_LIB")))
	lib := must(libmpi.Resident())
	f(t, &rank{NewCatalog(lib, lib.Handle(abi.CommWorld), 0), must(dl.Open(lib.Path, true))})
	ok(world.Finalize())
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](x T, err error) T {
	ok(err)
	return x
}

// call passes ints and handles by value, and slices and pointers by address.
func (r *rank) call(name string, args ...any) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	words := make([]uintptr, len(args))
	for i, arg := range args {
		var p unsafe.Pointer
		switch x := arg.(type) {
		case int:
			words[i] = uintptr(x)
		case uintptr:
			words[i] = x
		case *uintptr:
			p = unsafe.Pointer(x)
		case []byte:
			p = unsafe.Pointer(unsafe.SliceData(x))
		default:
			panic(arg)
		}
		if p != nil {
			pinner.Pin(p)
			words[i] = uintptr(p)
		}
	}
	if code := int32(r.symbols.Find("PMPI_" + name).Call(words...)); code != 0 {
		panic(fmt.Sprintf("MPI_%s%v: error %d", name, args, code))
	}
}

// newType calls a constructor, and commits the type.
func (r *rank) newType(name string, args ...any) uintptr {
	handle := new(uintptr)
	r.call("Type_"+name, append(args, handle)...)
	r.call("Type_commit", handle)
	return *handle
}

func (r *rank) describe(handle, address uintptr) *Type {
	t, valid := r.Describe(handle, address, false)
	if !valid {
		panic("a valid type was refused")
	}
	return &t
}

func (r *rank) pack(address uintptr, count int, t *Type) []byte {
	message := make([]byte, count*t.Size)
	r.call("Pack", address, count, t.Handle, message, len(message), new(uintptr), r.quiet)
	return message
}

// mapped is memory outside Go's heap, as a program's is.
func mapped(bytes int) (memory []byte, address uintptr) {
	memory = must(unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE))
	return memory, uintptr(unsafe.Pointer(&memory[0]))
}
