package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/skein-hpc/skein/internal/engine/executor"
)

// A compressed message of the Go library is a header, frames and padding. It travels in the original's
// place, and is shorter than the original. Its length is one that programs seldom send, so a receiver
// looks for a header only in messages of such a length. The header starts with a magic number.
const (
	// magicBytes is the length of the magic, which is random, and the same for a whole job.
	magicBytes  = 16
	headerBytes = magicBytes + 8

	shortestCompressed = 61
	// LongestMessage is the length above which a message is not compressed.
	LongestMessage = 1 << 30

	// A compressed message ends lengthGap bytes before a multiple of shortStep, or from longCompressed on, of longStep.
	lengthGap           = 3
	shortStep, longStep = 32, 256
	longCompressed      = 8 << 10
)

// Header describes a compressed message.
type Header struct {
	Bytes  int // the length of the original
	frames int // the length of the frames
}

// MayBeCompressed reports whether a compressed message can have this length.
func MayBeCompressed(length int) bool { return length == padded(length) }

// padded is the shortest length, from the given one on, that a compressed message can have.
func padded(length int) int {
	roundUp := func(step int) int { return (max(length, shortestCompressed)+lengthGap+step-1)&-step - lengthGap }
	if roundUp(shortStep) < longCompressed {
		return roundUp(shortStep)
	}
	return roundUp(longStep)
}

// length is that of the whole compressed message.
func (h Header) length() int { return padded(headerBytes + h.frames) }

// mostOverhead is the most that the header, the padding and the frames' headers add to a message that is cut into pieces.
func mostOverhead(bytes, piece int) int {
	step := shortStep
	if bytes >= longCompressed-longStep {
		step = longStep
	}
	return headerBytes + step + (bytes/piece+2)*executor.HeaderBytes
}

// CompressRoom is the memory that [MessageCodec.Compress] needs for a message of this length.
func CompressRoom(bytes int) int { return bytes + bytes/512 + 2*longStep }

// seal adds the header and the padding to frames that are in place, and returns the whole message.
func (c *MessageCodec) seal(room []byte, h Header) []byte {
	message, le := room[:h.length()], binary.LittleEndian
	copy(message, c.magic[:])
	le.PutUint32(message[magicBytes:], uint32(h.Bytes))
	le.PutUint32(message[magicBytes+4:], uint32(h.frames))
	clear(message[headerBytes+h.frames:])
	return message
}

// Recognize reports whether a message that has arrived is compressed, and if so returns its header.
func (c *MessageCodec) Recognize(message []byte) (Header, bool) {
	if len(message) < shortestCompressed || [magicBytes]byte(message) != c.magic {
		return Header{}, false
	}
	fields, le := message[magicBytes:], binary.LittleEndian
	h := Header{Bytes: int(le.Uint32(fields)), frames: int(le.Uint32(fields[4:]))}
	return h, h.Bytes <= LongestMessage && h.length() == len(message)
}

// EraseMagic clears the magic from a buffer that a failed receive has left with the start of a compressed
// message. Otherwise the buffer could pass for a compressed message if the program sent it on.
func (c *MessageCodec) EraseMagic(buf []byte) {
	if bytes.HasPrefix(buf, c.magic[:]) {
		clear(buf[:magicBytes])
	}
}
