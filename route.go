package skein

import (
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/byhost"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
)

// route runs a collective by a plan that knows the hosts, or else by its usual route. All ranks make the same
// choice. plain makes the call uncompressed. bytes is the call's size, as [engine.Request] defines it. parts returns the task's buffers.
func (k *call) route(which config.Call, bytes int, plain func() error, parts func() (in, out [][]byte)) error {
	c := k.comm
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(report.ActivityOf(which), time.Now())
	}
	if c.byHost == nil {
		return k.routeAsUsual(which, bytes, plain, parts)
	}
	class, ok := c.byHost.classify(k, which, bytes, parts)
	if !ok {
		c.byHost.buffers = byhost.Call{}
		return k.routeAsUsual(which, bytes, plain, parts)
	}
	planned, err := c.byHost.route(k, class, func() error { return k.routeAsUsual(which, bytes, plain, parts) })
	if planned && c.job.counters != nil {
		c.job.counters.AddPassed(which, report.ByHost, report.Tally{Calls: 1, Bytes: int64(bytes)})
		c.job.counters.AddTraffic(which, k.traffic(which, bytes, parts), 0)
	}
	return err
}

// routeAsUsual runs a collective uncompressed, or as a task of the engine, as the selector says.
func (k *call) routeAsUsual(which config.Call, bytes int, plain func() error, parts func() (in, out [][]byte)) error {
	c := k.comm
	why, passes := c.engine.RuledOut(which, bytes)
	switch {
	case k.op != Sum:
		return k.pass(which, bytes, report.Operator, plain, parts)
	case k.element.width == 0 && (which == config.Allreduce || which == config.Reduce || which == config.ReduceScatter):
		return k.pass(which, bytes, report.Type, plain, parts)
	case passes:
		return k.pass(which, bytes, why, plain, parts)
	}
	request := engine.Request{Call: which, Bytes: bytes, Bound: k.bound, NoSkip: true}
	route, err := c.engine.Begin(request)
	if err != nil {
		return err
	}
	if !route.Compress {
		err = k.pass(which, bytes, route.Why, plain, parts)
	} else {
		in, out := parts()
		d := &c.data
		d.Width, d.Root, d.In, d.Out = k.element.width, k.root, buffers(d.In[:0], in), buffers(d.Out[:0], out)
		var stats engine.Stats
		stats, err = c.engine.Run(request, d)
		c.job.hook.Count(c.rank, stats.Raw, stats.Wire)
		clear(d.In)
		clear(d.Out)
	}
	if err != nil {
		return err
	}
	return c.engine.End(route)
}

// pass runs a collective uncompressed, and counts it in the report under the reason why.
func (k *call) pass(which config.Call, bytes int, why report.Reason, plain func() error, parts func() (in, out [][]byte)) error {
	counters := k.comm.job.counters
	if counters == nil {
		return plain()
	}
	start := time.Now()
	err := plain()
	counters.AddPassed(which, why, report.Tally{Calls: 1, Bytes: int64(bytes), Time: time.Since(start)})
	counters.AddTraffic(which, k.traffic(which, bytes, parts), 0)
	return err
}

// traffic is this rank's share of what a plain call sends between hosts.
func (k *call) traffic(which config.Call, bytes int, parts func() (in, out [][]byte)) (traffic report.Traffic) {
	hosts, rank := k.comm.private.Hosts(), k.comm.rank
	if crossing, ok := engine.CrossingOf(which, hosts, rank); ok {
		return crossing.Of(bytes)
	}
	in, _ := parts()
	for peer, part := range in {
		if which == config.Gather || which == config.Gatherv {
			peer = k.root
		}
		if len(part) > 0 && hosts.Of[peer] != hosts.Of[rank] {
			traffic.Add(report.Unchanged(int64(len(part)), 1))
		}
	}
	return traffic
}

func buffers(list []engine.Buffer, parts [][]byte) []engine.Buffer {
	for _, part := range parts {
		list = append(list, engine.Direct(part))
	}
	return list
}

// nativeFor reports whether the transport's own collectives take that many bytes.
func (c *Comm) nativeFor(bytes int) bool { return c.native != nil && bytes <= transport.NativeLimit }

// onePart returns a list that holds only buf. list, 0 or 1, picks one of two scratch lists, which last until the
// next collective.
func (k *call) onePart(list int, buf []byte) [][]byte {
	k.comm.single[list][0], k.hasParts = buf, true
	return k.comm.single[list][:]
}

// matched returns the buffers of a call with one input and one output.
func (k *call) matched() (in, out [][]byte) { return k.onePart(1, k.src), k.onePart(0, k.dst) }

// cut divides buf into one part per rank: of counts[rank] values, or equal if counts is nil. list, 0 or 1, picks
// one of two scratch lists, which last until the next collective.
func (k *call) cut(list int, buf []byte, counts []int) [][]byte {
	c := k.comm
	if c.parts[list] == nil {
		c.parts[list] = make([][]byte, c.size)
	}
	length := len(buf) / c.size
	for rank := range c.size {
		if counts != nil {
			length = counts[rank] * k.element.size
		}
		c.parts[list][rank], buf = buf[:length:length], buf[length:]
	}
	k.hasParts = true
	return c.parts[list]
}

// dropParts clears the scratch lists, so that they do not keep the caller's buffers alive.
func (k *call) dropParts() {
	if c := k.comm; k.hasParts {
		clear(c.parts[0])
		clear(c.parts[1])
		clear(c.single[:])
	}
}
