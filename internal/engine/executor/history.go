package executor

import (
	"errors"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/engine/history"
)

// Remembered is how a piece is encoded with history.
type Remembered struct {
	history.Address
	// Margin is the bytes by which the frame must be shorter than the values, for it to be sent. If it is negative,
	// the frames need that much more room.
	Margin int
}

// Remember is Encode for a piece that only one peer reads, and a frame that is sure to be sent. It
// needs a history cache. It also gives about how many bytes history saved.
func (e *Executor) Remember(frames, values []byte, p segment.Precision, how Remembered) (_ []byte, _ segment.Rounding, saved int) {
	f, ok := e.prepare(values, how.Total)
	if ok && f.layout.Width == 0 { // History predicts whole words.
		f.layout.Width = structured.WordWidth(values)
	}
	if !ok || len(values)%f.layout.Width != 0 {
		frames, rounding := e.Encode(frames, values, how.Total, p)
		return frames, rounding, 0
	}
	w, start := e.held, len(frames)+HeaderBytes
	w.history.Begin(values, f.layout.Width, p)
	defer w.history.End()
	body, saved, outcome := e.History.Write(frames[start:start], len(values)-HeaderBytes-1-how.Margin, how.Address, &w.history, w.coderOf(f))
	switch outcome {
	case history.NoRoom:
		frames, rounding := e.Encode(frames, values, how.Total, p)
		return frames, rounding, 0
	case history.TooLong:
		return frames, segment.Rounding{}, saved
	default:
		f.remembered, f.body = true, body
		f.writeHeader(frames[len(frames):start])
		return frames[:start+len(body)], segment.Rounding{Precision: p}, saved
	}
}

var errNoHistory = errors.New("a frame needs history, which this rank does not keep")

// read fills dst from a frame that is not raw.
func (e *Executor) read(w *workspace, dst []byte, f frame) error {
	switch {
	case !f.remembered:
		return w.coderOf(f).Read(dst, f.body, f.layout)
	case e.History == nil:
		return errNoHistory
	}
	defer w.history.End()
	return e.History.Read(dst, f.envelope, f.body, &w.history, w.coderOf(f), f.layout)
}
