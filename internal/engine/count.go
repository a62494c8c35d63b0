package engine

import (
	"math/bits"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Crossing is one rank's share of what MPI's own collective sends between hosts. MPI does not say
// which algorithm it runs, so this is the least that any sends, and no saving is overstated.
type Crossing struct {
	PerByte  float64 // of the call's size, as [Request] defines it
	Messages int
}

// CrossingOf gives a rank's Crossing for a kind of call. It reports false for the calls in which each part goes
// straight to one rank, except Alltoall: their traffic is simply the parts that go to other hosts.
func CrossingOf(call config.Call, hosts *topology.Hosts, rank int) (c Crossing, ok bool) {
	host, h := hosts.Of[rank], hosts.Count()
	once, doublings := float64(h-1)/float64(h), bits.Len(uint(h-1))
	switch call.Blocking() {
	case config.Alltoall:
		remote := hosts.Ranks() - len(hosts.Members[host])
		return Crossing{float64(remote) / float64(hosts.Ranks()), remote}, true
	case config.Allreduce:
		c = Crossing{2 * once, doublings}
	case config.ReduceScatter, config.Allgather, config.Allgatherv:
		c = Crossing{once, doublings}
	case config.Bcast, config.Reduce:
		c = Crossing{once, min(host, 1)}
	default:
		return c, false
	}
	if hosts.Members[host][0] != rank { // A host's first rank counts for all.
		c = Crossing{}
	}
	return c, true
}

// Of is the traffic between hosts of a call of this many bytes.
func (c Crossing) Of(bytes int) report.Traffic {
	return report.Unchanged(int64(c.PerByte*float64(bytes)+0.5), int64(min(bytes, 1)*c.Messages))
}

// detourBytes is what MPI's own call would have a rank send between hosts, beyond its [Crossing]. An Allgather that
// ignores the hosts brings a part into a host several times over. A single rank's figure may be negative.
func (j *Job) detourBytes(call config.Call, hosts *topology.Hosts, rank, bytes int) int64 {
	if j.Allgathers == nil || call != config.Allgather && call != config.Allgatherv {
		return 0
	}
	crossing := 0
	j.Allgathers(hosts.Ranks(), bytes, call == config.Allgatherv).PartsSent(rank, hosts.Ranks(), func(peer, parts int) {
		if hosts.Of[peer] != hosts.Of[rank] {
			crossing += parts
		}
	})
	least, _ := CrossingOf(call, hosts, rank)
	return int64(crossing)*int64(bytes)/int64(hosts.Ranks()) - least.Of(bytes).Plain
}

// CountPlainSend counts a message that the Go library did not offer to the [MessageCodec].
func (j *Job) CountPlainSend(bytes int, synchronous bool, hosts *topology.Hosts, from, to int) {
	why, crosses := report.DidNotPay, hosts.Of[from] != hosts.Of[to]
	switch {
	case j.settings.Mode == config.Off:
		why = report.Off
	case bytes < j.settings.MinBytesFor(config.Send):
		why = report.TooSmall
	case synchronous:
		why = report.Type
	case !crosses:
		why = report.OneHost
	}
	if j.counters.AddPassed(config.Send, why, report.Tally{Calls: 1, Bytes: int64(bytes)}); crosses {
		j.counters.AddTraffic(config.Send, report.Unchanged(int64(bytes), 1), 0)
	}
}

// Counts reports whether the job has a report.
func (j *Job) Counts() bool { return j.counters != nil }

func (t *Task) count(tally report.Tally) {
	j, longest := t.comm.job, 0
	for _, parts := range [2][]int{t.plan.In, t.plan.Out} {
		for _, bytes := range parts {
			longest = max(longest, bytes)
		}
	}
	switch s := t.stats; {
	case t.request.Call.SizedByPair() && longest < j.settings.MinBytes:
		j.counters.AddPassed(t.request.Call, report.TooSmall, tally)
	case t.effort.Raw || longest < t.plan.MinBytes:
		j.counters.AddPassed(t.request.Call, report.DidNotPay, tally)
	default:
		j.counters.AddCompressed(t.request.Call, report.Compressed{Tally: tally, Raw: s.Raw, Wire: s.Wire, Bound: s.Bound})
	}
	j.counters.AddTraffic(t.request.Call, t.traffic(), t.delay(longest))
	if r, hosts := &t.request, t.comm.hosts; r.Call == config.Iallreduce && hosts.Count() > 1 &&
		j.SumsThroughARoot != nil && j.SumsThroughARoot(hosts.Ranks(), r.Bytes, t.inPlace) {
		// MPI's own call would take the time of two whole vectors, while its traffic accounts for only 2(h-1)/h of one
		// on h hosts.
		j.counters.AddDetour(time.Duration(2 * float64(r.Bytes) / float64(hosts.Count()) * j.link * float64(time.Second)))
	}
}

func (t *Task) traffic() report.Traffic {
	if t.comm.hosts.Count() == 1 {
		return report.Traffic{}
	}
	traffic := report.Traffic{Plain: t.stats.Raw, Sent: t.stats.Wire, Messages: t.messages}
	if c, ok := CrossingOf(t.request.Call, t.comm.hosts, t.comm.rank); ok {
		traffic.Plain = c.Of(t.request.Bytes).Plain
	}
	if traffic.Plain += t.comm.job.detourBytes(t.request.Call, t.comm.hosts, t.comm.rank, t.request.Bytes); t.executor.Width > 0 {
		traffic.Floats = traffic.Plain
	}
	return traffic
}

// delay is the time that the codec added to the call: its own time, less the part that overlapped with the link's.
func (t *Task) delay(longest int) time.Duration {
	work := t.busy.Seconds() / float64(1+t.pool.Workers())
	link := float64(t.stats.Wire) * float64(t.comm.hosts.Most) * t.comm.job.link
	// All pieces but one overlap with the link, though never perfectly.
	const mostOverlap = 0.75
	overlapping := min(1-min(float64(plan.PieceBytes(longest))/float64(max(longest, 1)), 1), mostOverlap)
	return time.Duration((work - overlapping*min(work, link)) * float64(time.Second))
}
