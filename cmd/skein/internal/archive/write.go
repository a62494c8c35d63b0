package archive

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/memory"
)

// frameCount is the number of values in each frame that is written.
const frameCount = 1 << 18

// Progress is told how much of the work is done, from 0 to 1. Its error stops the work.
type Progress func(done float64) error

// Write compresses in to w. A relative bound takes a first pass to find the
// range of the whole file. It returns the bound that the frames were given.
func Write(w io.Writer, in *datafile.File, b codec.Bound, l codec.Level, progress Progress) (codec.Bound, error) {
	if err := b.Validate(); err != nil {
		return b, err
	}
	if in.Width == 4 {
		return write[float32](w, in, b, l, progress)
	}
	return write[float64](w, in, b, l, progress)
}

func write[T codec.Float](w io.Writer, in *datafile.File, b codec.Bound, l codec.Level, progress Progress) (codec.Bound, error) {
	var passed float64 // the share of the work in the first pass
	if b.Kind() == codec.KindRel {
		var r kernel.Range[T]
		passed = 0.25
		if err := eachPiece(in, func(piece []T, done float64) error { r.Add(piece); return progress(passed * done) }); err != nil {
			return b, err
		}
		b = codec.Abs(r.Times(b.Value()))
	}
	var sum checksum
	if err := writeHeader(w, &sum, in.Layout); err != nil {
		return b, err
	}
	record := make([]byte, 4, 4+codec.MaxEncodedLen[T](frameCount)+4)
	return b, eachPiece(in, func(piece []T, done float64) (err error) {
		if record, err = codec.Encode(record[:4], piece, b, l); err != nil {
			return err
		}
		binary.LittleEndian.PutUint32(record, uint32(len(record)-4))
		if _, err := w.Write(sum.seal(record)); err != nil {
			return err
		}
		return progress(passed + (1-passed)*done)
	})
}

// eachPiece reads the whole file, a frame's worth at a time.
func eachPiece[T codec.Float](in *datafile.File, use func(piece []T, done float64) error) error {
	if err := in.Rewind(); err != nil {
		return err
	}
	piece := make([]T, frameCount)
	for read := int64(0); ; {
		n, err := in.Read(memory.Bytes(piece))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		read += int64(n / in.Width)
		if err := use(piece[:n/in.Width], float64(read)/float64(in.Count)); err != nil {
			return err
		}
	}
}
