//go:build cgo && linux

// Command core is libskein-core.so: the part of the drop-in that the C shim loads
// in MPI_Init. Every exported function runs on the program's own thread. No other
// thread calls MPI, unless the program has MPI_THREAD_MULTIPLE.
package main

// #include "protocol.h"
import "C"

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/cgo"
	"runtime/debug"
	"syscall"

	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// These are GOMAXPROCS in a program with one thread in MPI, and in one with many. A thread that waits in
// MPI keeps its Go processor for some milliseconds, so there must be spare ones even on one core. One for
// each core would let the garbage collector start as many threads.
const (
	processors         = 2
	threadedProcessors = 16
)

// gcPercent keeps the heap close to what is live. Collections are rare all the same, since calls on a communicator that
// is in use allocate nothing. firstGCPercent puts the first off until the heap has 4 MB, and so keeps it out of MPI_Init.
const firstGCPercent, gcPercent = 100, 25

// theJob is set by skeinCoreStart, before any other call.
var theJob *job

func main() {}

// skeinCoreReady returns once the runtime has started.
//
//export skeinCoreReady
func skeinCoreReady() {
	runtime.GOMAXPROCS(processors)
	debug.SetGCPercent(firstGCPercent) // GOGC is not meant for the core.
	// Otherwise Go would end the process for a broken stderr. The program's action for the signal stays.
	signal.Ignore(syscall.SIGPIPE)
}

// skeinCoreVisit only makes the runtime know the calling thread.
//
//export skeinCoreVisit
func skeinCoreVisit() {}

// skeinCoreStart reads the settings and fills in shared. It is collective.
//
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
	if !theJob.observing() { // The observer's heap grows all through a run, and each collection stalls the rank.
		runtime.AddCleanup(new(*int), func(int) { debug.SetGCPercent(gcPercent) }, 0)
	}
	if shared.threaded != 0 {
		runtime.GOMAXPROCS(threadedProcessors)
	}
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + theJob.engine.Workers())
	if shared.may_pay != 0 {
		theJob.stalls.watch(theJob.rank, int(shared.world_size))
	}
	return C.STARTED
}

// skeinCoreStop writes the report. It is collective.
//
//export skeinCoreStop
func skeinCoreStop() { theJob.check("MPI_Finalize", theJob.stop()) }

// skeinCoreAbandon writes a partial report, before MPI_Abort.
//
//export skeinCoreAbandon
func skeinCoreAbandon() { theJob.abandon() }

// skeinCoreAttach gives the state of a communicator, in memory from malloc. It does not
// communicate. sameGroup is that of another with the same ranks, or nil.
//
//export skeinCoreAttach
func skeinCoreAttach(handle C.word, sameGroup *C.struct_communicator) *C.struct_communicator {
	state, err := theJob.attach(uintptr(handle), sameGroup)
	theJob.check("inspecting a communicator", err)
	return state
}

// skeinCoreAgree has a communicator's ranks tell each other their context numbers. It is collective.
//
//export skeinCoreAgree
func skeinCoreAgree(state *C.struct_communicator) {
	theJob.stalls.enter()
	defer theJob.stalls.leave()
	theJob.check("making a communicator", communicatorOf(state).agree(state))
}

// skeinCoreForget drops the core's state of a communicator that has been freed.
//
//export skeinCoreForget
func skeinCoreForget(handle C.word) {
	cgo.Handle(handle).Value().(*communicator).close()
	cgo.Handle(handle).Delete()
}

// skeinCoreForgetType drops the description of a datatype that has been freed.
//
//export skeinCoreForgetType
func skeinCoreForgetType(handle C.word) { cgo.Handle(handle).Delete() }

// skeinCoreBegin makes or starts a call if it is to be compressed, and says what the shim does next.
//
//export skeinCoreBegin
func skeinCoreBegin(args *C.struct_call) C.enum_next {
	theJob.stalls.enter()
	defer theJob.stalls.leave()
	next, err := communicatorOf(args.state).begin(args)
	theJob.check(callOf(args).String(), err)
	return next
}

// skeinCoreEnd follows a call of MPI's own that is being timed or observed.
//
//export skeinCoreEnd
func skeinCoreEnd(args *C.struct_call) {
	theJob.stalls.enter()
	defer theJob.stalls.leave()
	theJob.check(callOf(args).String(), communicatorOf(args.state).end(args))
}

// skeinCorePlan renews a route whose calls are used up, which is collective, and gives it the plan for the call's root.
//
//export skeinCorePlan
func skeinCorePlan(args *C.struct_call, route *C.struct_route) {
	theJob.stalls.enter()
	defer theJob.stalls.leave()
	theJob.check("planning a collective", communicatorOf(args.state).byHost.plan(args, route))
}

// persistent is a persistent collective that the core runs or observes. The shim holds a cgo.Handle of it.
type persistent interface {
	restart() error
	release()
}

// skeinCoreRestart follows MPI_Start of a persistent call, or comes before that of one that is observed.
//
//export skeinCoreRestart
func skeinCoreRestart(handle C.word) {
	theJob.check("MPI_Start", cgo.Handle(handle).Value().(persistent).restart())
}

// skeinCoreRelease follows MPI_Request_free of a persistent call.
//
//export skeinCoreRelease
func skeinCoreRelease(handle C.word) {
	cgo.Handle(handle).Value().(persistent).release()
	cgo.Handle(handle).Delete()
}

// skeinCoreSend rounds a send into its copy, or reads it for an estimate.
//
//export skeinCoreSend
func skeinCoreSend(m *C.struct_message) { theJob.check("a send", theJob.prepareSend(m)) }

// skeinCoreProgress moves the pending non-blocking collectives on.
//
//export skeinCoreProgress
func skeinCoreProgress() { theJob.progress() }

// check ends the job on a failure, since other ranks may be waiting for this one.
func (j *job) check(doing string, err error) {
	if err != nil {
		say("rank %d: %s: %v", j.rank, doing, err)
		j.abandon()
		mpi.Abort(j.lib, 1)
	}
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "skein: "+format+"\n", args...) }
