package engine

import (
	"slices"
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

// MonitorLosses has the job warn of bounds that do more harm than the user is likely to expect. It comes before any
// call, and does nothing unless the settings have a bound. warn gets lines without a prefix, on any goroutine.
func (j *Job) MonitorLosses(warn func(line string)) {
	if len(j.settings.UnreachedBounds(0)) > 0 {
		j.monitor, j.warn = loss.New(warn), warn
	}
}

// Losses is what bounds have done to this rank's values so far.
func (j *Job) Losses() report.Losses {
	if j.monitor == nil {
		return report.Losses{}
	}
	return j.monitor.Losses()
}

// FinishWarnings has rank 0 give the warnings that only the end of the job shows to be due. It is collective.
func (j *Job) FinishWarnings(world transport.Comm) error {
	if j.monitor == nil {
		return nil
	}
	all := []loss.Findings{j.monitor.Findings()}
	buf, merge := memory.Bytes(all), plain.Func[loss.Findings](func(acc, x []loss.Findings) { acc[0].Merge(x[0]) })
	if err := plain.New(world).Reduce(buf, buf, 0, plain.Reduction{Width: len(buf), Combiner: merge}); err != nil || world.Rank() != 0 {
		return err
	}
	if all[0].Alarmed {
		j.monitor.RaiseForPeer()
	}
	if names := slices.DeleteFunc(j.settings.UnreachedBounds(all[0].Reached), j.settings.IsTuned); len(names) > 0 {
		j.warn("warning: " + strings.Join(names, " and ") + " reached no call. A bound applies only to floats that are compressed, " +
			"in the calls that it is set for; a report shows which calls the program makes, and why they stay plain")
	}
	return nil
}

// sampleLosses shows the monitor a piece, and flags the piece's frame if the monitor is alarmed. An alarm spreads with
// the frames, since rank 0 may encode nothing itself, and the job may not live to its end.
func (e *encoder) sampleLosses(what *piece, frame []byte, r segment.Rounding) {
	if x := &e.executor; x.Bound.Kind() != codec.KindExact {
		e.monitor.Sample(&loss.Piece{Call: e.kind, Bound: x.Bound, Allowed: what.bound, Values: what.values, Width: x.Width, Rounding: r})
	}
	if e.monitor.Alarmed() {
		executor.Flag(frame)
	}
}

// checkAlarm passes on to the monitor an alarm that received frames carry.
func (j *Job) checkAlarm(frames []byte) {
	if j.monitor != nil && executor.Flagged(frames) {
		j.monitor.RaiseForPeer()
	}
}
