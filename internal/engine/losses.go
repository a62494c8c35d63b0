package engine

import (
	"strings"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/loss"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// WatchLosses comes before any call, and does nothing unless the settings have a bound.
// warn gets lines without a prefix, on any goroutine.
func (j *Job) WatchLosses(warn func(line string)) {
	if len(j.settings.UnreachedBounds(0)) > 0 {
		j.watch, j.warn = loss.New(warn), warn
	}
}

// Losses is this rank's so far.
func (j *Job) Losses() report.Losses {
	if j.watch == nil {
		return report.Losses{}
	}
	return j.watch.Losses()
}

// FinishWarnings is collective, and has rank 0 give those that only the end of the job shows to be due.
func (j *Job) FinishWarnings(world transport.Comm) error {
	if j.watch == nil {
		return nil
	}
	all := []loss.Findings{j.watch.Findings()}
	buf, merge := memory.Bytes(all), plain.Func[loss.Findings](func(acc, x []loss.Findings) { acc[0].Merge(x[0]) })
	if err := plain.New(world).Reduce(buf, buf, 0, plain.Reduction{Width: len(buf), Combiner: merge}); err != nil || world.Rank() != 0 {
		return err
	}
	if all[0].Alarmed {
		j.watch.Hear()
	}
	if names := j.settings.UnreachedBounds(all[0].Reached); len(names) > 0 {
		j.warn("warning: " + strings.Join(names, " and ") + " reached no call. A bound applies only to floats that are compressed, " +
			"in the calls that it is set for; a report shows which calls the program makes, and why they stay plain")
	}
	return nil
}

// note shows the watch a piece, and its frame if it has one. An alarm spreads with the frames,
// since rank 0 may encode nothing itself, and the job may not live to its end.
func (e *encoder) note(what *piece, frame []byte, r segment.Rounding) {
	if x := &e.executor; x.Bound.Kind() != codec.KindExact {
		e.watch.Note(&loss.Piece{Call: e.kind, Bound: x.Bound, Allowed: what.bound, Values: what.values, Width: x.Width, Rounding: r})
	}
	if e.watch.Alarmed() {
		executor.Flag(frame)
	}
}

// listen is for frames that have come.
func (j *Job) listen(frames []byte) {
	if j.watch != nil && executor.Flagged(frames) {
		j.watch.Hear()
	}
}
