//go:build !cgo || !linux

package mpi

import (
	"errors"
	"os"

	"github.com/skein-hpc/skein/internal/transport"
)

var errUnsupported = errors.New("this program was built without MPI support, which needs Linux and CGO_ENABLED=1")

// World is an initialized MPI, which this build cannot have.
type World struct{}

// Find fails in this build.
func Find(string) (Info, error) { return Info{}, errUnsupported }

// Init fails in this build.
func Init(string) (*World, error) { return nil, errUnsupported }

// Version is empty in this build.
func (*World) Version() string { return "" }

// WrapC fails in this build.
func WrapC(uintptr) (transport.Comm, error) { return nil, errUnsupported }

// WrapFortran fails in this build.
func WrapFortran(int32) (transport.Comm, error) { return nil, errUnsupported }

// FloatMode is empty in this build, where no program of another language can call.
type FloatMode struct{}

// StandardFloats has nothing to do in this build.
func StandardFloats() FloatMode { return FloatMode{} }

// Restore has nothing to do in this build.
func (FloatMode) Restore() {}

// Comm is nil in this build.
func (*World) Comm() transport.Comm { return nil }

// Finalize fails in this build.
func (*World) Finalize() error { return errUnsupported }

// Abort ends this process.
func (*World) Abort(code int) { os.Exit(code) }
