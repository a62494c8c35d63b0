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

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/config/adacomp"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

// instructForAdaComp tells the shim of AdaComp's rules. It comes before the instructions for each call.
func (j *job) instructForAdaComp() {
	if s, rules := j.shared, j.settings.AdaComp; rules != nil {
		s.adacomp, s.adacomp_verbose, s.adacomp_min_bytes = 1, flag(rules.Verbose), C.int64_t(rules.MinBytes())
	}
}

// adaCompThreshold is the least size at which AdaComp's rules compress such a call, or math.MaxInt.
func (j *job) adaCompThreshold(call config.Call) int {
	if rules := j.settings.AdaComp; rules != nil && (call == config.Allreduce || call == config.Reduce || call == config.Bcast) {
		return rules.MinBytes()
	}
	return math.MaxInt
}

// applyAdaComp sets the bound and the options of a blocking call, if AdaComp's rules cover it. The shim has already
// left to MPI the calls that are too short for them. It returns the call's line, if one is to be printed.
func (c *communicator) applyAdaComp(r *engine.Request, args *C.struct_call) *adacomp.Line {
	if c.data.Options = (engine.Options{}); args.adacomp == 0 {
		return nil
	}
	rules, floats := c.job.settings.AdaComp, c.datatype().Element == c.job.lib.Handle(abi.Float)
	t := rules.Treat(adacomp.Call{Bytes: r.Bytes, Floats: floats, Allreduce: r.Call == config.Allreduce})
	r.Bound, c.data.Options = t.Bound, engine.Options{Level: config.LevelOf(t.Level), MinPieces: t.Pieces, MeasureError: rules.Verbose && c.rank == 0}
	if !rules.Verbose {
		return nil
	}
	line := rawLine(args, 0)
	line.Treatment = t
	return &line
}

func rawLine(args *C.struct_call, elapsed time.Duration) adacomp.Line {
	return adacomp.Line{Call: callOf(args).String(), Count: int(args.send.count), Time: elapsed}
}

// skeinCorePrintRaw prints AdaComp's line for a call that was not compressed.
//
//export skeinCorePrintRaw
func skeinCorePrintRaw(args *C.struct_call, nanoseconds C.int64_t) {
	if args.state.rank == 0 {
		printLine(rawLine(args, time.Duration(nanoseconds)))
	}
}

// printCompressed has rank 0 print AdaComp's line for a compressed call. It is collective, since the ratio is that of
// all ranks' messages: rank 0 may have sent none.
func (c *communicator) printCompressed(line *adacomp.Line, stats engine.Stats) error {
	sent := []int64{stats.Raw, stats.Wire}
	if err := c.context.Sum(sent); err != nil {
		return err
	}
	if line.Raw, line.Wire, line.MaxError = sent[0], sent[1], stats.MaxError; c.rank == 0 {
		printLine(*line)
	}
	return nil
}

// printLine prints through C's stdout, so that the line keeps its place among the program's own.
func printLine(line adacomp.Line) {
	text := C.CString(line.String() + "\n")
	defer C.free(unsafe.Pointer(text))
	C.fputs(text, C.stdout)
	C.fflush(C.stdout)
}
