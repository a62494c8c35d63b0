package wire

import (
	"errors"

	"github.com/klauspost/compress/huff0"
)

// A byte stream is cut into runs of runLen bytes, each coded on its own. A run
// starts with storedRun, repeatedRun, or the length of its Huffman code.
const (
	storedRun   = 0
	repeatedRun = 1

	runLen     = 1 << 15
	fourWayLen = 1 << 10 // from this length, a run's code has four interleaved parts
	minCodeLen = 32      // shorter runs would not pay for their table
)

// Streams codes byte streams and masks. The zero value is ready to use, and
// keeps nothing between calls but memory.
type Streams struct {
	// Entropy makes the Append methods try Huffman codes.
	Entropy bool
	// SparseEdges makes AppendMask use the edge form only if the edges are very
	// few, which saves time.
	SparseEdges bool

	encoder, decoder huff0.Scratch
	sized            []byte
	edges            []uint32
}

// Append appends src, whose length the reader will know.
func (s *Streams) Append(dst, src []byte) []byte {
	for len(src) > 0 {
		n := min(len(src), runLen)
		dst, src = s.appendRun(dst, src[:n]), src[n:]
	}
	return dst
}

func (s *Streams) appendRun(dst, run []byte) []byte {
	if s.Entropy && len(run) >= minCodeLen {
		compress := huff0.Compress1X
		if len(run) >= fourWayLen {
			compress = huff0.Compress4X
		}
		s.encoder.Reuse = huff0.ReusePolicyNone
		code, _, err := compress(run, &s.encoder)
		if err == nil {
			return append(AppendVarint(dst, len(code)), code...)
		}
		if errors.Is(err, huff0.ErrUseRLE) {
			return append(dst, repeatedRun, run[0])
		}
	}
	return append(append(dst, storedRun), run...)
}

// Read fills dst from a stream.
func (s *Streams) Read(dst []byte, r *Reader) {
	for len(dst) > 0 && !r.Failed() {
		n := min(len(dst), runLen)
		switch lead := r.Varint(0, n); lead {
		case storedRun:
			copy(dst, r.Take(n))
		case repeatedRun:
			Fill(dst[:n], r.Byte())
		default:
			if !s.decode(dst[:n:n], r.Take(lead)) {
				r.Fail("a Huffman code is invalid")
			}
		}
		dst = dst[n:]
	}
}

func (s *Streams) decode(run, code []byte) bool {
	_, code, err := huff0.ReadTable(code, &s.decoder)
	if err != nil {
		return false
	}
	var got []byte
	if len(run) >= fourWayLen {
		got, err = s.decoder.Decoder().Decompress4X(run[:0], code)
	} else {
		got, err = s.decoder.Decoder().Decompress1X(run[:0], code)
	}
	return err == nil && len(got) == len(run)
}

// AppendSized appends src and its length.
func (s *Streams) AppendSized(dst, src []byte) []byte {
	return s.Append(AppendVarint(dst, len(src)), src)
}

// ReadSized reads what AppendSized wrote, of at most limit bytes, into buffer,
// and returns a reader of it.
func (s *Streams) ReadSized(buffer *[]byte, r *Reader, limit int) Reader {
	s.Read(Resize(buffer, r.Varint(0, limit)), r)
	if r.Failed() {
		return *r
	}
	return NewReader(*buffer)
}

// Fill sets every element of dst to v, at the speed of copy.
func Fill[T any](dst []T, v T) {
	const seed = 16
	for i := range dst[:min(len(dst), seed)] {
		dst[i] = v
	}
	for done := seed; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
