//go:build cgo && linux

package main

import (
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// context is the engine's end of one communicator, or of one persistent call. It outlives
// a communicator that the program frees with calls pending.
type context struct {
	*mpi.Context
	comm  *engine.Comm
	users atomic.Int32

	// Any thread may move tasks on, and holds this to do so. Routes need no lock: only
	// the thread that makes a call asks for one, and MPI allows one such at a time.
	tasks sync.Mutex
}

// newContext has one user.
func (j *job) newContext(group *mpi.Group, handle uintptr) *context {
	x := &context{Context: j.guest.NewContext(group, handle, j.progress)}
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

func (x *context) start(r engine.Request, d *engine.Data) *engine.Task {
	x.tasks.Lock()
	defer x.tasks.Unlock()
	return x.comm.Start(r, d)
}

// advance moves a task on, and closes it if it is done. It never waits for another thread,
// since this one may be holding a lock of MPI's.
func (x *context) advance(t *engine.Task) (done bool, stats engine.Stats, err error) {
	if !x.tasks.TryLock() {
		return false, stats, nil
	}
	defer x.tasks.Unlock()
	if done = t.Progress(); done {
		stats, err = t.Close()
	}
	return done, stats, err
}
