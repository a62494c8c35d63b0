//go:build cgo && linux

package main

// #include "protocol.h"
// static inline void layer_count(const struct socket_layer *l, struct socket_totals *t, int64_t *sent_to) { l->count(t, sent_to); }
import "C"

import (
	"fmt"
	"os"
	"runtime/metrics"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// startReport follows the start of the socket layer.
func (j *job) startReport() {
	queuedBefore := queued()
	j.reporter = j.engine.NewReporter(j.mpi.World(), j.lib.Version, C.GoString(j.shared.started_in), func() report.Totals {
		totals := j.totals()
		totals.Queued = queued() - queuedBefore
		return totals
	})
	if j.sockets.adopted {
		j.reporter.SentTo = j.sentTo
	}
}

// queued is the time for which the main thread has been ready to run, and has had no core. It is zero if Linux does not say.
func queued() (waiting time.Duration) {
	var running time.Duration
	text, _ := os.ReadFile("/proc/self/schedstat")
	_, _ = fmt.Sscan(string(text), &running, &waiting)
	return waiting
}

// goMemory is what Go's runtime and heap hold of the system's memory.
func goMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// totals is the engine's counts and the shim's, which may be counting meanwhile.
func (j *job) totals() report.Totals {
	load := func(n *C.int64_t) int64 { return atomic.LoadInt64((*int64)(n)) }
	add := func(tally *report.Tally, traffic *report.Traffic, t *C.struct_tally) {
		tally.Add(report.Tally{Calls: load(&t.calls), Bytes: load(&t.bytes), Time: time.Duration(load(&t.nanoseconds))})
		traffic.Add(report.Unchanged(load(&t.crossing), load(&t.messages)))
		traffic.Floats += load(&t.floats)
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
	for a := range report.NumActivities {
		totals.AddTime(a, report.Timed{Calls: load(&s.times[a].calls), Time: time.Duration(load(&s.times[a].nanoseconds))})
	}
	for i := range s.lengths {
		totals.Lengths.Add(1<<min(i, 62), load(&s.lengths[i].calls), load(&s.lengths[i].bytes))
	}
	totals.HostPlans.Add(report.HostPlans{
		Calls: load(&s.by_host_calls), Vetoed: load(&s.by_host_vetoes),
		SparedBytes: load(&s.by_host_spared_bytes), SparedMessages: load(&s.by_host_spared_messages) / C.SPARED_UNIT,
	})
	totals.Sockets, totals.Memory.Sockets = j.socketTotals()
	totals.Memory.Other = goMemory() + j.scratch.Load()
	totals.Losses, totals.Savings = j.engine.Losses(), j.engine.Savings()
	return totals
}

// socketTotals also gives the memory of the connections' buffers. It may be called on any goroutine.
func (j *job) socketTotals() (_ report.SocketTotals, memory int64) {
	if !j.sockets.adopted {
		return report.SocketTotals{}, 0
	}
	var t C.struct_socket_totals
	C.layer_count(j.shared.sockets, &t, nil)
	return report.SocketTotals{
		Hooked: int64(flag(j.sockets.evidence == C.SOCKET_HOOKED)), Bypassed: int64(flag(j.sockets.evidence == C.SOCKET_BYPASSED)),
		Connections: int64(t.connections), Compressing: int64(t.compressing),
		Plain: int64(t.plain), Wire: int64(t.wire), Framed: int64(t.framed), Frames: int64(t.frames),
		Segments: int64(t.segments), SparedSegments: int64(t.spared_segments),
		Writes: int64(t.writes), RoundTrips: time.Duration(t.round_trips) * time.Microsecond, Busy: time.Duration(t.busy) * time.Microsecond,
		Idle: time.Duration(t.idle_ns),
	}, int64(t.memory)
}

// sentTo gives the bytes that this rank's connections have sent to each host.
func (j *job) sentTo() []int64 {
	hosts := j.mpi.World().Hosts()
	byEndpoint, byHost := make([]C.int64_t, len(j.sockets.remote)), make([]int64, hosts.Count())
	C.layer_count(j.shared.sockets, new(C.struct_socket_totals), unsafe.SliceData(byEndpoint))
	for i, e := range j.sockets.remote {
		byHost[hosts.Of[e.Rank]] += int64(byEndpoint[i])
	}
	return byHost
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
