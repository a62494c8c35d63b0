package archive

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/memory"
)

// Reader gives back the data file in an archive.
type Reader struct {
	datafile.Layout
	name   string
	in     io.Reader
	offset int64
	sum    checksum
}

// NewReader reads and checks the archive's header. All errors about the archive
// start with name.
func NewReader(in io.Reader, name string) (*Reader, error) {
	r := &Reader{name: name, in: in}
	if err := r.readHeader(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

// Extract writes the data file to w. It writes only what has passed its
// checksum, but may have written part of the file when it fails.
func (r *Reader) Extract(w io.Writer, progress Progress) error {
	if _, err := w.Write(r.Header); err != nil {
		return err
	}
	switch {
	case r.Untyped:
		return extractUntyped(r, w, progress)
	case r.Width == 4:
		return extractFloats[float32](r, w, progress)
	default:
		return extractFloats[float64](r, w, progress)
	}
}

func extractFloats[T codec.Float](r *Reader, w io.Writer, progress Progress) error {
	return r.extract(w, maxFrameCount*r.Width, codec.MaxEncodedLen[T](maxFrameCount), progress, func(values, frame []byte) (int, error) {
		n, err := codec.Decode(memory.View[T](values), frame)
		return n * r.Width, err
	})
}

// extract reads records of at most longest bytes, each of which holds at most pieceBytes of values. decode gives the
// bytes of values that it wrote.
func (r *Reader) extract(w io.Writer, pieceBytes, longest int, progress Progress, decode func(values, body []byte) (int, error)) error {
	total := r.Count * int64(r.Width)
	values, room := make([]byte, min(total, int64(pieceBytes))), make([]byte, longest)
	for left := total; left > 0; {
		var n int
		body, err := r.readRecord(room)
		if err == nil {
			n, err = decode(values[:min(left, int64(pieceBytes))], body)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		left -= int64(n)
		r.Reorder(values[:n])
		if _, err := w.Write(values[:n]); err != nil {
			return err
		}
		if err := progress(1 - float64(left)/float64(total)); err != nil {
			return err
		}
	}
	switch _, err := io.ReadFull(r.in, room[:1]); {
	case err == nil:
		return fmt.Errorf("%s: damaged: there are more bytes after its end at byte %d", r.name, r.offset)
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

func (r *Reader) readRecord(room []byte) ([]byte, error) {
	if err := r.fill(room[:4]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(room)
	if int64(size) > int64(len(room)) {
		return nil, fmt.Errorf("damaged: the record at byte %d claims %d bytes", r.offset-4, size)
	}
	return room[:size], r.fillChecked(room[:size])
}

func (r *Reader) fill(b []byte) error {
	n, err := io.ReadFull(r.in, b)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("truncated or damaged: it ends too early, after %d bytes", r.offset)
	}
	r.sum.add(b)
	return err
}

// fillChecked reads the rest of a section into b, and then reads and verifies
// its checksum.
func (r *Reader) fillChecked(b []byte) error {
	if err := r.fill(b); err != nil {
		return err
	}
	var stored [4]byte
	want := r.sum
	if err := r.fill(stored[:]); err != nil {
		return err
	}
	if r.sum = want; checksum(binary.LittleEndian.Uint32(stored[:])) != want {
		return fmt.Errorf("damaged: the checksum at byte %d does not match", r.offset-4)
	}
	return nil
}
