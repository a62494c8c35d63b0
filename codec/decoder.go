package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
)

// Decoder reads the arrays that an [Encoder] wrote, in order. A Decoder is safe on any
// bytes, and checksums turn damage into an error. It is for one goroutine at a time.
type Decoder[T Float] struct {
	// MaxCount is the most values that the decoder accepts in one array: 2^27 by
	// default.
	MaxCount int
	// MaxHistory is the largest [Encoder.History] that the decoder accepts: 256 MiB
	// by default.
	MaxHistory int

	r       io.Reader
	err     error
	started bool
	offset  int64 // where the last record starts in the stream
	read    int64
	chain   chain
	window  window

	record  []byte // the last record read, with its length field
	waiting bool   // the record has been read, and not used
	coder   series.Coder
	alone   segment.Coder
}

// NewDecoder returns a decoder that reads from r, never further than the array that it is asked for.
func NewDecoder[T Float](r io.Reader) *Decoder[T] {
	return &Decoder[T]{MaxCount: 1 << 27, MaxHistory: 256 << 20, r: r}
}

// Decode appends the next array to dst and returns the longer slice. After the last array the error
// is [io.EOF] itself. If the stream stops before its end, the error wraps [io.ErrUnexpectedEOF].
// With any error it returns dst, whose spare capacity it may have written.
//
// It refuses, losing nothing, if a limit is too low or if the calling thread flushes subnormals to
// zero or does not round to nearest. After any other error, every call gives that error.
func (d *Decoder[T]) Decode(dst []T) ([]T, error) {
	longer := dst
	err := inStandardFloats(func() error {
		count, err := d.peek()
		if err == nil {
			longer, d.err = d.array(dst, count)
			err = d.err
		}
		return err
	})
	switch {
	case errors.Is(err, errEnd):
		return dst, io.EOF
	case err != nil:
		return dst, fmt.Errorf("codec: Decoder.Decode: %w", err)
	}
	return longer, nil
}

var errEnd = errors.New("the stream has ended")

// peek gives the length of the next array, if that is within the limits.
func (d *Decoder[T]) peek() (count int, err error) {
	if !d.started {
		d.started, d.err = true, d.readHeader()
	}
	if d.err == nil && d.window.limit > d.MaxHistory {
		return 0, fmt.Errorf("the stream needs %d bytes of history, but MaxHistory is %d", d.window.limit, d.MaxHistory)
	}
	if d.err == nil && !d.waiting {
		d.waiting, d.err = true, d.readRecord()
	}
	if d.err == nil && len(d.record) == lengthLen {
		*d = Decoder[T]{MaxCount: d.MaxCount, MaxHistory: d.MaxHistory, started: true, err: errEnd}
	}
	if d.err != nil {
		return 0, d.err
	}
	r := wire.NewReader(d.record[lengthLen:])
	if count = r.Varint(0, math.MaxInt); r.Failed() || count == 0 && len(r.Rest()) > 0 {
		d.err = d.damaged("an array's length is invalid")
	} else if count > d.MaxCount {
		return 0, fmt.Errorf("the next array holds %d values, but MaxCount is %d", count, d.MaxCount)
	}
	return count, d.err
}

// array decodes the next array. It grows dst one piece at a time, so that a
// forged count cannot make it allocate.
func (d *Decoder[T]) array(dst []T, count int) ([]T, error) {
	defer d.coder.End()
	d.waiting = false
	for offset := 0; offset < count; {
		if offset > 0 {
			if err := d.readRecord(); err != nil {
				return nil, err
			}
		}
		var room [parentsMask]*series.Record
		r := wire.NewReader(d.record[lengthLen:])
		h, parents := d.readHead(&r, count-offset, room[:0])
		if r.Failed() {
			return nil, d.damaged(r.Problem())
		}
		if cap(dst)-len(dst) < h.count {
			dst = slices.Grow(dst, min(h.left, max(h.count, offset)))
		}
		values := memory.Bytes(dst[len(dst):][:h.count])
		if err := d.coder.Read(values, r.Rest(), parents, &d.alone, segment.Layout{Width: memory.SizeOf[T](), Bits: h.segmentBits}); err != nil {
			return nil, d.damaged(err.Error())
		}
		if h.keep {
			d.window.keep(&d.coder, place{offset, h.count})
		}
		dst, offset = dst[:len(dst)+h.count], offset+h.count
	}
	return dst, nil
}

func (d *Decoder[T]) readHead(r *wire.Reader, left int, parents []*series.Record) (pieceHead, []*series.Record) {
	h := pieceHead{left: r.Varint(left, left), count: r.Varint(1, min(left, maxPieceCount)), segmentBits: int(r.Byte())}
	flags := r.Byte()
	if h.keep = flags&keepFlag != 0; flags&^(keepFlag|parentsMask) != 0 || h.segmentBits > maxSegmentBits {
		r.Fail("a piece has unknown flags or too long segments")
	}
	if h.keep && charge(h.count*memory.SizeOf[T]()) > d.window.limit {
		r.Fail("a piece is larger than the history that is to keep it")
	}
	for range flags & parentsMask {
		if parent := d.window.find(d.window.kept - uint64(r.Varint(0, math.MaxInt))); parent != nil {
			parents = append(parents, &parent.Record)
		} else {
			r.Fail("a piece needs an earlier one that is not kept")
		}
	}
	return h, parents
}

func (d *Decoder[T]) readHeader() error {
	const known = len(streamMagic) + 1 // the magic and the version, which every version starts with
	header := make([]byte, streamHeaderLen+checksumLen)
	n, err := d.fill(header[:known])
	switch magic := header[:min(n, len(streamMagic))]; {
	case string(magic) != streamMagic[:len(magic)]:
		return fmt.Errorf("not a stream: it starts with %q, not %q", magic, streamMagic)
	case err != nil:
		return err
	case header[known-1] != streamVersion:
		return fmt.Errorf("the stream has format version %d, but this release reads version %d", header[known-1], streamVersion)
	}
	if err := d.complete(header, known); err != nil {
		return err
	}
	width, limit := int(header[known]), binary.LittleEndian.Uint64(header[known+1:])
	if width != 4 && width != 8 || limit > math.MaxInt64 {
		return d.damaged("the header is invalid")
	}
	if width != memory.SizeOf[T]() {
		return fmt.Errorf("the stream holds float%d values, but the decoder is for float%d", 8*width, 8*memory.SizeOf[T]())
	}
	d.window.limit = int(min(limit, math.MaxInt))
	return nil
}

func (d *Decoder[T]) readRecord() error {
	d.offset = d.read
	if _, err := d.fill(wire.Resize(&d.record, lengthLen)); err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(d.record)
	if length > maxRecordLen {
		return d.damaged("a record is too long")
	}
	d.record = slices.Grow(d.record, int(length)+checksumLen)[:lengthLen+length]
	return d.complete(d.record[:len(d.record)+checksumLen], lengthLen)
}

// complete reads b[from:] from the stream, and verifies the checksum that b
// ends with.
func (d *Decoder[T]) complete(b []byte, from int) error {
	if _, err := d.fill(b[from:]); err != nil {
		return err
	}
	if end := len(b) - checksumLen; d.chain.add(b[:end]) != binary.LittleEndian.Uint32(b[end:]) {
		return fmt.Errorf("the stream is damaged: bytes %d to %d fail their checksum", d.offset, d.read-1)
	}
	return nil
}

func (d *Decoder[T]) fill(b []byte) (int, error) {
	n, err := io.ReadFull(d.r, b)
	if d.read += int64(n); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the stream is truncated after %d bytes, or its encoder was not closed: %w", d.read, io.ErrUnexpectedEOF)
	}
	return n, err
}

func (d *Decoder[T]) damaged(problem string) error {
	return fmt.Errorf("the stream is damaged or from a later release, at byte %d: %s", d.offset, problem)
}
