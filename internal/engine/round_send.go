package engine

import (
	"math"
	"sync"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/observer"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/report"
)

// Send is a point-to-point message that MPI sends at its own length, as the drop-in's are.
type Send struct {
	Buffer
	Width int // as in Data
	Bound codec.Bound
	Peer  int // in the world
	// Copy is room for the rounded values, of the buffer's length. If it is nil, the message goes exactly.
	Copy []byte
}

// PrepareSend fills the copy, if the bound lets any value change. With a report, it counts the message as
// compressed if it was rounded or if a sample of it shrinks, at the length that the sample suggests.
// The caller counts all other messages, and the traffic of all.
func (j *Job) PrepareSend(m *Send) (rounded, counted bool, err error) {
	var start time.Time
	if j.counters != nil {
		start = time.Now()
	}
	e := newEncoder(j, config.Send, m.Bound, wholeFloats(m.Width, m.Length))
	var what piece
	if m.Copy != nil && e.executor.Bound.Kind() != codec.KindExact {
		if what, err = j.roundSend(m, &e); err != nil {
			return false, false, err
		}
	}
	if rounded = what.precision.Tolerance > 0; j.counters == nil {
		return rounded, false, nil
	}
	wire, err := j.estimateSend(m, what.precision)
	if counted = rounded || wire < m.Length; counted {
		tally := report.Tally{Calls: 1, Bytes: int64(m.Length), Time: time.Since(start)}
		j.counters.AddCompressed(config.Send, report.Compressed{Tally: tally, Raw: tally.Bytes, Wire: int64(wire), Bound: what.bound})
	}
	return rounded, counted, err
}

// roundSend uses one precision for the whole message, since the socket layer codes the values best if it knows their grid.
func (j *Job) roundSend(m *Send, e *encoder) (what piece, err error) {
	x, values := &e.executor, m.Bytes
	if m.Scattered != nil {
		if err := m.ReadAt(m.Copy, 0); err != nil {
			return what, err
		}
		values = m.Copy
	}
	what.values = values
	what.precision, what.bound = e.precision(plan.Share{Absolute: 1, Pointwise: 1}, intervalOf(values, x), 0)
	if x.Bound.Kind() == codec.KindRel {
		what.precision.Tolerance = coarsened(what.precision.Tolerance)
	}
	if x.Bound.Kind() == codec.KindPointwise && e.reporting {
		what.bound = x.Bound.Value() * x.LargestMagnitude(values)
	}
	rounding := segment.Rounding{Precision: what.precision}
	if e.monitor != nil {
		e.sampleLosses(&what, nil, rounding)
	}
	if !rounding.Exact() {
		rounding.Apply(m.Copy, values, x.Width)
		j.noteRounding(x.Width, what.precision)
	}
	return what, nil
}

// intervalOf reads a short message whole, which leaves it in the cache for its rounding. Of a long one it
// reads runs from all over, which add up to about as much.
func intervalOf(values []byte, x *executor.Executor) interval {
	const mostRead, runBytes = 256 << 10, 1 << 10
	s := newRangeFinder(x.Bound, x.Width)
	if len(values) <= mostRead {
		s.widen(values)
		return s.interval
	}
	// An odd number of cache lines keeps the runs out of step with the rows of an array.
	for at, stride := 0, len(values)/(mostRead/runBytes)&^63|64; at < len(values); at += stride {
		s.widen(values[at:min(at+runBytes, len(values))])
	}
	if s.interval.width() == 0 { // The runs may have missed all that varies.
		s.widen(values)
	}
	return s.interval
}

// eighthOctaves are the powers of 2^(1/8) from a half on.
var eighthOctaves = [8]float64{
	0.5, 0.5452538663326288, 0.5946035575013605, 0.6484197773255048,
	0.7071067811865476, 0.7711054127039704, 0.8408964152537145, 0.9170040432046712,
}

// coarsened rounds a tolerance down to a power of 2^(1/8), so that messages of similar ranges share a grid.
func coarsened(tolerance float64) float64 {
	fraction, exponent := math.Frexp(tolerance)
	for i := len(eighthOctaves) - 1; i >= 0; i-- {
		if eighthOctaves[i] <= fraction {
			return min(math.Ldexp(eighthOctaves[i], exponent), tolerance) // A subnormal result may have been rounded up.
		}
	}
	return 0
}

// estimateSend gives the bytes that compressing a message would leave of it, with history, from a sample of the messages.
func (j *Job) estimateSend(m *Send, p segment.Precision) (int, error) {
	j.sendEstimates.once.Do(func() { j.sendEstimates.Observer = observer.New(j.settings, 0) })
	wire := float64(m.Length)
	err := j.readPieces(m.Buffer, m.Width, func(piece observer.Piece) bool {
		wire += j.sendEstimates.Estimate(SendDestination(m.Peer), piece, p) - float64(len(piece.Values))
		return true
	})
	return int(math.Round(wire)), err
}

// sendEstimates is the observer that estimates sends for the report, which is made at the first of them.
type sendEstimates struct {
	once sync.Once
	*observer.Observer
}

// SendDestination is where a point-to-point message to a rank of the world goes.
func SendDestination(peer int) observer.Destination {
	return observer.Destination{Call: config.Send, Peer: peer, Copies: 1, Private: true, OneWay: true}
}
