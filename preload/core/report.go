//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"sync/atomic"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// totals is the engine's counts and the shim's, which may be counting meanwhile.
func (j *job) totals() report.Totals {
	load := func(n *C.int64_t) int64 { return atomic.LoadInt64((*int64)(n)) }
	add := func(tally *report.Tally, traffic *report.Traffic, t *C.struct_tally) {
		tally.Add(report.Tally{Calls: load(&t.calls), Bytes: load(&t.bytes), Time: time.Duration(load(&t.nanoseconds))})
		traffic.Add(report.Unchanged(load(&t.crossing), load(&t.messages)))
	}
	totals, s := j.counters.Totals(), j.shared
	for call := range s.passed {
		for why := range s.passed[call] {
			add(&totals.Calls[call].Passed[why], &totals.Calls[call].Traffic, &s.passed[call][why])
		}
	}
	for kind := range s.counted_only {
		add(&totals.Beyond[kind].Tally, &totals.Beyond[kind].Traffic, &s.counted_only[kind])
	}
	totals.InMPI = time.Duration(load(&s.nanoseconds_in_mpi))
	totals.HostPlans.Add(report.HostPlans{Calls: load(&s.by_host_calls), Vetoed: load(&s.by_host_vetoes)})
	totals.Sockets = j.socketTotals()
	totals.Losses, totals.Savings = j.engine.Losses(), j.engine.Savings()
	return totals
}

// describeCrossings lets the shim count what the calls that it passes send between hosts.
func describeCrossings(state *C.struct_communicator, hosts *topology.Hosts, rank int) {
	state.spans_hosts = flag(hosts.Count() > 1)
	for kind := range state.crossings {
		c, _ := engine.CrossingOf(config.Call(kind), hosts, rank)
		state.crossings[kind] = C.struct_crossing{per_byte: C.int64_t(c.PerByte * C.WHOLE), messages: C.int64_t(c.Messages)}
	}
}

// abandon comes before the job is aborted.
func (j *job) abandon() {
	if err := j.reporter.Abandon(); err != nil {
		say("%v", err)
	}
}
