package engine

import (
	"encoding/binary"

	"github.com/skein-hpc/skein/internal/engine/executor"
)

// A parcel is a point-to-point message that has been compressed: a header, frames, and padding.
// It travels in the original's place, so it is shorter than that, and says what it is. Its length
// is one that programs seldom send, which tells a receiver when to look for the mark.
const (
	// MarkBytes is the length of the mark, which is random, and the same for a whole job.
	MarkBytes   = 16
	headerBytes = MarkBytes + 12

	shortestParcel = 61
	// LongestMessage is the most that is made into a parcel.
	LongestMessage = 1 << 30

	// A parcel ends this far before a multiple of its step.
	standardGap, synchronousGap = 3, 11
	shortStep, longStep         = 32, 256
	longParcel                  = 8 << 10
)

// Label is what a parcel says of itself.
type Label struct {
	Bytes  int    // of the original
	Ticket uint32 // not zero if the send is synchronous
	frames int    // their length
}

// MayBeParcel reports whether parcels can have this length.
func MayBeParcel(length int) bool {
	return length == padded(length, false) || length == padded(length, true)
}

func padded(length int, synchronous bool) int {
	gap := standardGap
	if synchronous {
		gap = synchronousGap
	}
	roundUp := func(step int) int { return (max(length, shortestParcel)+gap+step-1)&-step - gap }
	if roundUp(shortStep) < longParcel {
		return roundUp(shortStep)
	}
	return roundUp(longStep)
}

func (l Label) length() int { return padded(headerBytes+l.frames, l.Ticket != 0) }

// mostWrapping is what a parcel may add to the frames of a message that is cut into runs, or to its values.
func mostWrapping(bytes, run int) int {
	step := shortStep
	if bytes >= longParcel-longStep {
		step = longStep
	}
	return headerBytes + step + (bytes/run+2)*executor.HeaderBytes
}

// ParcelRoom is the memory that [Courier.Pack] needs for a message.
func ParcelRoom(bytes int) int { return bytes + bytes/512 + 2*longStep }

// seal completes a parcel whose frames are in place.
func (c *Courier) seal(room []byte, l Label) []byte {
	parcel, le := room[:l.length()], binary.LittleEndian
	copy(parcel, c.mark[:])
	le.PutUint32(parcel[MarkBytes:], uint32(l.Bytes))
	le.PutUint32(parcel[MarkBytes+4:], l.Ticket)
	le.PutUint32(parcel[MarkBytes+8:], uint32(l.frames))
	clear(parcel[headerBytes+l.frames:])
	return parcel
}

// Recognize reports whether a message that has arrived is a parcel.
func (c *Courier) Recognize(message []byte) (Label, bool) {
	if len(message) < shortestParcel || [MarkBytes]byte(message) != c.mark {
		return Label{}, false
	}
	fields, le := message[MarkBytes:], binary.LittleEndian
	l := Label{Bytes: int(le.Uint32(fields)), Ticket: le.Uint32(fields[4:]), frames: int(le.Uint32(fields[8:]))}
	return l, l.length() == len(message)
}

// Unmark keeps memory that held the start of a parcel from passing for one, if the program sends it on.
func (c *Courier) Unmark(b Buffer) error {
	start := make([]byte, min(MarkBytes, b.Length))
	if err := b.ReadAt(start, 0); err != nil || string(start) != string(c.mark[:]) {
		return err
	}
	clear(start)
	return b.WriteAt(start, 0)
}
