// Package adacomp holds the rules of AdaComp, a preloaded library that Skein can stand in
// for: how its settings treat a call, and the line that it prints. Package config reads
// the settings, and preload/shim/coll/adacomp.h picks the calls that they cover.
package adacomp

import (
	"fmt"
	"math"

	"github.com/skein-hpc/skein/codec"
)

// The values of Rules.Mode.
const (
	ModePlain = iota
	ModeLossless
	ModeLossy
	ModeAdaptive
	ModePipelined
)

const floatBytes = 4

// Rules are AdaComp's settings. Thresholds count float32 elements.
type Rules struct {
	Mode              int
	ThresholdLossless int
	ThresholdLossy    int
	ThresholdPipeline int
	PipelineChunks    int     // at least 2
	ErrorBound        float64 // absolute
	ZstdLevel         int
	Verbose           bool
}

// Default is the rules when nothing is set.
func Default() *Rules {
	return &Rules{
		Mode: ModeAdaptive, ThresholdLossless: 2048, ThresholdLossy: 32768, ThresholdPipeline: 65536,
		PipelineChunks: 4, ErrorBound: 1e-4, ZstdLevel: 1,
	}
}

// Notice tells the user that results may be lossy. It is empty if they cannot be.
func (r *Rules) Notice() string {
	if r.Mode < ModeLossy || r.ErrorBound == 0 {
		return ""
	}
	return fmt.Sprintf("lossy compression is on under AdaComp's rules: mode %d, bound %v on MPI_FLOAT in allreduce,reduce,bcast",
		r.Mode, codec.Abs(r.ErrorBound))
}

// MinBytes is the size below which calls are raw, or math.MaxInt if all are.
func (r *Rules) MinBytes() int {
	switch r.Mode {
	case ModePlain:
		return math.MaxInt
	case ModeLossless, ModeLossy:
		return 1
	default:
		return max(floatBytes*r.ThresholdLossless, 1)
	}
}

// Call is an Allreduce, a Reduce or a Bcast.
type Call struct {
	Bytes     int
	Floats    bool // its type is MPI_FLOAT
	Allreduce bool
}

// Treatment is what becomes of a call. The zero value leaves it raw.
type Treatment struct {
	Compressed, Lossy bool
	Level             codec.Level
	Bound             codec.Bound
	Pieces            int // the least number of pieces, if the call is pipelined
}

// Treat applies the rules to one call.
func (r *Rules) Treat(c Call) Treatment {
	if c.Bytes < r.MinBytes() {
		return Treatment{}
	}
	t, count := Treatment{Compressed: true, Level: codec.Fast}, c.Bytes/floatBytes
	switch {
	case c.Floats && (r.Mode == ModeLossy || r.Mode > ModeLossy && count >= r.ThresholdLossy):
		t.Lossy, t.Bound = true, codec.Abs(r.ErrorBound)
	case r.ZstdLevel > 1:
		t.Level = codec.Dense
	}
	if r.Mode == ModePipelined && c.Allreduce && count >= r.ThresholdPipeline {
		t.Pieces = r.PipelineChunks
	}
	return t
}
