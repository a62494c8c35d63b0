package collective

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// A message is a header and one piece, as a frame of the codec or raw.
type header struct {
	total     int     // bytes in the buffer that the piece is from
	length    int     // bytes after the header
	width     int     // of the frame's values; zero if the piece is raw
	low, high float64 // the sender's extent
}

const headerBytes = 32

func (h header) write(b []byte) {
	le := binary.LittleEndian
	le.PutUint64(b, uint64(h.total))
	le.PutUint32(b[8:], uint32(h.length))
	le.PutUint32(b[12:], uint32(h.width))
	le.PutUint64(b[16:], math.Float64bits(h.low))
	le.PutUint64(b[24:], math.Float64bits(h.high))
}

func readHeader(b []byte) header {
	le := binary.LittleEndian
	return header{
		total: int(le.Uint64(b)), length: int(le.Uint32(b[8:])), width: int(le.Uint32(b[12:])),
		low: math.Float64frombits(le.Uint64(b[16:])), high: math.Float64frombits(le.Uint64(b[24:])),
	}
}

// pack builds the message for a piece in buf, and gives the bound that its values
// were rounded to.
func (p *pipe) pack(buf, piece []byte, total int, s share) (message []byte, rounded codec.Bound) {
	h := header{total: total, low: p.extent.low, high: p.extent.high}
	// Bytes of an unknown type are taken for 32-bit words, whose bits survive.
	if width := max(p.Width, 4); s != uncompressed && !p.Raw && len(piece)%width == 0 {
		bound := p.boundFor(piece, s)
		frame, err := encodePiece(buf[headerBytes:headerBytes], piece, width, bound, p.Level)
		if p.fail(err); err == nil && len(frame) < len(piece) {
			assign(buf[headerBytes:], frame)
			h.length, h.width, rounded = len(frame), width, bound
		}
	}
	if h.width == 0 {
		h.length = copy(buf[headerBytes:], piece)
	}
	h.write(buf)
	message = buf[:headerBytes+h.length]
	if p.MeasureError && rounded.Kind() != codec.KindExact {
		p.measureError(piece, p.unpack(p.decoded[:len(piece)], message, p.rank))
	}
	return message, rounded
}

// unpack gives a message's piece, which must be as long as dst. It decodes into
// dst, but a raw piece stays where it is.
func (p *pipe) unpack(dst, message []byte, from int) []byte {
	h, piece := readHeader(message), message[headerBytes:]
	if h.width != 0 {
		n, err := DecodePiece(dst, piece, h.width)
		if err != nil {
			p.fail(fmt.Errorf("the data from rank %d does not fit rank %d's: %w", from, p.rank, err))
		}
		piece = dst[:n]
	}
	if len(piece) != len(dst) {
		p.fail(fmt.Errorf("lengths disagree: rank %d sent a piece of %d bytes where rank %d expected %d", from, len(piece), p.rank, len(dst)))
		return dst
	}
	return piece
}

// asReceived gives what other ranks decode from a piece that this rank packed:
// piece itself if nothing was lost, and otherwise dst, which may be piece.
func (p *pipe) asReceived(dst, piece []byte, rounded codec.Bound) []byte {
	switch {
	case rounded.Kind() == codec.KindExact:
		return piece
	case p.Width == 4:
		snap(memory.View[float32](dst), memory.View[float32](piece), rounded)
	default:
		snap(memory.View[float64](dst), memory.View[float64](piece), rounded)
	}
	return dst
}

func snap[T codec.Float](dst, src []T, b codec.Bound) {
	if b.Kind() == codec.KindPointwise {
		kernel.SnapPointwise(dst, src, b.Value())
	} else {
		kernel.SnapAbs(dst, src, b.Value())
	}
}

func encodePiece(dst, piece []byte, width int, b codec.Bound, l codec.Level) ([]byte, error) {
	if width == 4 {
		return codec.Encode(dst, memory.View[float32](piece), b, l)
	}
	return codec.Encode(dst, memory.View[float64](piece), b, l)
}

// DecodePiece decodes a frame of floats of the given width, and returns the number of bytes that it filled.
func DecodePiece(dst, frame []byte, width int) (n int, err error) {
	if width == 4 {
		n, err = codec.Decode(memory.View[float32](dst), frame)
	} else {
		n, err = codec.Decode(memory.View[float64](dst), frame)
	}
	return n * width, err
}

func (p *pipe) measureError(piece, decoded []byte) {
	if p.Width == 4 {
		p.stats.MaxError = largestError[float32](p.stats.MaxError, piece, decoded)
	} else {
		p.stats.MaxError = largestError[float64](p.stats.MaxError, piece, decoded)
	}
}

func largestError[T codec.Float](largest float64, piece, decoded []byte) float64 {
	got := memory.View[T](decoded)
	for i, x := range memory.View[T](piece) {
		if e := math.Abs(float64(got[i]) - float64(x)); e > largest {
			largest = e
		}
	}
	return largest
}
