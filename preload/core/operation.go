//go:build cgo && linux

package main

// #include <stdlib.h>
// #include "protocol.h"
import "C"

import (
	"runtime/cgo"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// operation is a non-blocking or persistent call, for which the program holds a stand-in.
// It is a task, a request of MPI's own, or in a split call both.
type operation struct {
	job        *job
	request    engine.Request
	context    *context // nil if it has no task
	standIn    mpi.StandIn
	persistent bool
	buffers

	// What is left of the current run.
	task   *engine.Task
	inner  C.struct_inner
	active atomic.Bool
}

// start starts a non-blocking call, or makes a persistent one.
func (c *communicator) start(r engine.Request, args *C.struct_call) (C.enum_next, error) {
	o := &operation{job: c.job, request: r, persistent: args.form == C.PERSISTENT, inner: args.inner}
	if !o.parse(c.job, args) {
		return refuse(args, report.Other), nil
	}
	route, err := c.context.comm.Begin(r)
	if err != nil || !route.Compress {
		return decline(args, &route), err
	}
	if !o.persistent {
		o.context = c.context.hold()
	} else if o.context, err = c.ownContext(args); o.context == nil {
		return C.CALL_MPI, err
	}
	if err := o.open(&r); err != nil {
		return 0, err
	}
	if o.standIn, err = c.job.guest.NewStandIn(uintptr(args.request), o.persistent); err != nil {
		return 0, err
	}
	if o.persistent {
		args.persistent = C.word(cgo.NewHandle(o))
	} else {
		o.run()
	}
	return C.RETURN, nil
}

// ownContext is collective. A persistent call needs one, since ranks may start theirs in
// any order. It is nil, on all ranks, if the call is left to MPI.
func (c *communicator) ownContext(args *C.struct_call) (*context, error) {
	if callOf(args).SizedByPair() {
		large := []int64{int64(args.large_pairs)}
		if err := c.context.Max(large); err != nil || large[0] == 0 {
			return nil, err
		}
	}
	x := c.job.newContext(c.context.Group, uintptr(args.comm))
	if agreed, err := x.Agree(); !agreed {
		refuse(args, report.Other)
		return nil, err
	}
	return x, nil
}

func (j *job) watch(args *C.struct_call) (err error) {
	o := &operation{job: j, request: engine.Request{Call: callOf(args)}, inner: args.inner}
	if o.standIn, err = j.guest.NewStandIn(uintptr(args.request), false); err == nil {
		o.run()
	}
	return err
}

func (o *operation) run() {
	if o.context != nil {
		o.task = o.context.start(o.request, &o.data)
	}
	o.active.Store(true)
	o.job.add(o)
}

func (o *operation) restart() error {
	err := o.stage.Load()
	if err == nil {
		o.run()
	}
	return err
}

// advance reports whether the run is done, but for complete.
func (o *operation) advance() (bool, error) {
	if o.task != nil {
		if done, _, err := o.context.advance(o.task); !done || err != nil {
			return false, err
		}
		o.task = nil
		if err := o.stage.Store(); err != nil {
			return false, err
		}
	}
	if o.inner.request == 0 {
		return true, nil
	}
	return o.job.guest.Test(uintptr(o.inner.request))
}

// complete tells the program, which may at once start a persistent call again.
func (o *operation) complete() error {
	o.active.Store(false)
	if o.persistent {
		return o.standIn.Complete()
	}
	defer o.release()
	return o.standIn.Complete()
}

// release waits for a run that is under way, although MPI does not let a program free one.
func (o *operation) release() {
	for o.active.Load() {
		o.job.progress()
	}
	C.free(o.inner.counts)
	C.free(o.inner.narrowed)
	o.stage.Release()
	o.standIn.Close()
	if o.context != nil {
		o.context.release()
	}
}
