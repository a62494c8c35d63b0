//go:build cgo && linux

package main

// #include <sched.h>
import "C"

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

// restBetweenPasses keeps the progress thread off a core that the program is computing on.
const restBetweenPasses = 200 * time.Microsecond

// pending is the operations under way. MPI moves its own on while a rank is in any of its
// calls, and correct programs rely on that. Ours are moved by the calls that complete
// requests, by compressed calls, and beyond those by MPI's own hook or by a thread. Where
// a rank has neither, all use plans that need no moving.
type pending struct {
	possible bool // the settings let the engine take some non-blocking call
	direct   bool
	wake     chan struct{} // nil without a thread

	mu      sync.Mutex
	started []*operation // since the last pass

	passing sync.Mutex
	moving  []*operation // oldest first
}

// arrangeProgress is collective.
func (j *job) arrangeProgress() error {
	if j.shared.may_pay == 0 || !j.pending.possible {
		return nil
	}
	hooked := j.lib.CallInProgress(uintptr(unsafe.Pointer(j.shared.progress)))
	handle := j.lib.Handle(abi.CommWorld)
	world, err := j.guest.Group(handle)
	if err != nil {
		return err
	}
	stuck := []int64{int64(flag(!hooked && j.shared.threaded == 0))}
	if err := j.guest.NewContext(world, handle, func() {}).Max(stuck); err != nil {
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
		for j.count().Load() > 0 {
			time.Sleep(restBetweenPasses)
			j.progress()
		}
	}
}

// count is the number of operations under way, which the shim reads too.
func (j *job) count() *atomic.Int32 { return (*atomic.Int32)(unsafe.Pointer(&j.shared.pending)) }

// alone reports whether a blocking call need think of no other, until it returns.
func (j *job) alone() bool { return j.shared.threaded == 0 && j.count().Load() == 0 }

func (j *job) add(o *operation) {
	p := &j.pending
	j.count().Add(1)
	p.mu.Lock()
	p.started = append(p.started, o)
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// progress gives each operation a turn, unless another thread is doing so.
func (j *job) progress() {
	p := &j.pending
	if j.count().Load() == 0 {
		return
	}
	if !p.passing.TryLock() {
		C.sched_yield() // it may be waiting for this core
		return
	}
	defer p.passing.Unlock()
	p.mu.Lock()
	p.moving = append(p.moving, p.started...)
	clear(p.started)
	p.started = p.started[:0]
	p.mu.Unlock()
	p.moving = slices.DeleteFunc(p.moving, j.turn)
}

// turn reports whether the operation has ended.
func (j *job) turn(o *operation) bool {
	doing := o.request.Call.String()
	done, err := o.advance()
	if j.check(doing, err); done {
		j.check(doing, o.complete())
		j.count().Add(-1)
	}
	return done
}

// drain returns when no thread of ours is in MPI, or will be.
func (j *job) drain() {
	for j.count().Load() > 0 {
		j.progress()
	}
}
