//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"math"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// These compile only while protocol.h numbers calls and matchings as Go does.
var (
	_ = [1]int{}[C.KINDS-config.Iallreduce]
	_ = [1]int{}[C.SEND_CALL-config.Send]
	_ = [1]int{}[C.CALLS-config.NumCalls]
	_ = [1]int{}[C.REVERSED-plan.Reversed]
)

// instructShim tells the shim all that it needs to pass calls through, and to count them.
func (j *job) instructShim() {
	l, s, world := j.lib, j.shared, j.guest.World()
	s.world_size, s.proc_null = C.int(world.Size()), C.int(l.Constant(abi.ProcNull))
	s.handle_mask, s.in_place = C.word(l.ABI.HandleMask()), C.word(l.Constant(abi.InPlace))
	s.comm_null, s.comm_world, s.quiet_comm = C.word(l.Handle(abi.CommNull)), C.word(l.Handle(abi.CommWorld)), C.word(j.guest.Raw())
	s.sum, s.float_type, s.info_null = C.word(l.Handle(abi.Sum)), C.word(l.Handle(abi.Float)), C.word(l.Handle(abi.InfoNull))
	s.no_op = C.word(l.Handle(abi.NoOp))
	for handle, size := range j.types.Predefined() {
		t, _ := j.types.Describe(handle, 0, true)
		*C.type_slot(s, C.word(handle)) = C.struct_predefined{C.word(handle), C.int32_t(size), C.int16_t(flag(t.Summable)), C.int16_t(t.Width)}
	}
	s.counting, s.threaded, s.off = flag(j.counters != nil), flag(j.guest.Concurrent()), flag(!j.settings.Mode.Compresses())
	s.observing = flag(j.observing())
	s.mixes_up_swaps, s.writes_in_requests = flag(l.MixesUpSwaps()), flag(l.WritesInRequests())
	s.min_bytes = C.int64_t(max(j.settings.MinBytes, 1))
	j.instructForAdaComp()
	for call := range config.Call(C.CALLS) {
		j.instructFor(call)
	}
	j.instructForMessages()
}

func (j *job) instructForMessages() {
	l, s, world := j.lib, j.shared, j.guest.World()
	constant := func(c abi.Constant) C.int { return C.int(l.Constant(c)) }
	s.world_rank, s.largest_tag = C.int(world.Rank()), C.int(j.guest.LargestTag())
	s.any_source, s.any_tag = constant(abi.AnySource), constant(abi.AnyTag)
	s.truncation, s.error_in_status, s.error_pending = constant(abi.ErrTruncate), constant(abi.ErrInStatus), constant(abi.ErrPending)
	s.status.source, s.status.tag, s.status.error = constant(abi.StatusSource), constant(abi.StatusTag), constant(abi.StatusError)
	s.status.ints, s.status.ignore = constant(abi.StatusInts), C.word(constant(abi.StatusIgnore))
	s.comm_self, s.request_null, s.byte_type = C.word(l.Handle(abi.CommSelf)), C.word(l.Handle(abi.RequestNull)), C.word(l.Handle(abi.Byte))
	s.overruns, s.min_message_bytes = flag(l.Overruns()), C.int64_t(max(j.settings.MinBytesFor(config.Send), 1))
	s.parcels = flag(s.threshold[config.Send] != math.MaxInt && !j.oneHost(world.Hosts()) && j.settings.AdaComp == nil)
}

func (j *job) instructFor(call config.Call) {
	s := j.shared
	least := j.engine.Threshold(call, j.settings.BoundFor(call))
	s.threshold[call] = C.int64_t(least)
	if !j.offerForms(call) || j.oneHost(j.guest.World().Hosts()) {
		least = math.MaxInt
	}
	if least != math.MaxInt {
		s.may_pay = 1
	}
	least = min(least, j.adaCompThreshold(call))
	if j.watching() {
		least = 0
	}
	if s.quick_below[call] = C.int64_t(least); least != math.MaxInt {
		s.engaged |= 1 << call
	}
}

// watching reports whether even calls that pass through must be seen.
func (j *job) watching() bool { return j.shared.counting != 0 || j.shared.adacomp_verbose != 0 }

// oneHost reports whether the mode leaves nothing to compress among ranks on the given hosts.
func (j *job) oneHost(hosts *topology.Hosts) bool {
	return hosts.Ranks() == 1 || j.settings.Mode != config.Always && hosts.Count() == 1
}

func flag(b bool) C.int {
	if b {
		return 1
	}
	return 0
}
