//go:build cgo && linux

package mpi

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/launcher"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// World is an MPI that this package initialized.
type World struct {
	lib      *libmpi.Library
	comm     *comm
	safe     transport.Comm // comm, for buffers on Go's heap
	finalize func() error
}

var initialized atomic.Bool

// Init opens the MPI library lib, or the launcher's if lib is empty, and
// initializes it for use by any goroutine. It is collective, and works once.
func Init(lib string) (*World, error) {
	by, _ := launcher.Detect()
	l, err := open(lib, by)
	if err != nil {
		return nil, err
	}
	if running, _ := l.Flag(libmpi.Initialized); running != 0 || initialized.Swap(true) {
		return nil, errors.New("MPI has been initialized before, and a process can do that only once")
	}
	w := &World{lib: l}
	if err := w.start(); err != nil {
		return nil, err
	}
	if w.comm, err = w.connect(by); err == nil {
		w.safe, err = protect(w.comm)
	}
	if err != nil {
		return nil, errors.Join(err, w.Finalize())
	}
	return w, nil
}

// start initializes MPI on a thread that then waits to finalize it, as the standard asks.
func (w *World) start() error {
	results, stop := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		libmpi.KeepSignals(func() {
			var level int32
			err = w.lib.Call(libmpi.InitThread, 0, 0, uintptr(w.lib.Constant(abi.ThreadMultiple)), uintptr(unsafe.Pointer(&level)))
		})
		if results <- err; err != nil {
			return
		}
		<-stop
		libmpi.KeepSignals(func() {
			err = w.lib.Call(libmpi.Finalize)
			w.lib.AfterFinalize()
		})
		libmpi.RestoreEnvironment()
		results <- err
	}()
	w.finalize = sync.OnceValue(func() error {
		err := w.settle()
		close(stop)
		return errors.Join(err, <-results)
	})
	return <-results
}

func (w *World) settle() error {
	delay := w.lib.FinalizeDelay()
	if delay == 0 || w.comm == nil || w.comm.hosts.Count() == 1 {
		return nil
	}
	defer time.Sleep(delay)
	return await(w.comm.Port, libmpi.Ibarrier, w.comm.handle)
}

func (w *World) connect(by launcher.Launcher) (*comm, error) {
	l, world := w.lib, w.lib.Handle(abi.CommWorld)
	// Errors that belong to no communicator go to one of these, depending on the version.
	for _, h := range []abi.Handle{abi.CommWorld, abi.CommSelf} {
		if err := l.Call(libmpi.CommSetErrhandler, l.Handle(h), l.ErrorsReturn()); err != nil {
			return nil, err
		}
	}
	size, err := l.Int(libmpi.CommSize, world)
	if err != nil {
		return nil, err
	}
	if by.Tasks != 0 && size != by.Tasks {
		remedy := advice
		if by.Kind == launcher.Slurm {
			remedy = `give srun the --mpi option that this MPI needs ("srun --mpi=list" has the choices), or ` + advice
		}
		return nil, fmt.Errorf("%s started %d processes, but %s (%s) sees %d: %s", by.Kind, by.Tasks, l.Path, l.Version, size, remedy)
	}
	if by.Rank >= size {
		return nil, fmt.Errorf("%s started this process as rank %d, but %s (%s) sees a job of %d: %s", by.Kind, by.Rank, l.Path, l.Version, size, advice)
	}
	if level, _ := l.Flag(libmpi.QueryThread); level != l.Constant(abi.ThreadMultiple) {
		return nil, fmt.Errorf("%s (%s) does not provide MPI_THREAD_MULTIPLE, which goroutines need: %s", l.Path, l.Version, l.ThreadsRemedy())
	}
	c, err := newFamily(l, world)
	if err == nil {
		c.borrowed, c.yielder = true, newYielder()
	}
	return c, err
}

// Comm is MPI_COMM_WORLD.
func (w *World) Comm() transport.Comm { return w.safe }

// Finalize is collective. No call may follow it, except Finalize again.
func (w *World) Finalize() error { return w.finalize() }

// Version is what the library says of itself.
func (w *World) Version() string { return w.lib.Version }

// Abort ends every rank, from any goroutine, and does not return.
func (w *World) Abort(code int) { Abort(w.lib, code) }

// Abort ends every rank of the job that runs on l, and does not return.
func Abort(l *libmpi.Library, code int) {
	time.Sleep(libmpi.AbortDelay)
	if over, _ := l.Flag(libmpi.Finalized); over == 0 {
		_ = l.Call(libmpi.Abort, l.Handle(abi.CommWorld), uintptr(code)) // if it fails, the launcher sees us exit
	}
	os.Exit(code)
}
