package channel

import (
	"encoding/binary"
	"math"
)

// Message is the values of a piece, on their way between ranks. A change to what
// travels needs a new protocol number in package config.
type Message struct {
	Envelope
	// Frames holds the values as package executor writes them. Appending to it stays
	// in the message's memory.
	Frames []byte

	block  *Block
	sealed bool // its envelope has been written, and MPI may be reading it
}

// Envelope is the header of a message.
type Envelope struct {
	Total     int     // bytes in the part that the piece is from
	Plain     int     // bytes in the piece
	Low, High float64 // what the sender knows of the range of the call's inputs
}

const envelopeBytes = 32

// capacity is the longest message for a piece of plain bytes. It allows for the envelope, and for a frame's header on
// every 64 bytes.
func capacity(plain int) int { return plain + plain/8 + 320 }

// NewMessage makes a message with room for the frames of a piece. It must be released.
func (p *Pool) NewMessage(e Envelope) Message {
	b := p.Take(capacity(e.Plain))
	return Message{Envelope: e, Frames: b.Bytes[envelopeBytes:envelopeBytes], block: b}
}

// Release lets go of the message's memory. Sends that are under way keep it.
func (m *Message) Release() {
	m.block.Release()
	*m = Message{}
}

// seal writes the envelope, if it has not been written, and returns the whole message.
func (m *Message) seal() []byte {
	b, le := m.block.Bytes[:envelopeBytes+len(m.Frames)], binary.LittleEndian
	if !m.sealed {
		le.PutUint64(b, uint64(m.Total))
		le.PutUint64(b[8:], uint64(m.Plain)|uint64(len(b))<<32)
		le.PutUint64(b[16:], math.Float64bits(m.Low))
		le.PutUint64(b[24:], math.Float64bits(m.High))
		m.sealed = true
	}
	return b
}

// readEnvelope reads a message's envelope, and the length of the whole message.
func readEnvelope(b []byte) (e Envelope, length int) {
	le := binary.LittleEndian
	return Envelope{
		Total: int(le.Uint64(b)), Plain: int(le.Uint32(b[8:])),
		Low: math.Float64frombits(le.Uint64(b[16:])), High: math.Float64frombits(le.Uint64(b[24:])),
	}, int(le.Uint32(b[12:]))
}
