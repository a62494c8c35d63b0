//go:build cgo && linux

package main

import (
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/preload/internal/pending"
)

// context is the engine's end of one communicator, or of one persistent call. It outlives
// a communicator that the program frees with calls pending.
type context struct {
	*mpi.Context
	comm  *engine.Comm
	users atomic.Int32

	// queue's lock also guards comm's tasks, which any thread may move on. Routes need no lock: only
	// the thread that makes a call asks for one, and MPI allows one such thread at a time.
	queue pending.Queue
}

// newContext makes a context, whose one user is the caller.
func (j *job) newContext(group *mpi.Group, handle uintptr) *context {
	x := &context{Context: j.mpi.NewContext(group, handle, j.progress)}
	x.comm = j.engine.NewComm(x.Context, group.Rank, group.Hosts)
	x.comm.Locate(group.InWorld)
	return x.hold()
}

func (x *context) hold() *context {
	x.users.Add(1)
	return x
}

func (x *context) release() {
	if x.users.Add(-1) == 0 {
		x.Close()
	}
}

// startBlocking starts a blocking call's task. Tasks start in the order of their calls on every rank, so
// it calls progress until the non-blocking calls before this one have begun.
func (x *context) startBlocking(r engine.Request, d *engine.Data, progress func()) *engine.Task {
	x.queue.Lock()
	defer x.queue.Unlock()
	for !x.queue.AllBegun() {
		x.queue.Unlock()
		progress()
		x.queue.Lock()
	}
	return x.comm.Start(r, d)
}

// advance moves a blocking call's task on, and closes it if it is done. It never waits for the lock,
// since this thread may hold one of MPI's.
func (x *context) advance(t *engine.Task) (done bool, stats engine.Stats, err error) {
	if !x.queue.TryLock() {
		return false, stats, nil
	}
	defer x.queue.Unlock()
	if done = t.Progress(); done {
		stats, err = t.Close()
	}
	return done, stats, err
}
