//go:build cgo && linux

// Command core is libskein-core.so: the part of the drop-in that the C shim loads
// in MPI_Init. Every exported function runs on the program's own thread, and only
// that thread calls MPI.
package main

// #include "protocol.h"
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"runtime/cgo"
	"runtime/debug"

	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// Go's processors, in a program with one thread in MPI and with many. A thread that
// waits in MPI keeps its processor for some milliseconds, so there must be enough
// even on one core; one for each core would let the collector start as many threads.
const (
	processors         = 2
	threadedProcessors = 16
)

// gcPercent keeps the heap close to what is live. Collections are rare all the
// same, since calls on a communicator that is in use allocate nothing.
const gcPercent = 25

// theJob is set by skeinCoreStart, before any other call.
var theJob *job

func main() {}

// skeinCoreReady returns once the runtime has started.
//
//export skeinCoreReady
func skeinCoreReady() {
	runtime.GOMAXPROCS(processors)
	debug.SetGCPercent(gcPercent)
}

//export skeinCoreStart
func skeinCoreStart(shared *C.struct_shared) C.enum_outcome {
	lib, err := libmpi.Resident()
	if err != nil {
		shared.warning = C.CString(err.Error())
		return C.UNKNOWN_MPI
	}
	theJob = &job{lib: lib, shared: shared}
	agreed, err := theJob.start()
	theJob.check("MPI_Init", err)
	if !agreed {
		return C.BAD_SETTINGS
	}
	if theJob.guest.World().Concurrent() {
		runtime.GOMAXPROCS(threadedProcessors)
	}
	return C.STARTED
}

//export skeinCoreBegin
func skeinCoreBegin(args *C.struct_call) C.enum_next {
	var err error
	if args.state == nil {
		args.state, err = theJob.attach(uintptr(args.comm))
		theJob.check("inspecting a communicator", err)
	}
	c := communicatorOf(args.state.core)
	next, err := c.begin(args)
	theJob.check(c.request.Call.String(), err)
	return next
}

//export skeinCoreEnd
func skeinCoreEnd(args *C.struct_call) {
	c := communicatorOf(args.state.core)
	theJob.check(c.request.Call.String(), c.end())
}

//export skeinCoreForget
func skeinCoreForget(handle C.word) {
	theJob.check("MPI_Comm_free", communicatorOf(handle).close())
	cgo.Handle(handle).Delete()
}

//export skeinCoreStop
func skeinCoreStop() { theJob.check("MPI_Finalize", theJob.stop()) }

func communicatorOf(handle C.word) *communicator { return cgo.Handle(handle).Value().(*communicator) }

// check ends the job on a failure, since other ranks may be waiting for this one.
func (j *job) check(doing string, err error) {
	if err != nil {
		say("rank %d: %s: %v", j.rank, doing, err)
		mpi.Abort(j.lib, 1)
	}
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "skein: "+format+"\n", args...) }
