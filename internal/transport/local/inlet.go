package local

import (
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/transport"
)

const (
	cacheLine  = 64
	inletCells = 64
	// inletBytes is the longest message that fits a cell.
	inletBytes = 2*cacheLine - 16
)

// inlet is a ring of short messages that have yet to enter a mailbox. It serves ranks that have a core each. Such a
// message costs one cache line between the cores, where matching it on the sender's costs five or more.
//
// The messages are admitted, in order, by a receiver that polls, and by any sender that cannot use the ring or finds
// a receiver asleep.
type inlet struct {
	cells atomic.Pointer[[inletCells]cell] // nil until the first message
	// sleepers counts the receives and probes that are, or are about to be, asleep. They look at the ring after they
	// have raised it, and a sender looks at it after writing, so one of the two sees the other.
	sleepers atomic.Int32

	_       [cacheLine]byte
	sending sync.Mutex
	written uint64
	room    uint64 // the number of cells that are known to be free

	_        [cacheLine]byte
	admitted atomic.Uint64 // changed under the mailbox's lock
}

type cell struct {
	number     atomic.Uint64 // of the message that it holds, counted from 1
	source     int32
	tag, bytes uint16
	data       [inletBytes]byte
}

// write adds a message of up to inletBytes, or reports false if the ring is full.
func (in *inlet) write(buf []byte, source, tag int) bool {
	in.sending.Lock()
	defer in.sending.Unlock()
	if in.room == 0 {
		if in.room = inletCells - (in.written - in.admitted.Load()); in.room == 0 {
			return false
		}
		if in.written == 0 {
			in.cells.Store(new([inletCells]cell))
		}
	}
	c := &in.cells.Load()[in.written%inletCells]
	in.written, in.room = in.written+1, in.room-1
	c.source, c.tag, c.bytes = int32(source), uint16(tag), uint16(copy(c.data[:], buf))
	c.number.Store(in.written)
	return true
}

// after returns the cell that follows the first n messages, or nil if it has not been written.
func (in *inlet) after(n uint64) *cell {
	if cells := in.cells.Load(); cells != nil && cells[n%inletCells].number.Load() == n+1 {
		return &cells[n%inletCells]
	}
	return nil
}

// admit moves the inlet's messages into the mailbox, whose lock the caller holds.
func (m *mailbox) admit() {
	before := m.inlet.admitted.Load()
	n := before
	for c := m.inlet.after(n); c != nil; c = m.inlet.after(n) {
		m.arrive(&envelope{Status: transport.Status{Source: int(c.source), Tag: int(c.tag), Bytes: int(c.bytes)}}, c.data[:c.bytes], nil)
		n++
	}
	if n != before {
		m.inlet.admitted.Store(n)
	}
}

// poll admits the inlet's messages, if it holds any.
func (m *mailbox) poll() {
	if m.inlet.after(m.inlet.admitted.Load()) != nil {
		m.flush()
	}
}

// flush admits all messages that have been written so far.
func (m *mailbox) flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.admit()
}
