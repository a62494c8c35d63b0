//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"runtime/cgo"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/report"
)

// operation is a non-blocking or persistent call, for which the program holds a proxy request.
// It is a task of the engine's, and if the shim has split the call, also a request of MPI's own.
// It implements [pending.Operation].
type operation struct {
	job        *job
	request    engine.Request
	context    *context
	proxy      proxyRequest
	persistent bool
	buffers

	// These are the parts of the current run that are not done yet.
	task       *engine.Task
	smallPairs uintptr // MPI's own request in a split call, or 0
	active     atomic.Bool
}

// start starts a non-blocking call, or makes a persistent one.
func (c *communicator) start(r engine.Request, args *C.struct_call) (C.enum_next, error) {
	o := &operation{job: c.job, request: r, persistent: args.form == C.PERSISTENT, smallPairs: uintptr(args.small_pairs_request)}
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
	if o.proxy, err = o.newProxy(args.request); err != nil {
		return 0, err
	}
	if o.persistent {
		args.persistent = C.word(cgo.NewHandle(o))
	} else {
		o.run()
	}
	return C.RETURN, nil
}

// Persistent calls may all be started at once and in any order, so none can wait for another's buffers.
// The engine takes them until their buffers would come to mostPersistentBytes, and MPI takes the rest.
const mostPersistentBytes = 256 << 20

// ownContext gives a persistent call a context of its own, since ranks may start theirs in any order.
// It is collective. The context is nil, on all ranks, if the call is left to MPI.
func (c *communicator) ownContext(args *C.struct_call) (*context, error) {
	held, bytes := &c.job.pending.persistentBytes, engine.TaskBytes(int(args.bytes))
	onAnyRank := []int64{int64(args.large_pairs), int64(flag(held.Load()+bytes > mostPersistentBytes))}
	if err := c.context.Max(onAnyRank); err != nil || callOf(args).SizedByPair() && onAnyRank[0] == 0 {
		return nil, err
	}
	if refuse(args, report.Other); onAnyRank[1] != 0 {
		return nil, nil
	}
	x := c.job.newContext(c.context.Group, uintptr(args.comm))
	if agreed, err := x.Agree(); !agreed {
		return nil, err
	}
	held.Add(bytes)
	return x, nil
}

func (o *operation) run() {
	o.active.Store(true)
	o.job.add(&o.context.queue, o)
}

// restart runs a persistent call again.
func (o *operation) restart() error {
	err := o.stage.Load()
	if err == nil {
		o.run()
	}
	return err
}

// check ends the job on a failure.
func (o *operation) check(err error) { o.job.check(o.request.Call.String(), err) }

// Begin implements [pending.Operation].
func (o *operation) Begin() {
	o.task = o.context.comm.Start(o.request, &o.data)
}

// Advance implements [pending.Operation].
func (o *operation) Advance() bool {
	if o.task != nil {
		if !o.task.Progress() {
			return false
		}
		_, err := o.task.Close()
		o.task = nil
		o.check(err)
		o.check(o.stage.Store())
	}
	if o.smallPairs == 0 {
		return true
	}
	done, err := o.job.mpi.Test(o.smallPairs)
	o.check(err)
	return done
}

// Complete implements [pending.Operation]. The program may at once start a persistent call again, or free it.
func (o *operation) Complete() {
	o.active.Store(false)
	if o.check(o.proxy.Complete()); !o.persistent {
		o.release()
	}
}

// release frees what the operation holds. It first waits for a run that is under way, although MPI does
// not let a program free an active collective.
func (o *operation) release() {
	for o.active.Load() {
		o.job.progress()
	}
	o.stage.Release()
	o.context.release()
	if o.persistent {
		o.job.pending.persistentBytes.Add(-engine.TaskBytes(o.request.Bytes))
	}
}
