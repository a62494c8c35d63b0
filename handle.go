package skein

import (
	"errors"

	"github.com/skein-hpc/skein/internal/transport"
)

// Handle is an MPI communicator, for a library such as PETSc or HDF5.
type Handle struct {
	C       uintptr // the MPI_Comm, cast to uintptr_t
	Fortran int32   // with mpi_f08, its MPI_VAL
}

var errNoMPI = errors.New("the ranks are goroutines, which have no MPI communicator; start the program with a launcher such as mpirun")

// Handle gives a communicator of c's ranks, in their order, whose messages are apart from c's.
// It has MPI's default error handler, which aborts. It is the same at every call, and is valid
// until c is closed, which frees it. The first call is collective. On goroutine ranks it is an error.
//
// The library must be built for the MPI that the job runs on. Give it memory from C, not Go's.
func (c *Comm) Handle() (Handle, error) {
	if c.usable() == nil && c.lent != nil {
		return c.handle, nil
	}
	k := c.newCall(handleCall)
	err := k.run(func() (err error) {
		lender, ok := c.private.(transport.Lender)
		if !ok {
			return errNoMPI
		}
		c.handle.C, c.handle.Fortran, c.lent, err = lender.Lend()
		return err
	})
	return c.orAbsent().handle, err
}
