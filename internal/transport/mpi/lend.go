//go:build cgo && linux

package mpi

import (
	"errors"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// Lend implements [transport.Lender].
func (c *comm) Lend() (inC uintptr, inFortran int32, free func() error, err error) {
	handle, err := c.duplicate()
	if err != nil {
		return 0, 0, nil, err
	}
	free = func() error { return c.Free(libmpi.CommFree, handle) }
	if err := c.Call(libmpi.CommSetErrhandler, handle, c.Handle(abi.ErrorsAreFatal)); err != nil {
		return 0, 0, nil, errors.Join(err, free())
	}
	return handle, c.CommToFortran(handle), free, nil
}
