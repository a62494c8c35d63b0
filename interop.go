package skein

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/instrument"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// Handle is an MPI communicator, for a library such as PETSc or HDF5.
type Handle struct {
	C       uintptr // the MPI_Comm, cast to uintptr_t
	Fortran int32   // with mpi_f08, its MPI_VAL
}

var errNoMPI = errors.New("the ranks are goroutines, which have no MPI communicator; start the program with a launcher such as mpirun")

// Handle gives an MPI communicator of c's ranks, in their order, whose messages never match c's. It has MPI's
// default error handler, which aborts. It is the same at every call, and is valid until c is closed, which frees
// it. The first call is collective. On goroutine ranks it is an error.
//
// The library must be built for the MPI that the job runs on. Give it memory from C, not Go's.
func (c *Comm) Handle() (Handle, error) {
	if c.usable() == nil && c.freeHandle != nil {
		return c.handle, nil
	}
	k := c.newCall(handleCall)
	err := k.run(func() (err error) {
		lender, ok := c.private.(transport.Lender)
		if !ok {
			return errNoMPI
		}
		c.handle.C, c.handle.Fortran, c.freeHandle, err = lender.Lend()
		return err
	})
	return c.orNilComm().handle, err
}

// lastWrapped holds the last measurement of the links, so that a program that wraps many communicators measures
// them once.
var lastWrapped atomic.Pointer[engine.Job]

// WrapC gives Go code that a C or C++ MPI program has called a Comm on the ranks
// of one of that program's communicators. handle is the MPI_Comm, cast to
// uintptr_t. It is collective.
//
// The Comm's messages never match the program's. Close it before MPI_Finalize; that leaves the program's
// communicator alone. Unless the program asked for MPI_THREAD_MULTIPLE, use it only on the goroutine that was
// called, and expect [Iallreduce] to finish before it returns. ctx cancels nothing: it is only what [Comm.Context]
// returns.
//
// The program's floating-point traps and rounding mode are set aside during WrapC, the
// Comm's collectives and the compression of its messages, and are in force again when each returns.
func WrapC(ctx context.Context, handle uintptr, opts ...Option) (*Comm, error) {
	c, err := wrap(ctx, opts, func() (transport.Comm, error) { return mpi.WrapC(handle) })
	return c, failed("WrapC", err)
}

// WrapFortran is [WrapC] for a Fortran program's integer handle. With mpi_f08,
// that is comm%MPI_VAL. It is collective.
func WrapFortran(ctx context.Context, handle int32, opts ...Option) (*Comm, error) {
	c, err := wrap(ctx, opts, func() (transport.Comm, error) { return mpi.WrapFortran(handle) })
	return c, failed("WrapFortran", err)
}

func wrap(ctx context.Context, opts []Option, open func() (transport.Comm, error)) (*Comm, error) {
	defer mpi.StandardFloats().Restore()
	t, err := open()
	if err != nil {
		return nil, err
	}
	settings, fault := loadSettings(opts)
	if err := compareSettings(t, &settings); fault == nil {
		fault = err
	}
	j := &job{ctx: ctx, settings: withoutObserving(settings, t.Rank()), wrapped: true}
	j.hook = instrument.Apply(ctx, &j.settings)
	j.engine = engine.NewJob(&j.settings, nil, mpiPool)
	c, err := newComm(j, t)
	if err != nil {
		return nil, err
	}
	if err := c.Agree(fault); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	j.engine.Inherit(lastWrapped.Load())
	if err := j.measure(c.private, mpiPool); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if c.attach(j.endpoint.World(t)); !c.oneHost {
		lastWrapped.Store(j.engine)
	}
	return c, nil
}
