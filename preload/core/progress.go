//go:build cgo && linux

package main

// #include <sched.h>
import "C"

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/preload/internal/pending"
)

// pauseBetweenPasses keeps the progress thread off a core that the program is computing on.
const pauseBetweenPasses = 200 * time.Microsecond

// background is the non-blocking and persistent calls that the engine runs. MPI moves its own on while
// a rank is in any of its calls, and correct programs rely on that. The engine's are moved by the calls
// that complete requests, by its blocking calls, and beyond those by MPI's progress hook or by a thread.
// Where some rank has neither, all ranks use direct plans, which need no moving.
type background struct {
	pending.Set
	possible bool          // the settings let the engine take some such call
	direct   bool          // plans are direct
	wake     chan struct{} // nil without a thread

	persistentBytes atomic.Int64 // the buffers that the persistent calls would hold if all were started
}

// arrangeProgress chooses how pending operations are moved on. It is collective.
func (j *job) arrangeProgress() error {
	if j.shared.may_pay == 0 || !j.pending.possible {
		return nil
	}
	hooked := j.lib.CallInProgress(uintptr(unsafe.Pointer(j.shared.progress)))
	handle := j.lib.Handle(abi.CommWorld)
	world, err := j.mpi.Group(handle)
	if err != nil {
		return err
	}
	stuck := []int64{int64(flag(!hooked && j.shared.threaded == 0))}
	if err := j.mpi.NewContext(world, handle, func() {}).Max(stuck); err != nil {
		return err
	}
	if j.pending.direct = stuck[0] != 0; !j.pending.direct && !hooked {
		j.pending.wake = make(chan struct{}, 1)
		go j.keepMoving()
	}
	return nil
}

func (j *job) keepMoving() {
	for range j.pending.wake {
		for j.pending.Count.Load() > 0 {
			time.Sleep(pauseBetweenPasses)
			j.progress()
		}
	}
}

// alone reports whether a blocking call may wait in MPI, since no other call needs this thread until it returns.
func (j *job) alone() bool { return j.shared.threaded == 0 && j.pending.Count.Load() == 0 }

// add queues a run of an operation, and wakes the progress thread if there is one.
func (j *job) add(q *pending.Queue, o *operation) {
	j.pending.Add(q, o, j.pending.direct)
	select {
	case j.pending.wake <- struct{}{}:
	default:
	}
}

// progress moves the pending operations on, unless another thread is doing so.
func (j *job) progress() {
	if j.pending.Count.Load() > 0 && !j.pending.Pass() {
		C.sched_yield() // That thread may be waiting for this core.
	}
}

// drain completes the pending operations, after which the progress thread makes no more calls of MPI.
func (j *job) drain() {
	for j.pending.Count.Load() > 0 {
		j.progress()
	}
}
