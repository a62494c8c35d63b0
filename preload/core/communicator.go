//go:build cgo && linux

package main

// #include <stdlib.h>
// #include "protocol.h"
import "C"

import (
	"errors"
	"math"
	"runtime/cgo"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// communicator is the core's state for one of the program's communicators. MPI allows only one thread at a time to
// make or start a collective on it.
type communicator struct {
	job     *job
	context *context // nil for an intercommunicator, or for one that reaches outside the world
	// original is the context of the communicator that this one is a copy of. It is nil once the ranks have agreed on
	// this one's tags.
	original *mpi.Context
	edges    edges
	counted  *topology.Hosts // between which the report counts its bytes; nil without a report
	byHost   *byHost         // nil unless its calls may be made by plans that know the hosts

	// The blocking call in progress.
	buffers
	route selector.Route
}

func communicatorOf(state *C.struct_communicator) *communicator {
	return cgo.Handle(state.core).Value().(*communicator)
}

// attach makes the core's state for a communicator, and the shim's, which it returns. sameGroup is the
// shim's state for a communicator with the same ranks, or nil.
func (j *job) attach(handle uintptr, sameGroup *C.struct_communicator) (*C.struct_communicator, error) {
	group, obstacle, err := j.groupOf(handle, sameGroup)
	if err != nil {
		return nil, err
	}
	c, ranks := &communicator{job: j}, 0
	if group != nil {
		c.context, ranks = j.newContext(group, handle), group.Hosts.Ranks()
	}
	state := (*C.struct_communicator)(C.malloc(C.size_t(C.sizeof_struct_communicator + 5*ranks)))
	*state = C.struct_communicator{core: C.word(cgo.NewHandle(c)), handle: C.word(handle), size: C.int(ranks), obstacle: obstacle, passes: flag(!j.watching())}
	if group == nil {
		rank, err := j.lib.Int(libmpi.CommRank, handle)
		state.rank = C.int(rank)
		return state, err
	}
	state.rank, state.one_host = C.int(group.Rank), flag(j.oneHost(group.Hosts))
	if j.counters != nil {
		c.counted = j.countedHosts(group)
		describeCrossings(state, c.counted, group.Rank)
	}
	if sameGroup != nil && state.one_host == 0 && communicatorOf(sameGroup).context != nil {
		c.original = communicatorOf(sameGroup).context.Context
	}
	if state.one_host == 0 || j.settings.AdaComp != nil && ranks > 1 {
		state.passes = 0
	}
	c.offerByHost(state, group.Hosts)
	state.world_ranks = (*C.int32_t)(unsafe.Add(unsafe.Pointer(state), C.sizeof_struct_communicator))
	state.remote = (*C.uint8_t)(unsafe.Add(unsafe.Pointer(state.world_ranks), 4*ranks))
	inWorld, remote, hosts := unsafe.Slice(state.world_ranks, ranks), unsafe.Slice(state.remote, ranks), group.Hosts.Compressing()
	if j.observing() && c.counted != nil {
		hosts = c.counted
	}
	for rank := range remote {
		inWorld[rank] = C.int32_t(group.InWorld(rank))
		remote[rank] = C.uint8_t(flag(hosts.Of[rank] != hosts.Of[group.Rank]))
	}
	return state, nil
}

func (j *job) groupOf(handle uintptr, sameGroup *C.struct_communicator) (*mpi.Group, C.enum_reason, error) {
	if sameGroup != nil && communicatorOf(sameGroup).context != nil {
		return communicatorOf(sameGroup).context.Group, C.NO_REASON, nil
	}
	if inter, err := j.lib.Int(libmpi.CommTestInter, handle); err != nil || inter != 0 {
		return nil, C.INTERCOMMUNICATOR, err
	}
	group, err := j.mpi.Group(handle)
	if group == nil {
		return nil, C.OTHER, err
	}
	return group, C.NO_REASON, nil
}

// agree has the ranks exchange their tags, and is collective. If some rank has none left, all calls on the
// communicator go to MPI.
func (c *communicator) agree(state *C.struct_communicator) (err error) {
	var agreed bool
	if c.original != nil {
		agreed, err = c.context.AgreeAsCopy(c.original)
	} else {
		agreed, err = c.context.Agree()
	}
	c.original = nil
	if state.agreed = flag(agreed); !agreed {
		state.obstacle = C.OTHER
	}
	return err
}

func (c *communicator) close() {
	if c.byHost != nil {
		c.byHost.close()
	}
	if c.context != nil {
		c.context.release()
	}
}

// begin makes or starts a call that the shim has offered, or tells the shim to leave it to MPI.
func (c *communicator) begin(args *C.struct_call) (C.enum_next, error) {
	if c.job.observing() {
		return c.observe(args)
	}
	r := engine.Request{Call: callOf(args), Bytes: int(args.bytes)}
	r.Bound = c.job.settings.BoundFor(r.Call)
	if args.form == C.BLOCKING {
		return c.call(r, args)
	}
	r.Direct = c.job.pending.direct
	return c.start(r, args)
}

// end follows a blocking call that was left to MPI, if begin asked to hear of its end.
func (c *communicator) end(args *C.struct_call) error {
	if c.job.observing() {
		return c.observeSide(args, &c.recv, true)
	}
	return c.context.comm.End(c.route)
}

// refuse leaves one call to MPI.
func refuse(args *C.struct_call, why report.Reason) C.enum_next {
	args.why = C.enum_reason(why)
	return C.CALL_MPI
}

// decline leaves to MPI a call that was not routed to the engine. It also sets the skip count, by which the shim
// leaves further calls like it to MPI without asking.
func decline(args *C.struct_call, route *selector.Route) C.enum_next {
	*C.skip_count_of(args) = C.struct_skip_count{calls: C.uint16_t(min(route.Skip, math.MaxUint16)), why: C.uint16_t(route.Why)}
	if refuse(args, route.Why); route.Timed {
		return C.CALL_MPI_THEN_END
	}
	return C.CALL_MPI
}

// call makes a blocking call, or leaves it to MPI.
func (c *communicator) call(r engine.Request, args *C.struct_call) (next C.enum_next, err error) {
	if !c.parse(c.job, args) {
		return refuse(args, report.Other), nil
	}
	line := c.applyAdaComp(&r, args)
	if args.adacomp != 0 { // The rules have chosen the route, in the shim.
		c.route = selector.Route{Compress: true}
	} else if c.route, err = c.context.comm.Begin(r); err != nil || !c.route.Compress {
		return decline(args, &c.route), err
	}
	if args.state.agreed == 0 {
		if err := c.agree(args.state); err != nil || args.state.agreed == 0 {
			return refuse(args, report.Other), err
		}
	}
	start := time.Now()
	stats, err := c.run(r)
	if err == nil {
		err = c.context.comm.End(c.route)
	}
	if err != nil || line == nil {
		return C.RETURN, err
	}
	line.Time = time.Since(start)
	return C.RETURN, c.printCompressed(line, stats)
}

// run runs a blocking call in the engine, and keeps the non-blocking ones moving meanwhile.
func (c *communicator) run(r engine.Request) (engine.Stats, error) {
	defer c.stage.Release()
	if err := c.open(&r); err != nil {
		return engine.Stats{}, err
	}
	t := c.context.startBlocking(r, &c.data, c.job.progress)
	if c.job.alone() {
		t.Wait()
	}
	for {
		if done, stats, err := c.context.advance(t); done {
			return stats, errors.Join(err, c.stage.Store())
		}
		c.job.progress()
	}
}
