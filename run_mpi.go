package skein

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

var (
	mpiPool = channel.NewPool(true)
	// lastWrapped spares a program that wraps many communicators from measuring its links each time.
	lastWrapped atomic.Pointer[engine.Job]
)

func runMPI(ctx context.Context, settings config.Settings, main func(*Comm) error) error {
	world, err := mpi.Init(settings.MPILib)
	if err != nil {
		return err
	}
	t := world.Comm()
	abort := func(cause error) {
		fmt.Fprintln(os.Stderr, "skein:", &RankError{Rank: t.Rank(), Err: cause})
		world.Abort(1)
	}
	// A rank may be blocked in MPI, which nothing but an abort interrupts.
	stop := context.AfterFunc(ctx, func() { abort(context.Cause(ctx)) })
	defer stop()

	err = errGoexit
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
		if err != nil {
			abort(err)
		}
	}()
	if err = compareSettings(t, &settings); err == nil {
		err = runRank(ctx, t, world.Version(), settings, mpiPool, newAudit(settings.Check, gatherAccounts), main)
	}
	if err != nil {
		return err
	}
	// A rank that fails later must find this one waiting, not half finalized.
	if err = wait(t.Ibarrier()); err != nil {
		return err
	}
	if !stop() {
		select {} // The abort is under way.
	}
	return world.Finalize()
}

// compareSettings is collective. It fails on the ranks whose settings are not rank 0's.
func compareSettings(t transport.Comm, s *config.Settings) error {
	first, err := engine.FirstSettings(t, s)
	if err != nil {
		return err
	}
	return s.Compare(t.Rank(), first)
}

// WrapC gives Go code that a C or C++ MPI program has called a Comm on the ranks
// of one of that program's communicators. handle is the MPI_Comm, cast to
// uintptr_t. It is collective.
//
// The Comm's messages are apart from the program's. Close it before
// MPI_Finalize; that leaves the program's communicator alone. Unless the program
// asked for MPI_THREAD_MULTIPLE, use it only on the goroutine that was called, and
// expect [Iallreduce] to finish before it returns. ctx is only what [Comm.Context] returns.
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
	j := &job{ctx: ctx, settings: withoutObserving(settings, t.Rank()), guest: true}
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
	if c.attach(j.office.World(t)); !c.oneHost {
		lastWrapped.Store(j.engine)
	}
	return c, nil
}
