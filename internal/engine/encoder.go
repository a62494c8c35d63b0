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
	policy    *selector.HistoryPolicy // nil without history
	kind      config.Call
	monitor   *loss.Monitor // nil if losses are not monitored
	reporting bool
	measuring bool // it measures the largest error

	bound          float64 // the largest absolute bound that was used
	maxError       float64
	values, frames int // the bytes before and after encoding, if the selector wants them
	timed          int // the bytes of values that the next field covers
	time           time.Duration
	busy           time.Duration // the time in all its work items, if it is reporting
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

// enableHistory lets the encoder use history, if the job keeps it.
func (e *encoder) enableHistory(j *Job, r *Request) {
	if j.history != nil && !e.effort.Raw {
		e.policy = j.selector.HistoryPolicyFor(r)
	}
}

// wantsHistory reports whether a piece of this length, which only one peer reads, should use history.
func (e *encoder) wantsHistory(bytes int) bool {
	return e.policy != nil && bytes >= history.ShortestPiece && e.policy.Wants(bytes)
}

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
	var start time.Time
	if e.effort.Watched() {
		start = time.Now()
	}
	frames, rounding := e.frame(room, what)
	if e.effort.Watched() {
		// The time of a piece with history is left out, since the history policy weighs that cost itself. Much of it
		// is the first touch of history's memory, which must not end compression before there is anything to predict
		// from.
		if !what.private {
			e.timed, e.time = e.timed+len(what.values), e.time+time.Since(start)
		}
		e.values, e.frames = e.values+len(what.values), e.frames+cmp.Or(len(frames)-len(room), len(what.values))
	}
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
	what.LeastSaving = e.policy.LeastSaving
	frames, rounding, saved := e.executor.Remember(room, what.values, what.precision, what.Remembered)
	e.policy.Observe(len(what.values), saved)
	return frames, rounding
}

// seconds is the time that all the values took to encode, judged by those that were timed. It is zero if none were.
func (e *encoder) seconds() float64 {
	return e.time.Seconds() * float64(e.values) / float64(max(e.timed, 1))
}

func (e *encoder) absorb(other *encoder) {
	e.bound, e.maxError = max(e.bound, other.bound), max(e.maxError, other.maxError)
	e.values, e.frames, e.timed, e.time = e.values+other.values, e.frames+other.frames, e.timed+other.timed, e.time+other.time
	e.busy += other.busy
}
