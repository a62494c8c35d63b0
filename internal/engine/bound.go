package engine

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/memory"
)

// precision gives the tolerance of an encoding that may use a share of the call's bound, and the call's absolute bound
// if it has one. terms is the number of terms if the call is a sum, and otherwise zero.
func (e *encoder) precision(share plan.Share, x interval, terms int) (p segment.Precision, bound float64) {
	tolerance, sum := e.executor.Bound.Value(), terms > 0
	// Errors below a quarter of the largest float's last place cannot carry a finite sum over to infinity.
	roundoff, limit := 0x1p-53, 0x1p969
	if e.executor.Width == 4 {
		roundoff, limit = 0x1p-24, 0x1p102
	}
	margin := 1.0
	if sum { // The additions round the errors too.
		margin = 1 / (1 + float64(2*terms+16)*roundoff)
	}
	switch e.executor.Bound.Kind() {
	case codec.KindExact:
		return p, 0
	case codec.KindPointwise:
		if tolerance *= margin; share.Pointwise < 1 {
			tolerance = share.Pointwise * tolerance / (1 + tolerance) // Errors compound, and this is under log(1+tolerance).
		}
		return segment.Precision{Tolerance: tolerance, Pointwise: true}, 0
	case codec.KindRel:
		tolerance = min(tolerance*x.width(), math.MaxFloat64)
	case codec.KindAbs:
	}
	if bound = tolerance; sum {
		tolerance = min(tolerance, limit) * margin
	}
	return segment.Precision{Tolerance: tolerance * share.Absolute}, bound
}

// An interval lies within the range that a rel bound refers to: that of a call's inputs, without their lowest and
// highest value. The range of any subset of the inputs lies within it, and so does the hull of several.
type interval struct{ low, high float64 }

func (x *interval) merge(y interval) {
	if y.low <= y.high {
		x.low, x.high = min(x.low, y.low), max(x.high, y.high)
	}
}

// width is the interval's length, rounded down by enough that its product with a bound is rounded down too.
func (x *interval) width() float64 {
	return min(max(x.high-x.low, 0), math.MaxFloat64) * (1 - 0x1p-50)
}

// A rangeFinder finds the interval for a rel bound. The interval starts from a sample of the input, and grows with
// each piece that this rank reads or receives.
type rangeFinder struct {
	interval interval
	width    int // of a float, or zero if the bound needs no range
	input    int // the total length of the parts that were sampled
	single   kernel.Range[float32]
	double   kernel.Range[float64]
}

func newRangeFinder(b codec.Bound, width int) rangeFinder {
	if b.Kind() != codec.KindRel {
		width = 0
	}
	return rangeFinder{interval: interval{math.Inf(1), math.Inf(-1)}, width: width}
}

// widen extends the interval by some original input. A partial sum will not do, since there one fill value has become
// several.
func (s *rangeFinder) widen(input []byte) {
	switch s.width {
	case 4:
		s.interval.merge(innerEnds(&s.single, input))
	case 8:
		s.interval.merge(innerEnds(&s.double, input))
	}
}

func innerEnds[T codec.Float](r *kernel.Range[T], input []byte) interval {
	r.Add(memory.View[T](input))
	lows, highs := r.Ends()
	return interval{float64(lows[1]), float64(highs[1])}
}

func (s *rangeFinder) read(pool *channel.Pool, b Buffer, offset, length int) error {
	v := viewOf(pool, b, offset, length)
	defer v.release()
	err := v.load()
	if err == nil {
		s.widen(v.bytes)
	}
	return err
}

// sample reads short runs from all over a part, so that the first pieces are not held to their own narrow range.
func (s *rangeFinder) sample(pool *channel.Pool, part Buffer) (err error) {
	const runs, runBytes = 64, 256
	s.input += part.Length
	for at, stride := 0, max(part.Length/runs, 8*runBytes)&^7; at < part.Length && s.width != 0 && err == nil; at += stride {
		err = s.read(pool, part, at, min(runBytes, part.Length-at))
	}
	return err
}

// share is how many bytes of a piece are read for the range. In a long call that is only the piece's start, since a
// whole pass is unlikely to repay its cost.
func (s *rangeFinder) share(length int) int {
	const plenty, leastShare = 4 << 20, 8
	return length / min(max(s.input/plenty, 1), leastShare) &^ (max(s.width, 1) - 1)
}

func (t *Task) widenRange(g plan.Region) {
	if s := &t.ranges; s.width != 0 && !t.effort.Raw && !t.done() {
		t.fail(s.read(t.comm.job.pool, t.in[g.Part], g.Offset, s.share(g.Length)))
	}
}
