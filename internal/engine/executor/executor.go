// Package executor runs the codec's steps of a call: it turns values into frames,
// and frames into values or sums. It knows nothing of messages.
package executor

import (
	"math"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/memory"
)

// Executor encodes and decodes for one call, on one goroutine at a time. It must be released.
type Executor struct {
	// Width is the length of a float, or zero for bytes of another type.
	Width int
	// Guessed says that Width is only [structured.FindWords]' guess. The values are then coded exactly, in whatever
	// layout suits them, as they are if Width is zero.
	Guessed bool
	// Peer is the rank that the next values are for. Values for one peer are likely to have the same layout.
	Peer  int
	Bound codec.Bound
	Level codec.Level
	// History is nil if the rank keeps no history.
	History *history.Cache

	held  *workspace // kept from the first encoding on, since what the coder learns serves the next
	begun int        // the width of the values that the coder has learnt from
}

type workspace struct {
	untyped untypedCoder // its field Floats codes floats too
	history series.Coder
	decoded []byte
}

var workspaces = memory.FreeList[workspace]{Limit: 256}

func newWorkspace() *workspace { return new(workspace) }

func (w *workspace) room(bytes int) []byte {
	w.decoded = slices.Grow(w.decoded[:0], bytes)
	return w.decoded[:bytes]
}

func (e *Executor) borrow() *workspace {
	if e.held != nil {
		return e.held
	}
	return workspaces.Take(newWorkspace)
}

func (e *Executor) giveBack(w *workspace) {
	if w != e.held {
		workspaces.Put(w)
	}
}

// Release gives the executor's workspace back, at the end of its call.
func (e *Executor) Release() {
	if e.held != nil {
		workspaces.Put(e.held)
		e.held, e.begun = nil, 0
	}
}

// Room is the most that Encode writes for this many bytes of values, together with a Wrap of any last bytes that are
// no whole word.
func Room(bytes int) int { return bytes + bytes/1000 + 3*HeaderBytes }

// Encode appends a frame of values, which come from a part of total bytes, and says how they were rounded. frames must
// have [Room] to spare. It appends nothing if the frame would be no shorter than the values.
func (e *Executor) Encode(frames, values []byte, total int, p segment.Precision) ([]byte, segment.Rounding) {
	f, ok := e.prepare(values, total)
	if !ok {
		return frames, segment.Rounding{}
	}
	start := len(frames) + HeaderBytes
	body, rounding := e.held.coderOf(f).Append(frames[start:start], values, f.layout.Width, p)
	if HeaderBytes+len(body) >= len(values) {
		return frames, segment.Rounding{}
	}
	f.body = body
	f.writeHeader(frames[len(frames):start])
	return frames[:start+len(body)], rounding
}

// prepare readies the workspace for encoding values, and gives their frame without its body. It reports false if
// there are no values, or if they are floats and the last is not whole.
func (e *Executor) prepare(values []byte, total int) (_ frame, ok bool) {
	width, level := e.Width, segment.Level(e.Level)
	if len(values) == 0 || width != 0 && len(values)%width != 0 {
		return frame{}, false
	}
	if e.held == nil {
		e.held = e.borrow()
	}
	if width == 0 || e.Guessed {
		e.held.untyped.hints, e.begun = structured.Hints{Level: level, Peer: e.Peer, Width: width, Total: total}, 0
		return frame{plain: len(values), layout: segment.Layout{Width: width}, untyped: true}, true
	}
	if width != e.begun {
		e.held.untyped.Floats.Begin(total/width, level)
		e.begun = width
	}
	return frame{plain: len(values), layout: segment.LayoutOf(width, level)}, true
}

// Decode fills dst from frames, which cannot be trusted.
func (e *Executor) Decode(dst, frames []byte) error {
	w := e.borrow()
	defer e.giveBack(w)
	for {
		f, rest, err := nextFrame(frames, len(dst))
		if err != nil {
			return err
		}
		if f.raw() {
			copy(dst, f.body)
		} else if err := e.read(w, dst[:f.plain], f); err != nil {
			return err
		}
		if dst, frames = dst[f.plain:], rest; len(dst) == 0 {
			return nil
		}
	}
}

// Add sets dst to the sum of a term and the values of one frame. dst may be the term's own values.
func (e *Executor) Add(dst []byte, t segment.Term, frames []byte) error {
	f, rest, err := nextFrame(frames, len(dst))
	if err != nil || len(rest) > 0 {
		return errHeader
	}
	w := e.borrow()
	defer e.giveBack(w)
	if f.layout.Width == e.Width && !f.remembered && !f.untyped && e.Bound.Kind() != codec.KindPointwise {
		return w.untyped.Floats.Add(dst, t, f.body, f.layout)
	}
	a, b := t.Rounding.Apply(dst, t.Values, e.Width), f.body
	if !f.raw() {
		b = w.room(len(dst))
		if err := e.read(w, b, f); err != nil {
			return err
		}
	}
	if t.Last {
		a, b = b, a
	}
	if e.Width == 4 {
		addWithin[float32](dst, a, b, e.Bound, math.MaxFloat32)
	} else {
		addWithin[float64](dst, a, b, e.Bound, math.MaxFloat64)
	}
	return nil
}

// LargestError is the most that a rounding moves any of some values.
func (e *Executor) LargestError(values []byte, r segment.Rounding) float64 {
	w := e.borrow()
	defer e.giveBack(w)
	rounded := r.Apply(w.room(len(values)), values, e.Width)
	if e.Width == 4 {
		return largestDifference(memory.View[float32](values), memory.View[float32](rounded))
	}
	return largestDifference(memory.View[float64](values), memory.View[float64](rounded))
}

// LargestMagnitude is the largest magnitude among the values that are finite.
func (e *Executor) LargestMagnitude(values []byte) float64 {
	if e.Width == 4 {
		return magnitudeOf(memory.View[float32](values))
	}
	return magnitudeOf(memory.View[float64](values))
}
