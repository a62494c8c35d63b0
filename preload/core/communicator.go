//go:build cgo && linux

package main

// #include <stdlib.h>
// #include "protocol.h"
import "C"

import (
	"runtime/cgo"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/comm"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

var calls = [...]config.Call{
	C.ALLREDUCE: config.Allreduce, C.REDUCE: config.Reduce, C.REDUCE_SCATTER: config.ReduceScatter, C.BCAST: config.Bcast,
	C.ALLGATHER: config.Allgather, C.ALLGATHERV: config.Allgatherv, C.ALLTOALL: config.Alltoall, C.ALLTOALLV: config.Alltoallv,
	C.GATHER: config.Gather, C.GATHERV: config.Gatherv, C.SCATTER: config.Scatter, C.SCATTERV: config.Scatterv,
}

// communicator is what we keep for one of the program's. MPI allows one
// collective on it at a time.
type communicator struct {
	job    *job
	rank   int
	shadow *mpi.Shadow // nil for an intercommunicator, or one that leaves the world
	comm   *comm.Comm
	inter  bool

	// The call in progress.
	operands
	request comm.Request
	call    *comm.Call    // nil if the call was passed through without asking comm
	why     report.Reason // in that case
	start   time.Time
	line    verboseLine
}

// attach does not communicate. The state lasts until MPI deletes the attribute.
func (j *job) attach(handle uintptr) (*C.struct_communicator, error) {
	inter, err := j.lib.Int(libmpi.CommTestInter, handle)
	if err != nil {
		return nil, err
	}
	c := &communicator{job: j, inter: inter != 0}
	if c.rank, err = j.lib.Int(libmpi.CommRank, handle); err != nil {
		return nil, err
	}
	if !c.inter {
		if c.shadow, err = j.guest.Shadow(handle); err != nil {
			return nil, err
		}
	}
	state := (*C.struct_communicator)(C.malloc(C.sizeof_struct_communicator))
	*state = C.struct_communicator{core: C.word(cgo.NewHandle(c)), passes: 1}
	if c.shadow != nil {
		c.comm = comm.New(c.shadow, j.settings, j.counters)
		c.operands = operands{types: j.types, inPlace: uintptr(j.shared.in_place), rank: c.rank, ranks: c.shadow.Size()}
		state.size, state.passes = C.int(c.ranks), flag(j.idle(c.shadow.Hosts()))
	}
	return state, j.lib.Call(libmpi.CommSetAttr, handle, uintptr(j.shared.key), uintptr(unsafe.Pointer(state)))
}

func (c *communicator) close() error {
	if c.shadow == nil {
		return nil
	}
	return c.shadow.Close()
}

// begin makes the call if it is to be compressed, and says what the shim does next.
func (c *communicator) begin(args *C.struct_call) (C.enum_next, error) {
	j := c.job
	c.call, c.request = nil, comm.Request{Call: calls[args.kind], Bytes: max(int(args.bytes), 0)}
	c.request.Bound = j.settings.BoundFor(c.request.Call)
	if j.watching() {
		c.start = time.Now()
	}
	c.prepareLine(args)
	eligible, err := c.examine(args)
	if err != nil {
		return 0, err
	}
	if eligible {
		c.call = c.comm.Begin(c.request)
		if !c.call.Plain() {
			if err := c.run(c.call, c.request, c.shadow); err != nil {
				return 0, err
			}
			return C.RETURN, c.end()
		}
	}
	if j.watching() || eligible && c.call.Timed() {
		return C.CALL_MPI_THEN_END, nil
	}
	// The shim does not tell floats from doubles, as AdaComp's rules do.
	if eligible && (j.settings.AdaComp == nil || !adaCompCovers(c.request.Call, true)) {
		*C.lease_for(args.state, args.kind, C.int64_t(c.request.Bytes)) = C.uint32_t(c.call.Lease())
	}
	return C.CALL_MPI, nil
}

// examine completes the request, or else says why the call goes straight to MPI.
// With valid arguments, all ranks get the same answer.
func (c *communicator) examine(args *C.struct_call) (eligible bool, err error) {
	refuse := func(why report.Reason) (bool, error) {
		c.why = why
		return false, nil
	}
	j, r := c.job, &c.request
	if c.inter {
		return refuse(report.Intercommunicator)
	}
	if c.shadow == nil || !c.parse(r.Call, args) || c.aliased(r.Call, j.aliasing) {
		return refuse(report.Other)
	}
	r.Bytes = c.bytes(r.Call)
	if r.Call.IsSum() && args.op != j.shared.sum {
		return refuse(report.Operator)
	}
	if r.Call.IsSum() && !c.datatype().summable {
		return refuse(report.Type)
	}
	c.applyAdaComp()
	if r.Force == comm.Plain || r.Force == comm.Auto && c.comm.Passes(r.Call, r.Bytes) {
		return true, nil // Begin will not communicate
	}
	if eligible, err = c.shadow.Connect(); !eligible && err == nil {
		args.state.passes = 1
		return refuse(report.Other)
	}
	return eligible, err
}

func (c *communicator) end() error {
	if c.call == nil {
		tally := report.Tally{Calls: 1, Bytes: int64(c.request.Bytes), Time: time.Since(c.start)}
		c.job.counters.AddPassed(c.request.Call, c.why, tally)
	} else if err := c.call.End(); err != nil {
		return err
	}
	return c.printLine()
}
