package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	pieceCount = 1 << 16
	// A piece is compared with one earlier piece for each valuesPerCandidate of its
	// values, and with at least series.Candidates.
	valuesPerCandidate = 256
	// leastSaving is the fraction of a piece's bytes that a prediction must save.
	leastSaving = 1.0 / 128
)

// Encoder writes a stream of arrays, such as the time steps of a simulation, and predicts each from
// earlier ones of its length. It finds those by their content, so several series may share a stream.
// The values that come back are those that [Encode] and [Decode] would give.
//
// It is for one goroutine at a time. The same calls write the same bytes on every processor.
type Encoder[T Float] struct {
	// History is the most bytes of earlier arrays that the encoder keeps, and that
	// a decoder must keep. It is 64 MiB by default, and changing it has no effect
	// once anything is written.
	History int

	w       io.Writer
	err     error
	started bool
	chain   chain
	window  window

	coder         series.Coder
	alone         segment.Coder
	earlier       []*series.Record
	record, spare []byte
}

var errClosed = errors.New("the encoder is closed")

// NewEncoder returns an encoder that writes to w. The stream is whole only after [Encoder.Close].
func NewEncoder[T Float](w io.Writer) *Encoder[T] { return &Encoder[T]{History: 64 << 20, w: w} }

// Encode writes src within b, and holds nothing back: a decoder can read the array at once.
// Arrays may differ in length, bound and level. The level applies where prediction does not help.
//
// It fails, writing nothing, if b or l is invalid, or if the calling thread flushes subnormals to
// zero or does not round to nearest. Once the writer has failed, so does every call.
func (e *Encoder[T]) Encode(src []T, b Bound, l Level) error {
	err := checkChoices(b, l)
	if err == nil {
		err = inStandardFloats(func() error { return e.encode(src, precisionFor(src, b), l) })
	}
	if err != nil {
		return fmt.Errorf("codec: Encoder.Encode: %w", err)
	}
	return nil
}

// Close marks the end of the stream and lets go of its memory. It does not close the writer.
// A second Close does nothing.
func (e *Encoder[T]) Close() error {
	if errors.Is(e.err, errClosed) {
		return nil
	}
	err := e.start()
	if err == nil {
		err = e.writeRecord(make([]byte, lengthLen))
	}
	if err != nil {
		return fmt.Errorf("codec: Encoder.Close: %w", err)
	}
	*e = Encoder[T]{History: e.History, started: true, err: errClosed}
	return nil
}

// start writes the header, the first time.
func (e *Encoder[T]) start() error {
	if e.started {
		return e.err
	}
	if e.History < 0 {
		return fmt.Errorf("a History of %d bytes is negative", e.History)
	}
	e.started, e.window.limit = true, e.History
	return e.write(binary.LittleEndian.AppendUint64(append([]byte(streamMagic), streamVersion, byte(memory.SizeOf[T]())), uint64(e.History)))
}

func (e *Encoder[T]) encode(src []T, p segment.Precision, l Level) error {
	if err := e.start(); err != nil {
		return err
	}
	if len(src) == 0 {
		return e.writeRecord(append(make([]byte, lengthLen), 0))
	}
	defer e.coder.End()
	width, room := memory.SizeOf[T](), e.window.limit
	e.alone.Begin(len(src), segment.Level(l))
	for offset := 0; offset < len(src) && e.err == nil; offset += pieceCount {
		at := place{offset, min(len(src)-offset, pieceCount)}
		e.coder.Begin(memory.Bytes(src[offset:][:at.count]), width, p)
		parents, repeats := e.choose(at)
		// A repeat is not kept, since the window has its values. Nor is the part of an
		// array that overflows the window, which would evict the array's own start.
		keep := !repeats && charge(e.coder.Bytes) <= room
		head := pieceHead{len(src) - offset, at.count, segment.LayoutOf(width, segment.Level(l)).Bits, keep}
		if e.record = e.appendPiece(e.record, head, parents); len(parents) > 0 && !repeats && len(e.record) > e.coder.Alone() {
			// The parents were chosen from samples, which may mislead: try without them.
			e.coder.Choose(nil, nil, 0)
			if e.spare = e.appendPiece(e.spare, head, nil); len(e.spare) < len(e.record) {
				e.record, e.spare = e.spare, e.record
			}
		}
		if e.writeRecord(e.record) == nil && keep {
			room -= charge(e.coder.Bytes)
			e.window.keep(&e.coder, at)
		}
	}
	return e.err
}

func (e *Encoder[T]) choose(at place) (parents []*series.Record, repeats bool) {
	e.earlier = e.window.like(e.earlier[:0], at, max(series.Candidates, at.count/valuesPerCandidate))
	if i := slices.IndexFunc(e.earlier, e.coder.Repeat); i >= 0 {
		return e.earlier[i : i+1], true
	}
	parents, _ = e.coder.Choose(e.earlier, nil, leastSaving)
	return parents, false
}

// appendPiece builds a piece's record in buffer, leaving the length field
// blank.
func (e *Encoder[T]) appendPiece(buffer []byte, h pieceHead, parents []*series.Record) []byte {
	flags := byte(len(parents))
	if h.keep {
		flags |= keepFlag
	}
	record := wire.AppendVarint(wire.AppendVarint(wire.Resize(&buffer, lengthLen), h.left), h.count)
	record = append(record, byte(h.segmentBits), flags)
	for _, parent := range parents {
		record = wire.AppendVarint(record, int(e.window.kept-parent.ID))
	}
	return e.coder.Append(slices.Grow(record, e.coder.Bytes+1<<10), &e.alone)
}

func (e *Encoder[T]) writeRecord(record []byte) error {
	binary.LittleEndian.PutUint32(record, uint32(len(record)-lengthLen))
	return e.write(record)
}

// write writes b and then its checksum.
func (e *Encoder[T]) write(b []byte) error {
	_, e.err = e.w.Write(binary.LittleEndian.AppendUint32(b, e.chain.add(b)))
	return e.err
}
