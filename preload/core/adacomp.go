//go:build cgo && linux

package main

// #include <stdio.h>
// #include <stdlib.h>
// #include "protocol.h"
import "C"

import (
	"math"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/report"
)

const floatBytes = 4

// adaCompMinBytes is a size below which AdaComp's rules compress nothing.
func adaCompMinBytes(a *config.AdaComp) int {
	if tier, _ := a.Tier(config.Bcast, math.MaxInt); tier == config.Raw {
		return math.MaxInt
	}
	if tier, _ := a.Tier(config.Bcast, 0); tier != config.Raw {
		return 1
	}
	return floatBytes * a.ThresholdLossless
}

// applyAdaComp forces the path of a call that AdaComp's rules cover, and that is not too
// short for them. It gives the call's line, if one is to be printed.
func (c *communicator) applyAdaComp(r *engine.Request, args *C.struct_call) *report.AdaCompLine {
	a := c.job.settings.AdaComp
	tier, pipelined := a.Tier(r.Call, r.Bytes/floatBytes)
	switch {
	case tier == config.Lossy && c.datatype().Element == uintptr(c.job.shared.float_type):
		r.Force, r.Bound = engine.ForceFast, codec.Abs(a.ErrorBound)
	case a.ZstdLevel > 1:
		r.Force, tier = engine.ForceDense, config.Lossless
	default:
		r.Force, tier = engine.ForceFast, config.Lossless
	}
	if pipelined {
		r.MinPieces = a.PipelineChunks
	}
	if !a.Verbose {
		return nil
	}
	r.MeasureError = c.rank == 0
	line := rawLine(args, 0)
	line.Tier, line.Pipelined = tier, pipelined
	return &line
}

func rawLine(args *C.struct_call, elapsed time.Duration) report.AdaCompLine {
	return report.AdaCompLine{Call: callOf(args), Count: int(args.send.count), Time: elapsed}
}

// printCompressed is collective, since the ratio is that of all ranks' messages: rank 0
// may have sent none.
func (c *communicator) printCompressed(line *report.AdaCompLine, stats engine.Stats) error {
	sent := []int64{stats.Raw, stats.Wire}
	if err := c.context.Sum(sent); err != nil {
		return err
	}
	if line.Raw, line.Wire, line.MaxError = sent[0], sent[1], stats.MaxError; c.rank == 0 {
		printLine(*line)
	}
	return nil
}

// printLine goes through C's stream, to keep its place among the program's own lines.
func printLine(line report.AdaCompLine) {
	text := C.CString(line.String() + "\n")
	defer C.free(unsafe.Pointer(text))
	C.fputs(text, C.stdout)
	C.fflush(C.stdout)
}
