package skein

import (
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/byhost"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// byHost is a communicator's state for the plans in which a host's ranks meet first. It implements [byhost.Peers].
type byHost struct {
	byhost.Runner
	comm    *Comm
	router  *byhost.Router
	buffers byhost.Call
	number  transport.Type // of the sum that is being routed
}

// newByHost returns nil unless the settings and the hosts suit such plans.
func newByHost(c *Comm) *byHost {
	hosts, j := c.private.Hosts(), c.job
	if !byhost.Enabled(&j.settings) || !byhost.Suits(hosts) {
		return nil
	}
	b := &byHost{Runner: byhost.Runner{Comm: c.private, Tag: engine.Tags}, comm: c}
	b.router = byhost.NewRouter(&j.settings, j.counters, hosts, c.rank, b)
	return b
}

func (b *byHost) Sum(values []int64) error {
	vector := memory.Bytes(values)
	return b.comm.plain.Allreduce(vector, vector, plain.Reduction{Width: 8, Combiner: plain.Builtin(transport.Int64, transport.Sum)})
}

// Adds tries MPI's own Allreduce, both in place and not.
func (b *byHost) Adds(c byhost.Class, term, sum float64) (bool, error) {
	both := memory.Bytes(make([]float32, c.Unit/2))
	in, out := both[:c.Unit], both[c.Unit:]
	c.Fill(in, term)
	if err := b.comm.native.Allreduce(out, in, b.number, transport.Sum); err != nil {
		return false, err
	}
	err := b.comm.native.Allreduce(in, in, b.number, transport.Sum)
	return c.AllEqual(both, sum), err
}

// patterns gives the pattern of each blocking call that a plan may make.
var patterns = map[kind]byhost.Pattern{
	allreduceCall: byhost.Allreduce, reduceCall: byhost.Allreduce, bcastCall: byhost.Bcast,
	allgatherCall: byhost.Allgather, allgathervCall: byhost.Allgather, alltoallCall: byhost.Alltoall, alltoallvCall: byhost.Alltoall,
	gatherCall: byhost.Gather, gathervCall: byhost.Gather, scatterCall: byhost.Scatter, scattervCall: byhost.Scatter,
}

// classify describes a call's buffers, and finds its class if it has one. All ranks get the same answer.
func (b *byHost) classify(k *call, which config.Call, bytes int, parts func() (in, out [][]byte)) (c byhost.Class, ok bool) {
	c.Call, c.Varying, c.Bounded = which, which.SizedByPair() || which == config.Allgatherv, k.bound.Kind() != codec.KindExact
	limit := byhost.Limit(&b.comm.job.settings, which.IsSum())
	if c.Pattern, ok = patterns[k.kind]; !ok {
		return c, false
	}
	in, out := parts()
	switch isRoot := k.root == b.comm.rank; {
	case which == config.Bcast && isRoot:
		in, out = out, nil
	case which == config.Bcast:
		in = nil
	case which == config.Reduce && !isRoot:
		out = nil
	}
	b.buffers = byhost.Call{In: in, Out: out, Varying: c.Varying, Combiner: k.combiner}
	if which.SizedByPair() {
		c.Unit = int32(min(limit, byhost.LongestPart))
		return c, limit > 0
	}
	for _, list := range [...][][]byte{in, out} {
		for _, part := range list {
			b.buffers.Unit = max(b.buffers.Unit, len(part))
		}
	}
	c.Unit = byhost.UnitFor(b.buffers.Unit)
	if bytes == 0 || bytes > limit {
		return c, false
	}
	return c, c.Pattern != byhost.Allreduce || b.classifyReduction(k, &c)
}

// classifyReduction reports whether a plan can give a reduction the bits of its usual route. Integers have one result.
// Package plain's Allreduce has the plan's order, and that of MPI's sum is put to a proof.
func (b *byHost) classifyReduction(k *call, c *byhost.Class) bool {
	if c.Ordered = k.element.width != 0 || k.op == callersOp; !c.Ordered {
		return true
	}
	if k.reducesNatively() {
		c.Size, c.Width, c.Unit, b.number = uint8(k.element.size), uint8(k.element.width), int32(min(len(k.src), 2*byhost.LongestPart)), k.element.number
	}
	return k.kind == allreduceCall && (c.Width == 0 || k.op == Sum)
}

// route makes a call of a class, whose buffers are set, by a plan or else by the function usual.
func (b *byHost) route(k *call, c byhost.Class, usual func() error) (planned bool, err error) {
	j, route := b.comm.job, b.router.Route(c, byhost.FirstCalls(&b.comm.job.settings))
	defer func() { b.buffers = byhost.Call{} }()
	if route.Calls == 0 {
		err = b.router.Renew(route)
	}
	var start time.Time
	if route.Calls--; route.Timed && err == nil {
		err = wait(b.comm.plain.Ibarrier())
		start = time.Now()
	}
	if planned = route.Planned && err == nil; planned {
		if c.Varying {
			b.buffers.Unit = route.Unit
		}
		var vetoed bool
		if vetoed, err = b.Run(b.router.Plan(route, k.root), &b.buffers); vetoed {
			planned = false
			route.Vetoed()
			j.counters.AddHostPlans(report.HostPlans{Vetoed: 1})
		} else {
			j.counters.AddHostPlans(report.HostPlans{Calls: 1})
			j.hook.CountByHost(b.comm.rank)
		}
	}
	if !planned && err == nil {
		err = usual()
	}
	if route.Timed && err == nil {
		route.Elapsed = time.Since(start)
		err = wait(b.comm.plain.Ibarrier())
	}
	return planned, err
}
