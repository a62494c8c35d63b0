// Package cuda is the raw binding to the CUDA driver and NCCL, both loaded at
// run time. Handles and device addresses are integers.
package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/skein-hpc/skein/internal/cuda/dl"
)

// These environment variables name the libraries to load in place of those that
// the loader would find.
const (
	DriverVariable = "SKEIN_CUDA_LIB"
	NCCLVariable   = "SKEIN_NCCL_LIB"
)

func driverName() string { return cmp.Or(os.Getenv(DriverVariable), "libcuda.so.1") }
func ncclName() string   { return cmp.Or(os.Getenv(NCCLVariable), "libnccl.so.2") }

// function is one entry point of a library.
type function struct {
	dl.Function
	name    string
	explain func(code int32) string
}

// call turns a result other than success, which is 0 in both libraries, into an *Error.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error { return f.check(f.Call(args...)) }

func (f *function) check(result uintptr) error {
	code := int32(result)
	if code == 0 {
		return nil
	}
	return &Error{Function: f.name, Code: int(code), Text: f.explain(code)}
}

// Error is a failure that the driver or NCCL reported.
type Error struct {
	Function string
	Code     int
	Text     string
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (error %d)", e.Function, e.Text, e.Code) }

func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// binding pairs a function with its symbol.
type binding struct {
	to   *function
	name string
}

func bind(path string, resident bool, explain func(int32) string, bindings []binding) error {
	library, err := dl.Open(path, resident)
	if err != nil {
		return err
	}
	for _, b := range bindings {
		*b.to = function{Function: library.Find(b.name), name: b.name, explain: explain}
		if b.to.Function == 0 {
			return fmt.Errorf("%s has no function %s, so it is too old or another library", path, b.name)
		}
	}
	return nil
}

// create calls a function that writes a handle through its first argument.
func (f *function) create(args ...uintptr) (uintptr, error) {
	var handle uintptr
	var rest [2]uintptr
	copy(rest[:], args)
	err := f.call(uintptr(unsafe.Pointer(&handle)), rest[0], rest[1])
	return handle, err
}
