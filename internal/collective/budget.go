package collective

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// A share is the part of a call's bound that one encoding may spend.
type share uint8

const (
	uncompressed share = iota
	moved              // all of it: a value that is only moved
	soleTerm           // a host's contribution to a sum that is not encoded again
	pairTerm           // one of two contributions that are both encoded
	term               // a host's contribution to a sum that is then encoded
	finishedSum        // that sum
)

// precisionFor is what to encode a piece with.
func (p *pipe) precisionFor(piece []byte, s share) segment.Precision {
	e := p.Bound.Value()
	switch p.Bound.Kind() {
	case codec.KindExact:
		return segment.Precision{}
	case codec.KindPointwise:
		if p.MeasureBound {
			p.stats.Bound = max(p.stats.Bound, e*largestMagnitude(piece, p.Width))
		}
		return segment.Precision{Tolerance: p.pointwiseShare(e, s), Pointwise: true}
	case codec.KindRel:
		e = min(e*p.extent.width(), math.MaxFloat64)
	case codec.KindAbs:
	}
	p.stats.Bound = max(p.stats.Bound, e)
	return segment.Precision{Tolerance: p.absoluteShare(e, s)}
}

// absoluteShare divides e so that the errors in a sum add up to at most e. The
// owner's own term is not encoded.
func (p *pipe) absoluteShare(e float64, s share) float64 {
	if s == moved {
		return e
	}
	// Errors below a quarter of the largest float's last place cannot carry a
	// finite sum over to infinity.
	limit := 0x1p969
	if p.Width == 4 {
		limit = 0x1p102
	}
	e = min(e, limit) * p.roundingMargin()
	switch others := float64(p.hosts() - 1); s {
	case soleTerm:
		return e / others
	case term:
		return e / 2 / others
	default:
		return e / 2
	}
}

// pointwiseShare needs no division by the hosts: each term's error is in
// proportion to that term.
func (p *pipe) pointwiseShare(e float64, s share) float64 {
	if s == moved {
		return e
	}
	switch e *= p.roundingMargin(); s {
	case term:
		return e / 2
	case finishedSum:
		return e / (2 + e) // the sum may have grown by e/2
	default:
		return e
	}
}

// roundingMargin leaves room for the additions to round the errors too.
func (p *pipe) roundingMargin() float64 {
	roundoff := 0x1p-53
	if p.Width == 4 {
		roundoff = 0x1p-24
	}
	return 1 / (1 + float64(2*p.size+16)*roundoff)
}

// An extent is an interval that lies within the trimmed range of a call's
// inputs. That of any subset does, and so does the hull of several. It starts
// from a sample, and grows with each piece that this rank reads or receives.
type extent struct {
	low, high float64
	input     int // bytes that have been sampled from
	single    kernel.Range[float32]
	double    kernel.Range[float64]
}

func emptyExtent() extent { return extent{low: math.Inf(1), high: math.Inf(-1)} }

func (x *extent) merge(low, high float64) {
	if low <= high {
		x.low, x.high = min(x.low, low), max(x.high, high)
	}
}

// width is rounded down by enough that its product with a bound is too.
func (x *extent) width() float64 {
	return min(max(x.high-x.low, 0), math.MaxFloat64) * (1 - 0x1p-50)
}

func innerEnds[T codec.Float](r *kernel.Range[T], input []byte) (low, high float64) {
	r.Add(memory.View[T](input))
	lows, highs := r.Ends()
	return float64(lows[1]), float64(highs[1])
}

// survey widens the extent by a piece of the call's original input. In a long
// call, a whole pass is unlikely to repay its cost, so it takes only the start.
func (p *pipe) survey(piece []byte) {
	const plenty, leastShare = 4 << 20, 8
	p.widen(piece[:len(piece)/min(max(p.extent.input/plenty, 1), leastShare)])
}

// sample surveys a little of every part of the input, so that the first pieces
// are not held to their own narrow range.
func (p *pipe) sample(input []byte) {
	const runs, runBytes = 64, 256
	if p.Bound.Kind() != codec.KindRel {
		return
	}
	p.extent.input += len(input)
	stride := max(len(input)/runs, 8*runBytes) &^ 7
	for at := 0; at < len(input); at += stride {
		p.widen(input[at:min(at+runBytes, len(input))])
	}
}

func (p *pipe) widen(input []byte) {
	switch x := &p.extent; {
	case p.Bound.Kind() != codec.KindRel:
	case p.Width == 4:
		x.merge(innerEnds(&x.single, input))
	default:
		x.merge(innerEnds(&x.double, input))
	}
}

// largestMagnitude leaves out values that are not finite.
func largestMagnitude(piece []byte, width int) float64 {
	if width == 4 {
		return magnitudeOf(memory.View[float32](piece))
	}
	return magnitudeOf(memory.View[float64](piece))
}

func magnitudeOf[T codec.Float](values []T) float64 {
	var r kernel.Range[T]
	r.Add(values)
	lows, highs := r.Ends()
	return float64(max(-lows[0], highs[0], 0))
}

func (p *pipe) add(dst, a, b []byte) {
	if p.Width == 4 {
		addWithin(memory.View[float32](dst), memory.View[float32](a), memory.View[float32](b), p.Bound, math.MaxFloat32)
	} else {
		addWithin(memory.View[float64](dst), memory.View[float64](a), memory.View[float64](b), p.Bound, math.MaxFloat64)
	}
}

// addWithin adds terms that were encoded within bound. A pointwise error can
// carry a finite sum past the largest float, which then takes its place.
func addWithin[T codec.Float](dst, a, b []T, bound codec.Bound, largest T) {
	if bound.Kind() != codec.KindPointwise || max(magnitudeOf(a), magnitudeOf(b)) <= float64(largest/2) {
		kernel.Add(dst, a, b)
		return
	}
	reach := float64(largest/2) * (1 + bound.Value())
	for i := range dst {
		sum, half := a[i]+b[i], float64(a[i]/2)+float64(b[i]/2)
		if math.IsInf(float64(sum), 0) && math.Abs(half) <= reach {
			sum = T(math.Copysign(float64(largest), half))
		}
		dst[i] = sum
	}
}
