package engine

import (
	"cmp"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/loss"
	"github.com/skein-hpc/skein/internal/engine/selector"
)

// encoder is the executor of one call or message, with what the selector and the report want to know of it.
type encoder struct {
	executor  executor.Executor
	effort    selector.Effort
	recall    *selector.Recall // nil without history
	kind      config.Call
	watch     *loss.Watch // nil if losses are not watched
	reporting bool
	measuring bool // the largest error

	bound          float64 // the largest absolute one
	maxError       float64
	values, frames int // bytes, if the effort is watched
	timed          int // of the values
	time           time.Duration
	busy           time.Duration // in all its chores, if it is reporting
}

func newEncoder(j *Job, kind config.Call, bound codec.Bound, width int) encoder {
	if width == 0 {
		bound = codec.Bound{}
	}
	return encoder{executor: executor.Executor{Width: width, Bound: bound, History: j.history}, kind: kind, watch: j.watch, reporting: j.settings.Report != ""}
}

// wholeFloats is the width, or zero if so many bytes cannot be floats of it.
func wholeFloats(width, bytes int) int {
	if width == 0 || bytes%width != 0 {
		return 0
	}
	return width
}

func (e *encoder) apply(effort selector.Effort) { e.effort, e.executor.Level = effort, effort.Level }

// remember lets the encoder use history, where the job keeps it.
func (e *encoder) remember(j *Job, r *Request) {
	if j.history != nil && !e.effort.Raw {
		e.recall = j.selector.RecallOf(r)
	}
}

// piece is values to encode.
type piece struct {
	values    []byte
	precision segment.Precision
	bound     float64
	// Without private, only the total counts.
	executor.Remembered
	private bool
}

// encode is [executor.Executor.Encode].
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
		// The recall weighs history's own cost. Its time, much of which is the first touch of its
		// memory, must not end compression before there is anything to predict from.
		if !what.private {
			e.timed, e.time = e.timed+len(what.values), e.time+time.Since(start)
		}
		e.values, e.frames = e.values+len(what.values), e.frames+cmp.Or(len(frames)-len(room), len(what.values))
	}
	if e.watch != nil {
		e.note(what, frames[len(room):], rounding)
	}
	if e.measuring && !rounding.Exact() {
		e.maxError = max(e.maxError, e.executor.LargestError(what.values, rounding))
	}
	return frames, rounding
}

func (e *encoder) frame(room []byte, what *piece) ([]byte, segment.Rounding) {
	if !what.private {
		return e.executor.Encode(room, what.values, what.Total, what.precision)
	}
	what.LeastSaving = e.recall.LeastSaving
	frames, rounding, saved := e.executor.Remember(room, what.values, what.precision, what.Remembered)
	e.recall.Observe(len(what.values), saved)
	return frames, rounding
}

// seconds is what the values took to encode, or zero if none were timed.
func (e *encoder) seconds() float64 {
	return e.time.Seconds() * float64(e.values) / float64(max(e.timed, 1))
}

func (e *encoder) absorb(other *encoder) {
	e.bound, e.maxError = max(e.bound, other.bound), max(e.maxError, other.maxError)
	e.values, e.frames, e.timed, e.time = e.values+other.values, e.frames+other.frames, e.timed+other.timed, e.time+other.time
	e.busy += other.busy
}
