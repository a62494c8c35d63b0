package engine

import (
	"cmp"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/selector"
)

// encoder is the executor of one call or message, with what the selector and the report want to know of it.
type encoder struct {
	executor  executor.Executor
	effort    selector.Effort
	reporting bool

	bound          float64 // the largest absolute one
	values, frames int     // bytes, if the effort is watched
	time           time.Duration
}

func newEncoder(j *Job, bound codec.Bound, width int) encoder {
	if width == 0 {
		bound = codec.Bound{}
	}
	return encoder{executor: executor.Executor{Width: width, Bound: bound}, reporting: j.settings.Report != ""}
}

// wholeFloats is the width, or zero if so many bytes cannot be floats of it.
func wholeFloats(width, bytes int) int {
	if width == 0 || bytes%width != 0 {
		return 0
	}
	return width
}

func (e *encoder) apply(effort selector.Effort) { e.effort, e.executor.Level = effort, effort.Level }

// encode is [executor.Executor.Encode], with the results of precision.
func (e *encoder) encode(room, values []byte, total int, p segment.Precision, bound float64) ([]byte, segment.Rounding) {
	if x := &e.executor; x.Bound.Kind() == codec.KindPointwise && e.reporting {
		bound = x.Bound.Value() * x.LargestMagnitude(values)
	}
	e.bound = max(e.bound, bound)
	if !e.effort.Watched() {
		return e.executor.Encode(room, values, total, p)
	}
	start := time.Now()
	frames, rounding := e.executor.Encode(room, values, total, p)
	e.time += time.Since(start)
	e.values, e.frames = e.values+len(values), e.frames+cmp.Or(len(frames)-len(room), len(values))
	return frames, rounding
}
