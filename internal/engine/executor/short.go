package executor

import (
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/engine/history"
)

// A short header stands for the header of a frame of words whose length the reader knows. It is the header's byte
// for the layout's bits, with wideFlag, and then the number of words as a varint.
const (
	wideFlag = 0x20
	// MostShortBytes is the length of the longest short header.
	MostShortBytes = 5
)

// Shorten appends the short header of a frame that Encode or Remember made of words. It also gives the frame's body.
func Shorten(dst, frame []byte) (_, body []byte) {
	_, plain := FirstFrame(frame)
	width := int(frame[6])
	return wire.AppendVarint(append(dst, frame[7]|byte(width/8*wideFlag)), plain/width), frame[HeaderBytes:]
}

// Short is a short header that has been read.
type Short struct{ frame frame }

// ReadShort reads a short header, which cannot be trusted, of at most room bytes of values.
func ReadShort(r *wire.Reader, room int) Short {
	bits, width := r.Byte(), 4
	if bits&wideFlag != 0 {
		width = 8
	}
	s := Short{frameOf(width*r.Varint(1, max(room, 0)/width), width, bits&^wideFlag)}
	if !s.frame.decodable() {
		r.Fail(errHeader.Error())
	}
	return s
}

// Bytes is the length of the frame's values.
func (s *Short) Bytes() int { return s.frame.plain }

// NeedsHistory reports whether the frame must be read with the history cache, and so holds an envelope.
func (s *Short) NeedsHistory() bool { return s.frame.remembered }

// DecodeShort fills dst from the body of a frame, and also the envelope if the frame holds one.
func (e *Executor) DecodeShort(dst []byte, envelope history.Envelope, s *Short, body []byte) error {
	w := e.borrow()
	defer e.giveBack(w)
	s.frame.body, s.frame.envelope = body, envelope
	return e.read(w, dst, s.frame)
}
