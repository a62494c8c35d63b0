package engine

import (
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/memory"
)

// Data is one rank's buffers for a call. A task uses the buffers until it is closed. It copies the lists In and Out,
// which the caller may reuse at once.
type Data struct {
	// Width is the length of a float, 4 or 8. Zero means bytes of another type, which
	// move exactly and cannot be summed.
	Width int
	Root  int
	// In and Out are the parts that the call's [plan.Pattern] has. A Bcast needs Out
	// alone. The root's own part of a Gather or a Scatter in place may be empty on one side.
	In, Out []Buffer
	// Links gives the parts their peers in a call among neighbors. The task keeps it.
	Links []plan.Link
	// InPlace says that the input lies in the output, or in a ReduceScatter that the
	// output lies at the start of the input. Otherwise buffers that are the same memory
	// work too, and others must not overlap.
	InPlace bool
	Options
}

// Options change how a task runs. The zero value leaves that to the selector and the plan.
type Options struct {
	// Level, unless it is LevelAuto, is the level at which this rank encodes, whatever the settings say.
	Level config.Level
	// MinPieces is the least number of pieces that the data is cut into. All ranks give the same.
	MinPieces int
	// MeasureError asks for [Stats.MaxError], which costs a pass over the values.
	MeasureError bool
}

// Buffer is one part of a call. Its bytes are either contiguous, in Bytes, or Scattered.
type Buffer struct {
	Bytes     []byte
	Scattered Scattered
	Length    int
}

// Direct makes a Buffer of contiguous bytes.
func Direct(b []byte) Buffer { return Buffer{Bytes: b, Length: len(b)} }

// ReadAt copies some of the buffer out.
func (b Buffer) ReadAt(buf []byte, offset int) error {
	if b.Scattered != nil {
		return b.Scattered.ReadAt(buf, offset)
	}
	copy(buf, b.Bytes[offset:])
	return nil
}

func (b Buffer) overlaps(other []byte) bool { return memory.Overlap(b.Bytes, other) }

// Scattered is data that must be copied to be read or written, such as that of a derived
// type. Offsets count its bytes as if they were packed.
type Scattered interface {
	ReadAt(buf []byte, offset int) error
	WriteAt(buf []byte, offset int) error
}

// Stats describes one rank's part in a call.
type Stats struct {
	// Raw and Wire are the bytes sent to other hosts, before and after compression.
	Raw, Wire int64
	// Bound is the largest absolute bound that a result was held to. Under a pointwise
	// bound that costs a pass, which is made only for a report or Options.MeasureError.
	Bound float64
	// MaxError is the largest absolute error that this rank's encoding made.
	MaxError float64
}
