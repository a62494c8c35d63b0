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
	if r.Width == 4 {
		return extract[float32](r, w, progress)
	}
	return extract[float64](r, w, progress)
}

func extract[T codec.Float](r *Reader, w io.Writer, progress Progress) error {
	values := make([]T, min(r.Count, maxFrameCount))
	frame := make([]byte, codec.MaxEncodedLen[T](maxFrameCount))
	for left := r.Count; left > 0; {
		n, err := readRecord(r, values[:min(left, maxFrameCount)], frame)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		left -= int64(n)
		r.Reorder(memory.Bytes(values[:n]))
		if _, err := w.Write(memory.Bytes(values[:n])); err != nil {
			return err
		}
		if err := progress(1 - float64(left)/float64(r.Count)); err != nil {
			return err
		}
	}
	switch _, err := io.ReadFull(r.in, frame[:1]); {
	case err == nil:
		return fmt.Errorf("%s: damaged: there are more bytes after its end at byte %d", r.name, r.offset)
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

func readRecord[T codec.Float](r *Reader, values []T, room []byte) (int, error) {
	if err := r.fill(room[:4]); err != nil {
		return 0, err
	}
	size := binary.LittleEndian.Uint32(room)
	if int64(size) > int64(len(room)) {
		return 0, fmt.Errorf("damaged: the record at byte %d claims %d bytes", r.offset-4, size)
	}
	if err := r.fillChecked(room[:size]); err != nil {
		return 0, err
	}
	return codec.Decode(values, room[:size])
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
