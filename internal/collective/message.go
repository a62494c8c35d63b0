package collective

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// A message is a header and one piece, as the body of a frame or raw. A change to
// it needs a new protocol number in package config.
type header struct {
	total     int            // bytes in the buffer that the piece is from
	piece     int            // bytes in the piece
	length    int            // bytes after the header
	layout    segment.Layout // zero if the piece is raw
	low, high float64        // the sender's extent
}

const headerBytes = 32

func (h header) write(b []byte) {
	le := binary.LittleEndian
	le.PutUint64(b, uint64(h.total))
	le.PutUint64(b[8:], uint64(h.piece)|uint64(h.length)<<24|uint64(h.layout.Width)<<48|uint64(h.layout.Bits)<<56)
	le.PutUint64(b[16:], math.Float64bits(h.low))
	le.PutUint64(b[24:], math.Float64bits(h.high))
}

func readHeader(b []byte) header {
	le := binary.LittleEndian
	sizes := le.Uint64(b[8:])
	return header{
		total: int(le.Uint64(b)), piece: int(sizes & 0xffffff), length: int(sizes >> 24 & 0xffffff),
		layout: segment.Layout{Width: int(b[14]), Bits: int(b[15])},
		low:    math.Float64frombits(le.Uint64(b[16:])), high: math.Float64frombits(le.Uint64(b[24:])),
	}
}

func (h header) raw() bool { return h.layout.Width == 0 }

// sound reports whether the header is one that pack may write.
func (h header) sound() bool {
	if h.raw() {
		return h.length == h.piece
	}
	w := h.layout.Width
	return h.length < h.piece && (w == 4 || w == 8) && h.piece%w == 0 && h.layout.Bits <= segment.DenseBits
}

// pack builds the message for a piece in buf, and says how its values were rounded.
func (p *pipe) pack(buf, piece []byte, total int, s share) (message []byte, rounding segment.Rounding) {
	h := header{total: total, piece: len(piece), low: p.extent.low, high: p.extent.high}
	// Bytes of an unknown type are taken for 32-bit words, whose bits survive.
	if width := max(p.Width, 4); s != uncompressed && !p.Raw && len(piece)%width == 0 {
		dense := p.Level == codec.Dense
		if !p.begun {
			p.coder.Begin(total/width, dense)
			p.begun = true
		}
		body, r := p.coder.Append(buf[headerBytes:headerBytes], piece, width, p.precisionFor(piece, s))
		if len(body) < len(piece) {
			h.length, h.layout, rounding = len(body), segment.LayoutOf(width, dense), r
		}
	}
	if h.raw() {
		h.length = copy(buf[headerBytes:], piece)
	}
	h.write(buf)
	message = buf[:headerBytes+h.length]
	if p.MeasureError && !rounding.Exact() {
		p.measureError(piece, p.unpack(p.decoded[:len(piece)], message, p.rank))
	}
	return message, rounding
}

// unpack gives a message's piece, which is as long as dst. It decodes into dst,
// but a raw piece stays where it is.
func (p *pipe) unpack(dst, message []byte, from int) []byte {
	h, body := readHeader(message), message[headerBytes:]
	if h.raw() {
		return body
	}
	p.failToDecode(p.coder.Read(dst, body, h.layout), from)
	return dst
}

// addTo sets dst to the sum of a term and a message's piece.
func (p *pipe) addTo(dst []byte, t segment.Term, message []byte, from int) {
	if h := readHeader(message); h.layout.Width == p.Width && p.Bound.Kind() != codec.KindPointwise {
		p.failToDecode(p.coder.Add(dst, t, message[headerBytes:], h.layout), from)
		return
	}
	a, b := t.Rounding.Apply(dst, t.Values, p.Width), p.unpack(p.decoded[:len(dst)], message, from)
	if t.Last {
		a, b = b, a
	}
	p.add(dst, a, b)
}

func (p *pipe) failToDecode(err error, from int) {
	if err != nil {
		p.fail(fmt.Errorf("the data from rank %d is damaged: %w", from, err))
	}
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
