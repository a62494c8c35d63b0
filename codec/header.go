package codec

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// The constants of a frame's header. docs/frame-format.md describes the format.
const (
	frameMagic   = 0xb7
	frameVersion = 1

	maxHeaderLen   = 4 + 9 + 8 + 9
	maxSegmentBits = segment.DenseBits

	wideFlag   = 1
	kindShift  = 1
	levelShift = 3
	knownFlags = 1<<5 - 1
)

type header struct {
	Info
	segmentBits int
}

// append appends the header with a blank length field, wide enough for maxLen.
// setLength fills it in.
func (h *header) append(dst []byte, maxLen int) []byte {
	flags := byte(h.Width/8*wideFlag) | byte(h.Bound.kind)<<kindShift | byte(h.Level)<<levelShift
	dst = wire.AppendVarint(append(dst, frameMagic, frameVersion, flags, byte(h.segmentBits)), h.Count)
	if h.Bound.kind != KindExact {
		dst = wire.AppendFixed(dst, math.Float64bits(h.Bound.value), 8)
	}
	return wire.AppendFixed(dst, 0, varintLen(maxLen))
}

// setLength fills in the length field that ends a header, as a varint padded to
// the field's width.
func setLength(header []byte, length, maxLen int) {
	field := header[len(header)-varintLen(maxLen):]
	for i := range field {
		field[i] = byte(length>>(7*i)) | 0x80
	}
	field[len(field)-1] &^= 0x80
}

func varintLen(v int) int { return (bits.Len(uint(v)) + 6) / 7 }

var errShortHeader = fmt.Errorf("the frame is truncated inside its header: %w", io.ErrUnexpectedEOF)

func readHeader(frame []byte) (h header, body []byte, err error) {
	switch {
	case len(frame) > 0 && frame[0] != frameMagic:
		return h, nil, fmt.Errorf("not a frame: it starts with %#02x, not %#02x", frame[0], frameMagic)
	case len(frame) > 1 && frame[1] != frameVersion:
		return h, nil, fmt.Errorf("the frame has format version %d, but this release reads version %d", frame[1], frameVersion)
	}
	r := wire.NewReader(frame)
	r.Take(2)
	flags := r.Byte()
	h.Width, h.Level = 4<<(flags&wideFlag), Level(flags>>levelShift&3)
	h.segmentBits, h.Count = int(r.Byte()), r.Varint(0, math.MaxInt/8)
	if kind := Kind(flags >> kindShift & 3); kind != KindExact {
		h.Bound = newBound(kind, math.Float64frombits(r.Fixed(8)))
	}
	h.Len = r.Varint(0, math.MaxInt)
	start := len(frame) - len(r.Rest())
	switch {
	case r.Problem() == wire.Short:
		return h, nil, errShortHeader
	case r.Failed() || flags&^knownFlags != 0 || !h.Level.known() || h.segmentBits > maxSegmentBits || h.Bound.problem() != nil ||
		h.Len-start < (h.Count+1<<h.segmentBits-1)>>h.segmentBits:
		return h, nil, errors.New("the frame's header is damaged or from a later release")
	case h.Len > len(frame):
		return h, nil, fmt.Errorf("the frame is truncated to %d of its %d bytes: %w", len(frame), h.Len, io.ErrUnexpectedEOF)
	}
	return h, frame[start:h.Len], nil
}
