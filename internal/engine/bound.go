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

// precision is what an encoding with some share may do, and the call's absolute bound if it has one.
// terms is zero unless the call is a sum.
func (e *encoder) precision(share plan.Share, x extent, terms int) (p segment.Precision, bound float64) {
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

// An extent is an interval that lies within the trimmed range of a call's inputs.
// That of any subset does, and so does the hull of several.
type extent struct{ low, high float64 }

func (x *extent) merge(y extent) {
	if y.low <= y.high {
		x.low, x.high = min(x.low, y.low), max(x.high, y.high)
	}
}

// width is rounded down by enough that its product with a bound is too.
func (x *extent) width() float64 {
	return min(max(x.high-x.low, 0), math.MaxFloat64) * (1 - 0x1p-50)
}

// A survey finds the extent for a relative bound. It starts from a sample, and grows
// with each piece that this rank reads or receives.
type survey struct {
	extent extent
	width  int // of a float, or zero if no extent is needed
	input  int // bytes that have been sampled from
	single kernel.Range[float32]
	double kernel.Range[float64]
}

func newSurvey(b codec.Bound, width int) survey {
	if b.Kind() != codec.KindRel {
		width = 0
	}
	return survey{extent: extent{math.Inf(1), math.Inf(-1)}, width: width}
}

// widen takes original input only: in a partial sum, one fill value has become several.
func (s *survey) widen(input []byte) {
	switch s.width {
	case 4:
		s.extent.merge(innerEnds(&s.single, input))
	case 8:
		s.extent.merge(innerEnds(&s.double, input))
	}
}

func innerEnds[T codec.Float](r *kernel.Range[T], input []byte) extent {
	r.Add(memory.View[T](input))
	lows, highs := r.Ends()
	return extent{float64(lows[1]), float64(highs[1])}
}

func (s *survey) read(pool *channel.Pool, b Buffer, offset, length int) error {
	v := viewOf(pool, b, offset, length)
	defer v.release()
	err := v.load()
	if err == nil {
		s.widen(v.bytes)
	}
	return err
}

// sample surveys a little of all of a part, so that the first pieces are not held to
// their own narrow range.
func (s *survey) sample(pool *channel.Pool, part Buffer) (err error) {
	const runs, runBytes = 64, 256
	s.input += part.Length
	for at, stride := 0, max(part.Length/runs, 8*runBytes)&^7; at < part.Length && s.width != 0 && err == nil; at += stride {
		err = s.read(pool, part, at, min(runBytes, part.Length-at))
	}
	return err
}

// share is how much of a piece is surveyed: only its start in a long call, where a whole pass is
// unlikely to repay its cost.
func (s *survey) share(length int) int {
	const plenty, leastShare = 4 << 20, 8
	return length / min(max(s.input/plenty, 1), leastShare) &^ (max(s.width, 1) - 1)
}

func (t *Task) surveyPiece(g plan.Region) {
	if s := &t.survey; s.width != 0 && !t.effort.Raw && !t.done() {
		t.fail(s.read(t.comm.job.pool, t.in[g.Part], g.Offset, s.share(g.Length)))
	}
}
