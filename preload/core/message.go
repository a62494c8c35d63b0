//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/preload/internal/datatype"
)

// prepareSend rounds a send into its copy, if it has one and holds floats, and reads it for the report. A send
// that MPI would refuse, or whose buffer cannot be read for want of memory, is left as it is.
func (j *job) prepareSend(m *C.struct_message) error {
	t, valid := j.descriptions.of(&m.side, false)
	if !valid {
		m.why = C.OTHER
		return nil
	}
	if t.Width == 0 && m.side.derived != nil {
		atomic.StoreInt32((*int32)(unsafe.Pointer(&m.side.derived.holds_no_floats)), 1)
	}
	if m.copy == nil && m.sampled == 0 {
		return nil
	}
	var stage datatype.Stage
	defer stage.Release()
	part, unreadable := stage.OpenForLater(j.types, &t, uintptr(m.side.buffer), int(m.side.count), false)
	if unreadable != nil {
		return nil // MPI can still send the buffer itself.
	}
	open := func() (engine.Buffer, error) { return bufferOf(part), stage.Load() }
	if j.observing() {
		return j.engine.Observe(engine.SendDestination(int(m.peer)), int(m.bytes), t.Width, open)
	}
	buffer, err := open()
	if err != nil {
		return err
	}
	send := engine.Send{Buffer: buffer, Width: t.Width, Bound: j.settings.BoundFor(config.Send), Peer: int(m.peer)}
	if m.copy != nil {
		send.Copy = unsafe.Slice((*byte)(m.copy), m.bytes)
	}
	rounded, counted, err := j.engine.PrepareSend(&send)
	if counted {
		m.why = C.NO_REASON
	}
	if rounded {
		j.describeCopy(m, &t)
	}
	return err
}

// describeCopy gives the copy the predefined type that the original is made of, or MPI_BYTE if it mixes several.
func (j *job) describeCopy(m *C.struct_message, original *datatype.Type) {
	element, _ := j.types.Describe(cmp.Or(original.Element, j.lib.Handle(abi.Byte)), 0, true)
	m.copy_type, m.copy_count = C.word(element.Handle), C.int(int(m.bytes)/element.Size)
}
