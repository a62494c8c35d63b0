//go:build cgo && linux

package libmpi

// #include "calls.h"
import "C"

import (
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

// The largest MPI_MAX_LIBRARY_VERSION_STRING and MPI_MAX_ERROR_STRING of any ABI.
const (
	maxVersion = 8192
	maxError   = 512
)

// Library is an MPI library that has been opened and identified.
type Library struct {
	Path    string
	Version string // the first line of what it says of itself
	ABI     abi.ABI

	object    object
	functions [functions]C.word
	handles   [abi.Handles]uintptr
}

// Open opens a library by path, or by name on the loader's path. It does not initialize MPI.
func Open(name string) (l *Library, err error) {
	KeepSignals(func() {
		var o object
		if o, err = load(name); err == nil {
			l, err = bind(o, name)
		}
	})
	return l, err
}

// Resident is the library that the program has loaded by itself.
func Resident() (*Library, error) {
	o, err := resident()
	if err != nil {
		return nil, err
	}
	return bind(o, o.mpiFile())
}

// bind takes functions from the library's own handle, which passes over
// whatever is preloaded.
func bind(o object, name string) (*Library, error) {
	l := &Library{Path: o.mpiFile(), object: o}
	if l.Path == "" {
		return nil, fmt.Errorf("%s is not a library of MPI 3 or later: it lacks %s", name, marker)
	}
	if err := l.identify(); err != nil {
		return nil, err
	}
	for f := range functions {
		if l.functions[f] = C.word(l.object.symbol("P" + f.String())); l.functions[f] == 0 && f < firstOptional {
			return nil, fmt.Errorf("%s (%s) lacks P%v", l.Path, l.Version, f)
		}
	}
	for h := range abi.Handles {
		l.handles[h] = h.Value(l.ABI, l.variable)
	}
	return l, nil
}

// identify uses only calls that are allowed before MPI_Init and take no handles.
func (l *Library) identify() error {
	var text [maxVersion + 1]byte
	var length, major, minor int32
	call(C.word(l.object.symbol(marker)), uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&length)))
	version := unix.ByteSliceToString(text[:])
	line, _, _ := strings.Cut(version, "\n")
	l.Version = strings.Join(strings.Fields(line), " ")
	if f := l.object.symbol("PMPI_Abi_get_version"); f != 0 {
		call(C.word(f), uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	}
	switch {
	case major == 1:
		l.ABI = abi.Standard
	case major < 1 && abi.CommWorld.Value(abi.OpenMPI, l.object.symbol) != 0:
		l.ABI = abi.OpenMPI
	case major < 1 && derivesFromMPICH(version):
		l.ABI = abi.MPICH
	default:
		return fmt.Errorf("%s is an unknown MPI (%q): Skein speaks the Open MPI, MPICH and MPI 5 standard ABIs", l.Path, l.Version)
	}
	return nil
}

// Pointer is a function as cgo spells a pointer to one.
func (l *Library) Pointer(f Function) *[0]byte { return *(**[0]byte)(unsafe.Pointer(&l.functions[f])) }

// variable prefers the executable's copy of a variable, which is the one in use
// wherever the linker made one.
func (l *Library) variable(name string) uintptr {
	if address := globalScope.symbol(name); address != 0 {
		return address
	}
	return l.object.symbol(name)
}

// Handle is a predefined handle, or 0 for an optional one that the library lacks.
func (l *Library) Handle(h abi.Handle) uintptr { return l.handles[h] }

// Constant is an integer of the library's ABI.
func (l *Library) Constant(c abi.Constant) int { return c.Value(l.ABI) }

// Call calls any function. Pointers are converted to uintptr in the argument list
// itself, and a handle is returned into a uintptr that was zero. It allocates.
//
//go:uintptrescapes
func (l *Library) Call(f Function, args ...uintptr) error {
	return l.Check(f, call(l.functions[f], args...))
}

//go:uintptrescapes
func call(function C.word, args ...uintptr) int {
	var words C.skein_args
	for i, arg := range args {
		words.at[i] = C.word(arg)
	}
	return int(C.skein_call(function, words))
}

// Int is the result of a function, such as MPI_Comm_rank, that describes a handle with an int.
func (l *Library) Int(f Function, handle uintptr) (int, error) {
	var n int32
	err := l.Call(f, handle, uintptr(unsafe.Pointer(&n)))
	return int(n), err
}

// Flag is the result of a function, such as MPI_Initialized, that only returns an int.
func (l *Library) Flag(f Function) (int, error) {
	var n int32
	err := l.Call(f, uintptr(unsafe.Pointer(&n)))
	return int(n), err
}

// New is the handle that a function returns through its last argument, which args omit.
//
//go:uintptrescapes
func (l *Library) New(f Function, args ...uintptr) (uintptr, error) {
	handle := new(uintptr)
	var pinner runtime.Pinner
	pinner.Pin(handle)
	defer pinner.Unpin()
	err := l.Call(f, append(args, uintptr(unsafe.Pointer(handle)))...)
	return *handle, err
}

// Free passes a handle by reference to the function that frees it.
func (l *Library) Free(f Function, handle uintptr) error {
	return l.Call(f, uintptr(unsafe.Pointer(&handle)))
}

// CommFromFortran converts a Fortran communicator.
func (l *Library) CommFromFortran(handle int32) uintptr {
	return l.convert(uintptr(handle), "PMPI_Comm_f2c", "PMPI_Comm_fromint") & l.ABI.HandleMask()
}

// CommToFortran undoes CommFromFortran.
func (l *Library) CommToFortran(handle uintptr) int32 {
	return int32(l.convert(handle, "PMPI_Comm_c2f", "PMPI_Comm_toint"))
}

func (l *Library) convert(handle uintptr, name, standardName string) uintptr {
	if l.ABI == abi.MPICH {
		return handle
	}
	if l.ABI == abi.Standard {
		name = standardName
	}
	return uintptr(C.skein_convert(C.word(l.object.symbol(name)), C.word(handle)))
}

// Error is a failure that MPI reported.
type Error struct {
	Function Function
	Class    int
	Text     string
}

func (e *Error) Error() string { return fmt.Sprintf("%v: %s", e.Function, e.Text) }

// Check turns the code that f returned into nil or an [*Error].
func (l *Library) Check(f Function, code int) error {
	if code == 0 {
		return nil
	}
	return l.describe(f, code)
}

func (l *Library) describe(f Function, code int) error {
	var text [maxError + 1]byte
	var length, class int32
	call(l.functions[ErrorClass], uintptr(code), uintptr(unsafe.Pointer(&class)))
	call(l.functions[ErrorString], uintptr(code), uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&length)))
	return &Error{Function: f, Class: int(class), Text: strings.Join(strings.Fields(unix.ByteSliceToString(text[:])), " ")}
}

// Surround installs two C functions, void(int), that are called with 1 before and with 0 afterwards:
// calling for every call of MPI, and waiting for every wait in it.
func Surround(calling, waiting unsafe.Pointer) {
	C.skein_calling, C.skein_waiting = (*[0]byte)(calling), (*[0]byte)(waiting)
}
