//go:build cgo && linux

package main

// #include <stdlib.h>
// #include "protocol.h"
import "C"

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
	"github.com/skein-hpc/skein/internal/transport/plain"
	"github.com/skein-hpc/skein/preload/internal/datatype"
	"github.com/skein-hpc/skein/preload/internal/reserve"
)

// reserveBytes of address space are held for when the program has left too little, beside room for history.
// They suffice for one more arena of Go's heap (64 MiB), a few threads, and the engine's buffers.
const reserveBytes = 192 << 20

// job is this rank's state between MPI_Init and MPI_Finalize.
type job struct {
	lib          *libmpi.Library
	shared       *C.struct_shared
	mpi          *mpi.DropIn
	rank         int
	settings     config.Settings
	counters     *report.Counters // nil without a report
	reporter     *engine.Reporter // likewise
	engine       *engine.Job
	sockets      sockets
	types        *datatype.Catalog
	descriptions descriptions
	aliasing     mpi.Aliasing
	pending      background
	stalls       stallWatch
	scratch      atomic.Int64 // the bytes that the communicators hold for plans that know the hosts
}

// getenv reads libc's environment, which has what the program has set since it started. [os.Getenv] does not see that.
func getenv(name string) string {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.GoString(C.getenv(cName))
}

// start sets the core up, in MPI_Init, and is collective. If the settings are bad, one rank says why, and all return
// false.
func (j *job) start() (agreed bool, err error) {
	j.pending.Count = (*atomic.Int32)(unsafe.Pointer(&j.shared.pending)) // The shim reads it too.
	libmpi.Surround(unsafe.Pointer(j.shared.calling), unsafe.Pointer(j.shared.waiting))
	if j.mpi, err = mpi.NewDropIn(j.lib, byHostTag+1); err != nil {
		return false, err
	}
	j.rank = j.mpi.World().Rank()
	if agreed, err := j.agree(); !agreed || err != nil {
		return false, err
	}
	if j.rank == 0 {
		if notice := j.settings.Notice(); notice != "" {
			say("%s", notice)
		}
		for _, warning := range j.settings.Warnings() {
			say("%s", warning)
		}
	}
	reserve.Hold(reserveBytes + min(j.settings.History, reserveBytes))
	if j.settings.Report != "" {
		j.counters = new(report.Counters)
	}
	if j.aliasing, err = j.mpi.Aliasing(); err != nil {
		return false, err
	}
	j.types = datatype.NewCatalog(j.lib, j.mpi.Raw(), int(j.settings.BytesAs))
	j.descriptions.Catalog, j.descriptions.unheard = j.types, j.shared.threaded != 0 && j.lib.UnlocksForAttributes()
	j.shared.types_unheard = flag(j.descriptions.unheard)
	j.engine = engine.NewJob(&j.settings, j.counters, channel.NewPool(true))
	j.engine.SumsThroughARoot, j.engine.Allgathers = j.lib.SumsThroughARoot, j.lib.Allgathers
	j.engine.SetCores(j.mpi.Cores())
	j.engine.MonitorLosses(func(line string) {
		if j.rank == 0 {
			say("%s", line)
		}
	})
	if j.observing() {
		j.engine.StartObserving(j.rank)
	}
	if err := j.engine.Measure(j.mpi.World()); err != nil {
		return false, err
	}
	if j.engine.UsesHistory() && !j.oneHost(j.mpi.World().Hosts()) {
		j.engine.KeepHistory(j.mpi.World(), C.HISTORY_TAG, slab)
	}
	if err := j.startSockets(); err != nil {
		return false, err
	}
	if j.counters != nil {
		j.startReport()
	}
	j.instructShim()
	return true, j.arrangeProgress()
}

// agree reads the settings, and reports whether they are valid and the same on all ranks. It is collective.
func (j *job) agree() (bool, error) {
	var fault error
	j.settings, fault = config.LoadDropIn(getenv, j.shared.as_adacomp != 0)
	first, err := engine.FirstSettings(j.mpi.World(), &j.settings)
	if err != nil {
		return false, err
	}
	if fault == nil {
		fault = j.settings.Compare(j.rank, first)
	}

	nobody := j.mpi.World().Size()
	speaker := []int{nobody}
	if fault != nil {
		speaker[0] = j.rank
	}
	lowest := plain.Reduction{Width: memory.SizeOf[int](), Combiner: plain.Builtin(transport.Int64, transport.Min)}
	if err := plain.New(j.mpi.World()).Allreduce(memory.Bytes(speaker), memory.Bytes(speaker), lowest); err != nil {
		return false, err
	}
	if speaker[0] == j.rank {
		say("%v", fault)
	}
	return speaker[0] == nobody, nil
}

// offerForms tells the shim which forms of a call the settings leave to MPI, and reports whether
// the engine may take any.
func (j *job) offerForms(call config.Call) (offered bool) {
	for i, blocking := range [2]bool{true, false} {
		why, left := j.engine.LeftToMPI(call, blocking, j.mpi.World().Size())
		if j.shared.left_to_mpi[call][i] = C.NO_REASON; left {
			j.shared.left_to_mpi[call][i] = C.enum_reason(why)
		} else if call.HasForm(blocking) {
			offered = true
			j.pending.possible = j.pending.possible || !blocking && j.shared.threshold[call] != math.MaxInt
		}
	}
	return offered
}

// stop ends the core's work and writes the report, in MPI_Finalize. It is collective.
func (j *job) stop() error {
	j.drain()
	if err := j.engine.Close(); err != nil {
		return err
	}
	if err := j.engine.FinishWarnings(j.mpi.World()); err != nil {
		return err
	}
	unwritten, err := j.reporter.Finish()
	if unwritten != nil { // The run itself succeeded, so this must not abort it.
		say("%v", unwritten)
	}
	if err != nil {
		return err
	}
	return j.stopSockets()
}
