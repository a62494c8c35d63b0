package engine

import (
	"cmp"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/ledger"
	"github.com/skein-hpc/skein/internal/engine/selector"
)

// encoder is the executor of one call or message, with what the selector and the report want to know of it.
type encoder struct {
	executor  executor.Executor
	effort    selector.Effort
	recall    *selector.Recall // nil without history
	reporting bool

	bound          float64 // the largest absolute one
	values, frames int     // bytes, if the effort is watched
	time           time.Duration
}

func newEncoder(j *Job, bound codec.Bound, width int) encoder {
	if width == 0 {
		bound = codec.Bound{}
	}
	return encoder{executor: executor.Executor{Width: width, Bound: bound, Ledger: j.ledger}, reporting: j.settings.Report != ""}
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
	if j.ledger != nil && !e.effort.Raw {
		e.recall = j.selector.RecallOf(r)
	}
}

// piece is values to encode.
type piece struct {
	values []byte
	// Without private, only the total counts.
	executor.Remembered
	private bool
}

// encode is [executor.Executor.Encode], with the results of precision.
func (e *encoder) encode(room []byte, what *piece, p segment.Precision, bound float64) ([]byte, segment.Rounding) {
	if x := &e.executor; x.Bound.Kind() == codec.KindPointwise && e.reporting {
		bound = x.Bound.Value() * x.LargestMagnitude(what.values)
	}
	e.bound = max(e.bound, bound)
	if !e.effort.Watched() {
		return e.frame(room, what, p)
	}
	start := time.Now()
	frames, rounding := e.frame(room, what, p)
	e.time += time.Since(start)
	e.values, e.frames = e.values+len(what.values), e.frames+cmp.Or(len(frames)-len(room), len(what.values))
	return frames, rounding
}

func (e *encoder) frame(room []byte, what *piece, p segment.Precision) ([]byte, segment.Rounding) {
	if e.recall == nil || !what.private || len(what.values) < ledger.ShortestPiece || !e.recall.Wants(len(what.values)) {
		return e.executor.Encode(room, what.values, what.Total, p)
	}
	what.LeastSaving = e.recall.LeastSaving
	frames, rounding, saved := e.executor.Remember(room, what.values, p, what.Remembered)
	e.recall.Observe(len(what.values), saved)
	return frames, rounding
}
