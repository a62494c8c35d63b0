//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// instructShim tells the shim all that it needs to pass calls through, and to count them.
func (j *job) instructShim() {
	l, s, world := j.lib, j.shared, j.mpi.World()
	s.world_rank, s.world_size, s.quiet_comm = C.int(world.Rank()), C.int(world.Size()), C.word(j.mpi.Raw())
	for handle, size := range j.types.Predefined() {
		t, _ := j.types.Describe(handle, 0, true)
		*C.type_slot(s, C.word(handle)) = C.struct_predefined{C.word(handle), C.int32_t(size), C.int8_t(flag(t.Summable)), C.int8_t(t.Width), 0}
	}
	s.counting, s.observing = flag(j.counters != nil), flag(j.observing())
	s.off, s.always = flag(!j.settings.Mode.Compresses()), flag(j.settings.Mode == config.Always)
	s.mixes_up_swaps, s.writes_in_requests = flag(l.MixesUpSwaps()), flag(l.WritesInRequests())
	s.min_bytes = C.int64_t(max(j.settings.MinBytes, 1))
	j.instructForAdaComp()
	for call := range config.Send {
		j.instructForCollective(call)
	}
	j.instructForSends()
	j.instructForHosts()
}

// instructForCollective has the shim offer a call to the core from the least size that may pay.
func (j *job) instructForCollective(call config.Call) {
	least := j.engine.Threshold(call, j.settings.BoundFor(call))
	j.shared.threshold[call] = C.int64_t(least)
	if !j.offerForms(call) || j.oneHost(j.mpi.World().Hosts()) {
		least = math.MaxInt
	}
	if least != math.MaxInt {
		j.shared.may_pay = 1
		j.shared.agrees_early |= flag(call.NonBlocking() || call.SizedByPair())
	}
	j.engage(call, min(least, j.adaCompThreshold(call)))
}

// instructForSends has the shim look at sends only for a bound or for the report.
func (j *job) instructForSends() {
	s, bound := j.shared, j.settings.BoundFor(config.Send)
	least := j.engine.Threshold(config.Send, bound)
	s.threshold[config.Send], s.min_message_bytes = C.int64_t(least), C.int64_t(max(j.settings.MinBytesFor(config.Send), 1))
	if bound.Kind() == codec.KindExact || j.settings.AdaComp != nil || j.oneHost(j.mpi.World().Hosts()) {
		least = math.MaxInt
	}
	s.rounds_sends = flag(least != math.MaxInt)
	j.engage(config.Send, least)
}

// engage has the hooks of a call take their slow path from a size on, which may be math.MaxInt for none.
func (j *job) engage(call config.Call, least int) {
	if j.watching() {
		least = 0
	}
	if j.shared.quick_below[call] = C.int64_t(least); least != math.MaxInt {
		j.shared.engaged |= 1 << call
	}
}

// watching reports whether the shim must look at every call, to count it or to print AdaComp's line for it.
func (j *job) watching() bool { return j.shared.counting != 0 || j.shared.adacomp_verbose != 0 }

// oneHost reports whether the mode leaves nothing to compress among ranks on the given hosts.
func (j *job) oneHost(hosts *topology.Hosts) bool {
	return hosts.Ranks() == 1 || j.settings.Mode != config.Always && hosts.Count() == 1
}

// flag is a truth value as C has it.
func flag(b bool) C.int {
	if b {
		return 1
	}
	return 0
}
