package engine

import (
	"cmp"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/engine/loss"
	"github.com/skein-hpc/skein/internal/engine/selector"
)

// encoder is one thread's executor for a call or a message, with the statistics that the selector and the report need.
type encoder struct {
	executor  executor.Executor
	effort    selector.Effort
	kind      config.Call
	monitor   *loss.Monitor // nil if losses are not monitored
	reporting bool
	measuring bool // it measures the largest error

	bound    float64 // the largest absolute bound that was used
	maxError float64
	outcome  selector.Outcome // of its encoding so far
	busy     time.Duration    // the time in all its work items, if it is reporting
}

func newEncoder(j *Job, kind config.Call, bound codec.Bound, width int) encoder {
	if width == 0 {
		bound = codec.Bound{}
	}
	return encoder{executor: executor.Executor{Width: width, Bound: bound, History: j.history}, kind: kind, monitor: j.monitor, reporting: j.settings.Report != ""}
}

// wholeFloats returns width if a buffer of this many bytes is a whole number of such floats, and otherwise zero.
func wholeFloats(width, bytes int) int {
	if width == 0 || bytes%width != 0 {
		return 0
	}
	return width
}

func (e *encoder) apply(effort selector.Effort) { e.effort, e.executor.Level = effort, effort.Level }

// wantsHistory reports whether a piece of this length, which only one peer reads, should use history.
func (e *encoder) wantsHistory(bytes int) bool {
	return e.effort.History && bytes >= history.ShortestPiece
}

var processStart = time.Now()

// sinceStart is a clock that is cheaper to read than [time.Now].
func sinceStart() time.Duration { return time.Since(processStart) }

// piece is some values to encode, and how to encode them.
type piece struct {
	values    []byte
	precision segment.Precision
	bound     float64
	// Without history, only Peer and Total are read.
	executor.Remembered
	private bool
}

// encode is [executor.Executor.Encode], and also gathers the encoder's statistics.
func (e *encoder) encode(room []byte, what *piece) ([]byte, segment.Rounding) {
	if x := &e.executor; x.Bound.Kind() == codec.KindPointwise && e.reporting {
		what.bound = x.Bound.Value() * x.LargestMagnitude(what.values)
	}
	e.bound = max(e.bound, what.bound)
	frames, rounding := e.frame(room, what)
	o := &e.outcome
	o.Bytes, o.Wire, o.Pieces = o.Bytes+len(what.values), o.Wire+cmp.Or(len(frames)-len(room), len(what.values)), o.Pieces+1
	if e.monitor != nil {
		e.sampleLosses(what, frames[len(room):], rounding)
	}
	if e.measuring && !rounding.Exact() {
		e.maxError = max(e.maxError, e.executor.LargestError(what.values, rounding))
	}
	return frames, rounding
}

func (e *encoder) frame(room []byte, what *piece) ([]byte, segment.Rounding) {
	if e.executor.Peer = what.Peer; !what.private {
		return e.executor.Encode(room, what.values, what.Total, what.precision)
	}
	what.LeastSaving = e.effort.LeastSaving
	frames, rounding, saved := e.executor.Remember(room, what.values, what.precision, what.Remembered)
	e.outcome.Saved += saved
	return frames, rounding
}

func (e *encoder) absorb(other *encoder) {
	e.bound, e.maxError = max(e.bound, other.bound), max(e.maxError, other.maxError)
	o, more := &e.outcome, &other.outcome
	o.Bytes, o.Wire, o.Pieces, o.Seconds = o.Bytes+more.Bytes, o.Wire+more.Wire, o.Pieces+more.Pieces, o.Seconds+more.Seconds
	e.busy += other.busy
}
