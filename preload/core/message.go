//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"errors"
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/memory/libc"
	"github.com/skein-hpc/skein/preload/internal/datatype"
)

type cMessage = C.struct_message

// message is the buffer of a point-to-point call, and what travels for it. The shim does all
// that concerns MPI's matching and requests.
type message struct {
	job *job
	*cMessage
}

// openBuffer is a buffer with gaps, which is kept since the program may free its type.
type openBuffer struct {
	stage datatype.Stage
	part  datatype.Part
}

func (m message) run(errand C.enum_errand) (valid bool, err error) {
	switch errand {
	case C.OPEN_TO_SEND, C.OPEN_TO_RECEIVE:
		return m.open(errand == C.OPEN_TO_RECEIVE)
	case C.CLOSE:
		m.opened().stage.Release()
		cgo.Handle(m.core).Delete()
		m.core = 0
	case C.PACK:
		err = m.withBuffer(int(m.bytes), false, m.pack)
	case C.OBSERVE:
		err = m.withBuffer(int(m.bytes), false, m.observe)
	case C.COPY:
		err = m.withBuffer(int(m.bytes), false, func(b engine.Buffer) error { return b.ReadAt(m.onWire(), 0) })
	case C.INSPECT:
		if label, is := m.job.courier.Recognize(m.onWire()); is {
			m.bytes, m.ticket = C.int64_t(label.Bytes), C.uint32_t(label.Ticket)
		}
	case C.UNPACK:
		err = m.unpack()
	case C.UNMARK:
		err = m.withBuffer(engine.MarkBytes, true, m.job.courier.Unmark)
	}
	return true, err
}

func (m message) onWire() []byte { return unsafe.Slice((*byte)(m.wire), m.length) }

func (m message) opened() *openBuffer { return cgo.Handle(m.core).Value().(*openBuffer) }

func (m message) open(written bool) (valid bool, err error) {
	t, valid := argument{cSide: &m.side}.describe(m.job.types, false)
	if !valid {
		return false, nil
	}
	if m.width = C.int(t.Width); t.Dense {
		atomic.StoreInt32((*int32)(unsafe.Pointer(&m.side.derived.width)), int32(t.Width))
		atomic.StoreInt32((*int32)(unsafe.Pointer(&m.side.derived.dense)), 1)
		return true, nil
	}
	b := new(openBuffer)
	m.core = C.word(cgo.NewHandle(b))
	b.part, err = b.stage.OpenForLater(m.job.types, &t, uintptr(m.side.buffer), int(m.side.count), written)
	return true, err
}

// withBuffer lends the buffer, or at least so many of its first bytes. What f does not write stays as it was.
func (m message) withBuffer(bytes int, written bool, f func(engine.Buffer) error) (err error) {
	var own openBuffer
	b := &own
	if m.core != 0 {
		b = m.opened()
	} else {
		defer own.stage.Release()
		t, _ := m.job.types.Describe(uintptr(m.job.shared.byte_type), 0, true)
		own.part, err = own.stage.OpenForLater(m.job.types, &t, uintptr(m.side.buffer), min(bytes, int(m.bytes)), written)
	}
	if err = errors.Join(err, b.stage.Load()); err != nil {
		return err
	}
	return errors.Join(f(bufferOf(b.part)), b.stage.Store())
}

func (m message) pack(b engine.Buffer) error {
	room := libc.Alloc(engine.ParcelRoom(min(b.Length, engine.LongestMessage)))
	if m.lease = 0; room == nil {
		return nil // The original needs no memory.
	}
	parcel, lease, err := m.job.courier.Pack(room, &engine.Outgoing{
		Buffer: b, Width: int(m.width), Bound: m.job.settings.BoundFor(config.Send), Peer: int(m.peer), Ticket: uint32(m.ticket), Leased: true,
	})
	if m.lease = C.int(lease); parcel == nil {
		libc.Free(room)
	}
	m.wire, m.length = unsafe.Pointer(unsafe.SliceData(parcel)), C.int64_t(len(parcel))
	return err
}

func (m message) unpack() error {
	if m.wire != nil {
		return m.unpackFrom(m.onWire())
	}
	return m.withBuffer(int(m.length), false, func(b engine.Buffer) error {
		came := b.Bytes
		if b.Scattered != nil {
			came = make([]byte, b.Length)
			if err := b.ReadAt(came, 0); err != nil {
				return err
			}
		}
		return m.unpackFrom(came)
	})
}

func (m message) unpackFrom(came []byte) error {
	courier := m.job.courier
	if label, is := courier.Recognize(came); is {
		m.length = C.int64_t(label.Bytes)
		return m.withBuffer(label.Bytes, true, func(b engine.Buffer) error { return courier.Unpack(b, came, label) })
	}
	if m.wire == nil {
		return nil
	}
	return m.withBuffer(len(came), true, func(b engine.Buffer) error { return b.WriteAt(came[:min(len(came), b.Length)], 0) })
}
