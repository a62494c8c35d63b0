//go:build cgo && linux

package mpi

import (
	"errors"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// WrapC returns a private copy of a communicator of the C program that called us.
// It is collective. The program's thread level limits which goroutines may use it.
func WrapC(handle uintptr) (transport.Comm, error) {
	l, err := running()
	if err != nil {
		return nil, err
	}
	return wrapForeign(l, handle&l.ABI.HandleMask())
}

// WrapFortran is [WrapC] for a Fortran handle.
func WrapFortran(handle int32) (transport.Comm, error) {
	l, err := running()
	if err != nil {
		return nil, err
	}
	return wrapForeign(l, l.CommFromFortran(handle))
}

// StandardFloats sets aside the floating-point mode of the program that called us, until Restore.
func StandardFloats() libmpi.FloatMode { return libmpi.StandardFloats() }

func running() (*libmpi.Library, error) {
	l, err := libmpi.Resident()
	if err != nil {
		return nil, err
	}
	begun, _ := l.Flag(libmpi.Initialized)
	over, _ := l.Flag(libmpi.Finalized)
	if begun == 0 || over != 0 {
		return nil, errors.New("the program is not between MPI_Init and MPI_Finalize")
	}
	return l, nil
}

func wrapForeign(l *libmpi.Library, handle uintptr) (transport.Comm, error) {
	if handle == 0 || handle == l.Handle(abi.CommNull) {
		return nil, errors.New("the communicator is null")
	}
	if inter, err := l.Int(libmpi.CommTestInter, handle); err != nil {
		return nil, err
	} else if inter != 0 {
		return nil, errors.New("an intercommunicator cannot be wrapped")
	}
	c, err := wrap(l, handle)
	if err != nil {
		return nil, err
	}
	t, err := protect(c)
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return t, nil
}

func wrap(l *libmpi.Library, handle uintptr) (*comm, error) {
	private, err := clone(l, handle)
	if err != nil {
		return nil, err
	}
	c, err := newFamily(l, private)
	if err != nil {
		return nil, errors.Join(err, l.Free(libmpi.CommFree, private))
	}
	return c, nil
}

// clone copies a communicator of the program's, without running its attribute callbacks
// as MPI_Comm_dup would. Errors on the copy are returned. A failure to make it goes to the
// program's handler, which stays in place since other threads may rely on it.
func clone(l *libmpi.Library, handle uintptr) (uintptr, error) {
	private, err := l.New(libmpi.CommSplit, handle, 0, 0)
	if err != nil {
		return 0, err
	}
	if err := l.Call(libmpi.CommSetErrhandler, private, l.ErrorsReturn()); err != nil {
		return 0, errors.Join(err, l.Free(libmpi.CommFree, private))
	}
	return private, nil
}
