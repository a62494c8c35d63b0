package executor

import (
	"encoding/binary"
	"errors"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/history"
)

// A frame is a header and a body, which holds fewer than 16 MiB of values: encoded as a segment, or as they are.
type frame struct {
	plain      int            // bytes of values
	layout     segment.Layout // zero if the body is the values, or is untyped and has no words
	remembered bool           // the body is package history's
	untyped    bool           // package structured takes the place of package segment
	body       []byte
	envelope   history.Envelope // to be filled, if it is remembered
}

const (
	// HeaderBytes is what a frame adds to its body.
	HeaderBytes    = 8
	rememberedFlag = 0x80 // in the header's byte for the layout's bits
	untypedFlag    = 0x40 // in the same byte
	sendersFlag    = 0x80 // in the header's byte for the layout's width; see Flag
)

func (f frame) raw() bool { return f.layout.Width == 0 && !f.untyped }

func (f frame) writeHeader(b []byte) {
	binary.LittleEndian.PutUint64(b, uint64(f.plain)|uint64(len(f.body))<<24|uint64(f.layout.Width)<<48|uint64(f.layout.Bits)<<56)
	if f.remembered {
		b[7] |= rememberedFlag
	}
	if f.untyped {
		b[7] |= untypedFlag
	}
}

// Wrap appends a frame that holds values as they are.
func Wrap(frames, values []byte) []byte {
	var header [HeaderBytes]byte
	frame{plain: len(values), body: values}.writeHeader(header[:])
	return append(append(frames, header[:]...), values...)
}

var errHeader = errors.New("a frame's header is unsound")

// frameOf takes the length and the width of a frame's values, and the header's byte for the layout's bits.
func frameOf(plain, width int, bits byte) frame {
	layout := segment.Layout{Width: width, Bits: int(bits &^ (rememberedFlag | untypedFlag))}
	return frame{plain: plain, layout: layout, remembered: bits&rememberedFlag != 0, untyped: bits&untypedFlag != 0}
}

// decodable reports whether the header of a frame that is not raw makes sense.
func (f *frame) decodable() bool {
	w := f.layout.Width
	return ((w == 4 || w == 8) && f.plain%w == 0 || w == 0 && f.untyped && !f.remembered) && f.layout.Bits <= segment.DenseBits
}

// nextFrame splits the first frame off frames, which cannot be trusted. All the frames together must hold room bytes
// of values.
func nextFrame(frames []byte, room int) (f frame, rest []byte, err error) {
	if len(frames) < HeaderBytes {
		return f, nil, errHeader
	}
	h, rest := binary.LittleEndian.Uint64(frames), frames[HeaderBytes:]
	f, length := frameOf(int(h&0xffffff), int(frames[6]&^sendersFlag), frames[7]), int(h>>24&0xffffff)
	sound := f.raw() && length == f.plain || f.decodable() && length < f.plain
	if !sound || length > len(rest) || f.plain > room || (f.plain == room) != (length == len(rest)) {
		return f, nil, errHeader
	}
	f.body = rest[:length]
	return f, rest[length:], nil
}

// FirstFrame returns the first of some frames, and the length of its values. That is zero if there is no frame.
func FirstFrame(frames []byte) (first []byte, bytes int) {
	if len(frames) < HeaderBytes {
		return nil, 0
	}
	h := binary.LittleEndian.Uint64(frames)
	return frames[:min(HeaderBytes+int(h>>24&0xffffff), len(frames))], int(h & 0xffffff)
}

// NeedsHistory reports whether a frame must be read with the history cache. Such a frame is alone in its message.
func NeedsHistory(frame []byte) bool {
	return len(frame) >= HeaderBytes && frame[7]&rememberedFlag != 0
}

// Flag sets a spare bit in the first of some frames, if there are any. Decoding ignores the bit.
func Flag(frames []byte) {
	if len(frames) >= HeaderBytes {
		frames[6] |= sendersFlag
	}
}

// Flagged reports whether the bit that [Flag] sets is set.
func Flagged(frames []byte) bool { return len(frames) >= HeaderBytes && frames[6]&sendersFlag != 0 }
