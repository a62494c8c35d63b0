//go:build cgo && linux

package main

// #include <stdlib.h>
// #include "protocol.h"
import "C"

import (
	"math"
	"runtime"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/byhost"
	"github.com/skein-hpc/skein/internal/memory/libc"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

const (
	byHostTag   = engine.Tags // within a context's range
	mostScratch = 64 << 20    // for all communicators together. Only the pages that messages reach take real memory.
)

// The shim reads a plan's steps where they are.
var _ [unsafe.Sizeof(byhost.Step{})]byte = [C.sizeof_struct_step]byte{}

// planOperators is shared.operators. The masks below have a bit for each.
var planOperators = [C.OPERATORS]abi.Handle{
	abi.Sum, abi.Min, abi.Max, abi.Prod, abi.BitAnd, abi.BitOr, abi.BitXor, abi.LogicalAnd, abi.LogicalOr, abi.LogicalXor,
}

const (
	sumOperator      = 1
	extremeOperators = 0b110
	numberOperators  = 0b1111111
	logicalOperators = 0b111 << 7
)

// exactOperators gives the operators that have one result on a type, in any order. The smaller integers, and the
// extremes of unsigned ones, are left out for the reasons that [libmpi.Reduces] gives.
var exactOperators = map[C.uint16_t][]abi.Handle{
	numberOperators | logicalOperators:                   {abi.Int, abi.Long, abi.LongLong, abi.Int32, abi.Int64},
	numberOperators&^extremeOperators | logicalOperators: {abi.Unsigned, abi.UnsignedLong, abi.Uint32, abi.Uint64},
	numberOperators:  {abi.Integer},
	logicalOperators: {abi.Logical},
}

// instructForHosts has the shim look at the blocking calls that a plan may take, whatever their size.
func (j *job) instructForHosts() {
	s := j.shared
	if !byhost.Enabled(&j.settings) || !byhost.Suits(j.mpi.World().Hosts()) {
		return
	}
	s.engaged |= 1 << C.BARRIER_CALL
	s.by_host_first_calls = C.int(byhost.FirstCalls(&j.settings))
	for call := range config.Send {
		if !call.NonBlocking() && call != config.ReduceScatter && call != config.Neighbor {
			s.by_host_limit[call] = C.int64_t(byhost.Limit(&j.settings, call.IsSum() && !j.settings.KeepsMPIOrder(call)))
			j.engage(call, 0)
		}
	}
	for i, op := range planOperators {
		s.operators[i] = C.word(j.lib.Handle(op))
	}
	for operators, types := range exactOperators {
		for _, t := range types {
			if slot := C.type_slot(s, C.word(j.lib.Handle(t))); slot.size >= 4 {
				slot.operators = operators
			}
		}
	}
	for i := range s.types {
		if t := &s.types[i]; t.summable != 0 && t.size == C.int32_t(t.width) {
			t.operators = sumOperator | extremeOperators
		} else if t.summable != 0 {
			t.operators = sumOperator
		}
	}
}

// byHost is a communicator's state for the plans that know the hosts. It implements [byhost.Peers].
type byHost struct {
	*communicator
	shim    *C.struct_by_host
	router  *byhost.Router
	scratch []byte
	pinned  map[*C.struct_plan]*runtime.Pinner // the arrays that each of the shim's plans points to
	tables  []*C.struct_plan                   // the routes' tables of plans
	tags    runtime.Pinner
	args    *C.struct_call // of the call that is being routed
}

// offerByHost lets plans take a new communicator's calls, if its hosts suit them.
func (c *communicator) offerByHost(state *C.struct_communicator, hosts *topology.Hosts) {
	if j := c.job; byhost.Enabled(&j.settings) && byhost.Suits(hosts) {
		state.by_host = (*C.struct_by_host)(C.malloc(C.sizeof_struct_by_host))
		*state.by_host = C.struct_by_host{tag: byHostTag}
		c.byHost = &byHost{communicator: c, shim: state.by_host, pinned: map[*C.struct_plan]*runtime.Pinner{}}
		c.byHost.router = byhost.NewRouter(&j.settings, j.counters, hosts, int(state.rank), c.byHost)
	}
}

func (b *byHost) close() {
	for _, pinner := range b.pinned {
		pinner.Unpin()
	}
	for _, table := range b.tables {
		C.free(unsafe.Pointer(table))
	}
	b.tags.Unpin()
	b.job.scratch.Add(-int64(len(b.scratch)))
	libc.Free(b.scratch)
	C.free(unsafe.Pointer(b.shim))
}

// plan brings one of the shim's routes up to date, for a call.
func (b *byHost) plan(args *C.struct_call, r *C.struct_route) error {
	if args.state.agreed == 0 {
		if err := b.agree(args.state); err != nil || args.state.agreed == 0 {
			r.calls = 1 // The communicator now has an obstacle, so this is its last call here.
			return err
		}
	}
	if b.shim.first_tags == nil {
		b.shim.first_tags = (*C.int32_t)(pinned(&b.tags, b.context.FirstTags()))
	}
	route := b.router.Route(byhost.Class{
		Call: config.Call(r.of.call), Pattern: byhost.Pattern(r.of.pattern), Varying: r.of.varying != 0, Ordered: r.of.ordered != 0,
		Size: uint8(r.of.size), Width: uint8(r.of.width), Unit: int32(r.of.unit),
	}, 0)
	if r.calls == 0 {
		b.args, route.Elapsed = args, time.Duration(r.elapsed)
		if err := b.router.Renew(route); err != nil {
			return err
		}
		r.calls, r.unit, r.planned, r.timed = C.int32_t(route.Calls), C.int32_t(route.Unit), C.uint8_t(flag(route.Planned)), C.uint8_t(flag(route.Timed))
	}
	if route.Planned {
		b.point(b.planOf(r, args.root), args.root, b.router.Plan(route, int(args.root)))
	}
	return nil
}

// planOf is the place of a root's plan in one of the shim's routes.
func (b *byHost) planOf(r *C.struct_route, root C.int) *C.struct_plan {
	if r.plans == nil {
		r.plans = (*C.struct_plan)(C.malloc(C.ROUTE_PLANS * C.sizeof_struct_plan))
		b.tables = append(b.tables, r.plans)
		for i, plans := 0, unsafe.Slice(r.plans, C.ROUTE_PLANS); i < len(plans); i++ {
			plans[i] = C.struct_plan{root: math.MinInt32}
		}
	}
	return &unsafe.Slice(r.plans, C.ROUTE_PLANS)[uint32(root)%C.ROUTE_PLANS]
}

// point gives the shim a root's plan.
func (b *byHost) point(to *C.struct_plan, root C.int, p *byhost.Plan) {
	pinner := b.pinned[to]
	if pinner == nil {
		pinner = new(runtime.Pinner)
		b.pinned[to] = pinner
	}
	*to = C.struct_plan{}
	pinner.Unpin()
	*to = C.struct_plan{
		root:  root,
		steps: (*C.struct_step)(pinned(pinner, p.Steps)), lists: (*C.int32_t)(pinned(pinner, p.Lists)), out: (*C.int32_t)(pinned(pinner, p.Out)),
		length: C.int32_t(len(p.Steps)), inputs: C.int32_t(p.Inputs), outputs: C.int32_t(len(p.Out)), slots: C.int32_t(p.Slots),
	}
}

func pinned[T any](pinner *runtime.Pinner, list []T) unsafe.Pointer {
	if len(list) == 0 {
		return nil
	}
	pinner.Pin(&list[0])
	return unsafe.Pointer(&list[0])
}

// Sum implements [byhost.Peers].
func (b *byHost) Sum(values []int64) error { return b.context.Sum(values) }

// Reserve implements [byhost.Peers].
func (b *byHost) Reserve(bytes int) bool {
	more := int64(bytes - len(b.scratch))
	if more <= 0 {
		return true
	}
	var grown []byte
	if b.job.scratch.Add(more) <= mostScratch {
		grown = libc.Alloc(bytes)
	}
	if grown == nil {
		b.job.scratch.Add(-more)
		return false
	}
	libc.Free(b.scratch)
	b.scratch, b.shim.scratch = grown, (*C.char)(unsafe.Pointer(&grown[0]))
	return true
}

// Adds implements [byhost.Peers], with MPI's own Allreduce on the program's communicator, both in place and not. All
// ranks have just been in Sum, so none is waiting for this rank to move another call on. The scratch memory holds at
// least two vectors, since the plan has a slot for an input and one for a message.
func (b *byHost) Adds(c byhost.Class, term, sum float64) (bool, error) {
	l, length := b.job.lib, int(c.Unit)
	in, out := b.scratch[:length], b.scratch[length:][:length]
	c.Fill(in, term)
	allreduce := func(send, recv uintptr) error {
		return l.Call(libmpi.Allreduce, send, recv, uintptr(length/int(c.Size)), uintptr(b.args.recv._type), l.Handle(abi.Sum), uintptr(b.args.comm))
	}
	if err := allreduce(uintptr(unsafe.Pointer(&in[0])), uintptr(unsafe.Pointer(&out[0]))); err != nil {
		return false, err
	}
	if err := allreduce(uintptr(l.Constant(abi.InPlace)), uintptr(unsafe.Pointer(&in[0]))); err != nil {
		return false, err
	}
	return c.AllEqual(b.scratch[:2*length], sum), nil
}
