package engine

import (
	"cmp"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
)

var idleTasks = memory.FreeList[Task]{Limit: 256}

var patterns = [config.NumCalls]plan.Pattern{
	config.Allreduce: plan.Allreduce, config.Reduce: plan.Reduce, config.ReduceScatter: plan.ReduceScatter, config.Bcast: plan.Bcast,
	config.Allgather: plan.Allgather, config.Allgatherv: plan.Allgather,
	config.Alltoall: plan.Alltoall, config.Alltoallv: plan.Alltoall, config.Alltoallw: plan.Alltoall,
	config.Gather: plan.Gather, config.Gatherv: plan.Gather, config.Scatter: plan.Scatter, config.Scatterv: plan.Scatter,
	config.Neighbor: plan.Neighbors,
}

// Start begins a call that was routed to the engine, and posts the transfers that it can. It is collective, but never
// waits. If all ranks share a host, each counts as a host of its own.
func (c *Comm) Start(r Request, d *Data) *Task {
	t := c.newTask(r, d)
	spec := plan.Spec{Pattern: patterns[r.Call.Blocking()], Root: d.Root, Links: d.Links, MinPieces: d.MinPieces, Direct: r.Direct}
	if r.Call.SizedByPair() {
		spec.MinBytes = c.job.Threshold(r.Call, r.Bound)
	}
	switch {
	case spec.Pattern == plan.Bcast:
		t.in, t.inPlace = append(t.in[:0], t.out...), true
	case spec.Pattern == plan.ReduceScatter && (d.InPlace || overlapsAny(t.out[0], t.in)):
		// The result would overwrite terms that have yet to be sent.
		t.destination, t.out[0] = t.out[0], t.in[c.rank]
	}
	if r.Direct {
		t.form = channel.Whole
	}
	t.setPlan(spec)
	if !t.effort.Raw && (spec.Pattern != plan.Bcast || c.rank == d.Root) {
		for _, part := range t.in {
			t.fail(t.ranges.sample(c.job.pool, part))
		}
	}
	t.begin()
	return t
}

func overlapsAny(b Buffer, others []Buffer) bool {
	for _, other := range others {
		if b.overlaps(other.Bytes) {
			return true
		}
	}
	return false
}

func (c *Comm) newTask(r Request, d *Data) *Task {
	t := idleTasks.Take(func() *Task { return new(Task) })
	t.in, t.out = append(t.in[:0], d.In...), append(t.out[:0], d.Out...)
	width := d.Width
	for _, part := range t.in {
		width = wholeFloats(width, part.Length)
	}
	for _, part := range t.out {
		width = wholeFloats(width, part.Length)
	}
	t.call = call{comm: c, request: r, inPlace: d.InPlace}
	t.encoder = newEncoder(c.job, r.Call, r.Bound, width)
	t.apply(c.effort(&t.request, d.Level))
	t.reporting, t.measuring = t.reporting || d.MeasureError, d.MeasureError
	t.ranges = newRangeFinder(t.executor.Bound, width)
	if c.job.counters != nil {
		t.started = time.Now()
	}
	return t
}

// effort chooses how a call's values are encoded, unless the caller has fixed the level.
func (c *Comm) effort(r *Request, level config.Level) (e selector.Effort) {
	j := c.job
	if level != config.LevelAuto && j.settings.Mode != config.Always || r.Bytes == 0 {
		return selector.Effort{Level: cmp.Or(level, j.settings.Level).Codec()}
	}
	var waiting selector.Waiting
	var watched bool
	if j.Waiting != nil {
		waiting, watched = j.Waiting()
	}
	e = j.selector.CallEffort(r, c.hosts, waiting, watched)
	if e.History = e.History && c.inWorld != nil; level != config.LevelAuto {
		e.Level = level.Codec()
	}
	return e
}

// setPlan fills in the rest of a spec, and gives the task the plan for it.
func (t *Task) setPlan(s plan.Spec) {
	lengths := func(list []int, parts []Buffer) []int {
		for _, part := range parts {
			list = append(list, part.Length)
		}
		return list
	}
	s.Hosts, s.Rank, s.Width, s.Radix = t.comm.hosts.Compressing(), t.comm.rank, t.executor.Width, selector.Radix
	s.In, s.Out = lengths(t.plan.In[:0], t.in), lengths(t.plan.Out[:0], t.out)
	if t.plan = plan.New(s); t.form != channel.Fragments {
		t.plan.Window = max(t.plan.Rounds, 1)
		t.useWorkers(nil, 0) // A direct plan must post all its sends before Start returns.
	} else {
		t.useWorkers(t.comm.job.workers, t.plan.Rounds)
	}
	for len(t.rounds) < t.plan.Window {
		t.rounds = append(t.rounds, round{})
	}
}

func (t *Task) begin() {
	t.comm.enqueue(t)
	for t.admit() {
	}
}

// Close ends a task that is done, and counts its call. The task must not be used again.
func (t *Task) Close() (Stats, error) {
	for n := t.retired; n < t.admitted; n++ { // Rounds are left only after a failure.
		t.round(n).item.Wait()
	}
	t.close()
	t.stats.Bound, t.stats.MaxError = t.bound, t.maxError
	j, stats := t.comm.job, t.stats
	if !t.finished {
		return stats, t.comm.err
	}
	t.effort.Observe(t.outcome)
	if j.counters != nil {
		t.count(report.Tally{Calls: 1, Bytes: int64(t.request.Bytes), Time: time.Since(t.started)})
	}
	clear(t.in)
	clear(t.out)
	t.call, t.encoder, t.plan = call{}, encoder{}, plan.Plan{Spec: plan.Spec{In: t.plan.In, Out: t.plan.Out}}
	idleTasks.Put(t)
	return stats, nil
}
