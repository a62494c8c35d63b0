//go:build cgo && linux

package main

// #include <stdlib.h>
// #include "protocol.h"
import "C"

import (
	"unsafe"

	"github.com/skein-hpc/skein/internal/comm"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
	"github.com/skein-hpc/skein/internal/transport/plain"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// job is this rank's state between MPI_Init and MPI_Finalize.
type job struct {
	lib      *libmpi.Library
	shared   *C.struct_shared
	guest    *mpi.Guest
	rank     int
	settings config.Settings
	counters *report.Counters // nil without a report
	types    *catalog
	aliasing mpi.Aliasing
}

// getenv sees what the program has set since it started, as [os.Getenv] does not.
func getenv(name string) string {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.GoString(C.getenv(cName))
}

// start is collective. If the settings are bad, one rank says why, and all return false.
func (j *job) start() (agreed bool, err error) {
	libmpi.OnWait(unsafe.Pointer(j.shared.waiting))
	if j.guest, err = mpi.NewGuest(j.lib); err != nil {
		return false, err
	}
	j.rank = j.guest.World().Rank()
	if agreed, err := j.agree(); !agreed || err != nil {
		return false, err
	}
	if notice := j.settings.Notice(); notice != "" && j.rank == 0 {
		say("%s", notice)
	}
	if j.settings.Report != "" {
		j.counters = new(report.Counters)
	}
	if j.aliasing, err = j.guest.Aliasing(); err != nil {
		return false, err
	}
	j.types = newCatalog(j.lib, j.guest.World().Raw())
	return true, j.instructShim()
}

func (j *job) agree() (bool, error) {
	var fault error
	j.settings, fault = config.LoadDropIn(getenv, j.shared.as_adacomp != 0)
	first, err := comm.FirstSettings(j.guest.World(), &j.settings)
	if err != nil {
		return false, err
	}
	if fault == nil {
		fault = j.settings.Compare(j.rank, first)
	}

	nobody := j.guest.World().Size()
	speaker := []int{nobody}
	if fault != nil {
		speaker[0] = j.rank
	}
	lowest := plain.Reduction{Width: memory.SizeOf[int](), Combiner: plain.Builtin(transport.Int64, transport.Min)}
	if err := plain.New(j.guest.World()).Allreduce(memory.Bytes(speaker), memory.Bytes(speaker), lowest); err != nil {
		return false, err
	}
	if speaker[0] == j.rank {
		say("%v", fault)
	}
	return speaker[0] == nobody, nil
}

// watching reports whether even calls that pass through must be seen.
func (j *job) watching() bool {
	return j.counters != nil || j.settings.AdaComp != nil && j.settings.AdaComp.Verbose
}

// idle reports whether the settings leave nothing to compress among ranks on the given hosts.
func (j *job) idle(hosts *topology.Hosts) bool {
	s := &j.settings
	return hosts.Ranks() == 1 || s.Mode == config.Off || s.Mode == config.Auto && s.AdaComp == nil && hosts.Count() == 1
}

func (j *job) instructShim() error {
	l, s, world := j.lib, j.shared, j.guest.World()
	var key int32
	onCopy, onDelete := uintptr(unsafe.Pointer(s.decline_copy)), uintptr(unsafe.Pointer(s.forget))
	if err := l.Call(libmpi.CommCreateKeyval, onCopy, onDelete, uintptr(unsafe.Pointer(&key)), 0); err != nil {
		return err
	}
	s.key, s.world_size, s.proc_null = C.int(key), C.int(world.Size()), C.int(l.Constant(abi.ProcNull))
	s.min_bytes = C.int64_t(max(min(j.settings.MinBytes, adaCompMinBytes(j.settings.AdaComp)), 1))
	s.handle_mask, s.in_place = C.word(l.ABI.HandleMask()), C.word(l.Constant(abi.InPlace))
	s.comm_null, s.sum, s.quiet_comm = C.word(l.Handle(abi.CommNull)), C.word(l.Handle(abi.Sum)), C.word(world.Raw())
	s.get_attr, s.pack_size, s.type_size = l.Pointer(libmpi.CommGetAttr), l.Pointer(libmpi.PackSize), l.Pointer(libmpi.TypeSizeX)
	for handle, t := range j.types.predefined {
		*C.type_slot(s, C.word(handle)) = C.struct_type_size{C.word(handle), C.int64_t(t.size)}
	}
	s.watching, s.counting = flag(j.watching()), flag(j.counters != nil)
	s.engaged = flag(j.watching() || !j.idle(world.Hosts()))
	return nil
}

func flag(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

// stop is collective, and writes the report.
func (j *job) stop() error {
	if j.counters == nil {
		return nil
	}
	j.counters.AddPointToPoint(report.Tally{Calls: int64(j.shared.sends), Bytes: int64(j.shared.sent_bytes)})
	document, err := comm.GatherReport(j.guest.World(), &j.settings, j.counters)
	if document != nil {
		// The run itself succeeded, so this must not abort it.
		if err := document.Write(j.settings.Report); err != nil {
			say("%v", err)
		}
	}
	return err
}
