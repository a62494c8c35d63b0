package comm

import (
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/collective"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/policy"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Call is a call between [Comm.Begin] and [Call.End], and is valid until the
// next Begin. Its collectives are those of [collective.Engine]. Their width is 4
// or 8 for floats, or 0 for bytes to be moved exactly.
type Call struct {
	c       *Comm
	request Request
	choice  policy.Choice
	why     report.Reason // if the choice is plain
	raw     bool          // a plain choice that the engine carries out
	learner *policy.Learner
	lesson  bool // the learner asked for this call's time
	start   time.Time
	measure [2]int64
	stats   collective.Stats
	err     error
}

// unseenCost is what a compressed call spends outside its timing, after the
// program has had the caches: the drop-in's way into Go and out again.
const unseenCost = 30 * time.Microsecond

// consult takes the learner's choice. A timed call starts on all ranks together,
// so that the wait for a late rank is not charged to it.
func (call *Call) consult(l *policy.Learner) {
	r := &call.request
	call.learner = l
	call.choice, call.lesson = l.Next()
	call.raw = call.choice == policy.Plain && r.Repeatable && r.Call.IsSum() && r.Bound.Kind() == codec.KindExact
	if call.lesson {
		call.agree(0, 0)
	}
}

// agree gives the longest time and the largest size over the ranks.
func (call *Call) agree(elapsed time.Duration, bytes int) (time.Duration, int) {
	call.measure = [2]int64{int64(elapsed), int64(bytes)}
	both := memory.Bytes(call.measure[:])
	call.err = call.c.plain.Allreduce(both, both, plain.Reduction{Width: 8, Combiner: plain.Builtin(transport.Int64, transport.Max)})
	return time.Duration(call.measure[0]), int(call.measure[1])
}

// Plain reports whether the caller is to make the call itself, uncompressed.
func (call *Call) Plain() bool { return call.choice == policy.Plain && !call.raw }

// Timed reports whether End has anything to do. A caller for whom End is costly
// may skip it otherwise.
func (call *Call) Timed() bool { return !call.start.IsZero() }

// Lease gives a number of calls like this one that are certain to be plain, the
// same on all ranks. The caller makes that many without Begin, and so uncounted.
// Calls are alike if their Request.Bytes lie between the same powers of two, or
// if they are Alltoallv, Gatherv or Scatterv. All ranks take a lease, or none.
func (call *Call) Lease() int {
	if call.learner == nil || call.lesson || !call.Plain() {
		return 0
	}
	return call.learner.Skip()
}

// Stats describes what this rank sent. It is zero for a plain call.
func (call *Call) Stats() collective.Stats { return call.stats }

// End is collective. It counts the call and learns from it, and returns the
// call's error if it had one.
func (call *Call) End() error {
	c, r := call.c, &call.request
	if !call.Timed() || call.err != nil {
		return call.err
	}
	tally := report.Tally{Calls: 1, Bytes: int64(r.Bytes), Time: c.now().Sub(call.start)}
	if s := call.stats; call.choice != policy.Plain {
		c.counters.AddCompressed(r.Call, report.Compressed{Tally: tally, Raw: s.Raw, Wire: s.Wire, Bound: s.Bound})
	} else {
		c.counters.AddPassed(r.Call, call.why, tally)
	}
	if call.lesson {
		elapsed, bytes := call.agree(tally.Time, r.Bytes)
		if call.choice != policy.Plain {
			elapsed += unseenCost
		}
		if bytes < c.settings.MinBytes {
			bytes = 0
		}
		call.learner.Record(elapsed, bytes)
	}
	return call.err
}

func (call *Call) run(width int, algorithm func(*collective.Engine, collective.Options) error) error {
	if call.err != nil {
		return call.err
	}
	c, r := call.c, &call.request
	if c.engine == nil {
		c.engine = collective.NewEngine(c.t)
	}
	o := collective.Options{
		Bound: r.Bound, Level: call.choice.Level(), Width: width, Raw: call.raw, MinPieces: r.MinPieces,
		MeasureBound: c.counters != nil && c.settings.Report != "", MeasureError: r.MeasureError,
	}
	if sizedByPair(r.Call) {
		o.MinBytes = c.settings.MinBytes
	}
	call.err = algorithm(c.engine, o)
	call.stats = c.engine.Stats()
	return call.err
}

// Allreduce sums src over the ranks into every dst.
func (call *Call) Allreduce(dst, src []byte, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.Allreduce(dst, src, o) })
}

// Reduce sums src over the ranks into the root's dst.
func (call *Call) Reduce(dst, src []byte, root, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.Reduce(dst, src, root, o) })
}

// ReduceScatter sums src over the ranks, and gives rank r counts[r] bytes of the sum.
func (call *Call) ReduceScatter(dst, src []byte, counts []int, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.ReduceScatter(dst, src, counts, o) })
}

// Bcast copies the root's buf to every rank.
func (call *Call) Bcast(buf []byte, root, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.Bcast(buf, root, o) })
}

// Allgather copies each rank's own into every rank's parts.
func (call *Call) Allgather(parts [][]byte, own []byte, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.Allgather(parts, own, o) })
}

// Alltoall copies src[r] to rank r, and fills dst[r] from rank r.
func (call *Call) Alltoall(dst, src [][]byte, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.Alltoall(dst, src, o) })
}

// Gather copies each rank's own into the root's parts.
func (call *Call) Gather(parts [][]byte, own []byte, root, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.Gather(parts, own, root, o) })
}

// Scatter copies the root's parts into each rank's own.
func (call *Call) Scatter(own []byte, parts [][]byte, root, width int) error {
	return call.run(width, func(e *collective.Engine, o collective.Options) error { return e.Scatter(own, parts, root, o) })
}
