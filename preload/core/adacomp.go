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
	"github.com/skein-hpc/skein/internal/comm"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

const floatBytes = 4

// adaCompMinBytes is a size below which AdaComp's rules compress nothing.
func adaCompMinBytes(a *config.AdaComp) int {
	if a == nil {
		return math.MaxInt
	}
	if tier, _ := a.Tier(config.Bcast, 0); tier != config.Raw {
		return 0
	}
	return floatBytes * a.ThresholdLossless
}

// adaCompCovers takes in every Bcast, since its ranks may name different types.
func adaCompCovers(call config.Call, float bool) bool {
	return call == config.Bcast || float && (call == config.Allreduce || call == config.Reduce)
}

// applyAdaComp forces the request's path, if AdaComp's rules cover it.
func (c *communicator) applyAdaComp() {
	a, r := c.job.settings.AdaComp, &c.request
	float := c.datatype().element == c.job.lib.Handle(abi.Float)
	if a == nil || !adaCompCovers(r.Call, float) {
		return
	}
	tier, pipelined := a.Tier(r.Call, r.Bytes/floatBytes)
	switch {
	case tier == config.Raw || r.Bytes == 0:
		r.Force = comm.Plain
	case tier == config.Lossy && float:
		r.Force, r.Bound = comm.Fast, codec.Abs(a.ErrorBound)
	case a.ZstdLevel > 1:
		r.Force, tier = comm.Dense, config.Lossless
	default:
		r.Force, tier = comm.Fast, config.Lossless
	}
	if pipelined {
		r.MinPieces = a.PipelineChunks
	}
	r.MeasureError = c.line.wanted && c.rank == 0
	c.line.tier, c.line.pipelined = tier, pipelined
}

// verboseLine is what ADACOMP_VERBOSE prints of the call in progress.
type verboseLine struct {
	wanted, pipelined bool
	tier              config.Tier
	count             int
}

func (c *communicator) prepareLine(args *C.struct_call) {
	j := c.job
	float := uintptr(args.send._type&j.shared.handle_mask) == j.lib.Handle(abi.Float)
	a := j.settings.AdaComp
	c.line = verboseLine{
		wanted: a != nil && a.Verbose && adaCompCovers(c.request.Call, float),
		count:  int(args.send.count),
	}
}

// printLine is collective for a compressed call, whose ratio is that of all ranks'
// messages: rank 0 may have sent none.
func (c *communicator) printLine() error {
	if !c.line.wanted {
		return nil
	}
	line := report.AdaCompLine{Call: c.request.Call, Count: c.line.count, Time: time.Since(c.start)}
	if c.call != nil && !c.call.Plain() {
		stats := c.call.Stats()
		line.Tier, line.Pipelined = c.line.tier, c.line.pipelined
		sent := []int64{stats.Raw, stats.Wire}
		if err := c.shadow.Reduce(memory.Bytes(sent), memory.Bytes(sent), transport.Int64, transport.Sum, 0); err != nil {
			return err
		}
		line.Raw, line.Wire, line.MaxError = sent[0], sent[1], stats.MaxError
	}
	if c.rank == 0 {
		printToStdout(line.String() + "\n")
	}
	return nil
}

// printToStdout goes through C's stream, to keep its place among the program's own lines.
func printToStdout(s string) {
	text := C.CString(s)
	defer C.free(unsafe.Pointer(text))
	C.fputs(text, C.stdout)
	C.fflush(C.stdout)
}
