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
// range of the whole file. It returns the bound that the frames were given, which is exact
// for all values but float32s and float64s.
func Write(w io.Writer, in *datafile.File, b codec.Bound, l codec.Level, progress Progress) (codec.Bound, error) {
	if err := b.Validate(); err != nil {
		return b, err
	}
	if in.Untyped {
		return codec.Bound{}, writeUntyped(w, in, l, progress)
	}
	if in.Width == 4 {
		return write[float32](w, in, b, l, progress)
	}
	return write[float64](w, in, b, l, progress)
}

func write[T codec.Float](w io.Writer, in *datafile.File, b codec.Bound, l codec.Level, progress Progress) (codec.Bound, error) {
	var passed float64 // the share of the work in the first pass
	room := memory.Bytes(make([]T, frameCount))
	if b.Kind() == codec.KindRel {
		var r kernel.Range[T]
		passed = 0.25
		if err := eachPiece(in, room, func(piece []byte, done float64) error {
			r.Add(memory.View[T](piece))
			return progress(passed * done)
		}); err != nil {
			return b, err
		}
		b = codec.Abs(r.Times(b.Value()))
	}
	secondPass := func(done float64) error { return progress(passed + (1-passed)*done) }
	return b, writeRecords(w, in, room, secondPass, func(record, piece []byte) ([]byte, error) {
		return codec.Encode(record, memory.View[T](piece), b, l)
	})
}

// writeRecords writes the header, and then a record for each piece of the file, to which encode appends.
func writeRecords(w io.Writer, in *datafile.File, room []byte, progress Progress, encode func(record, piece []byte) ([]byte, error)) error {
	var sum checksum
	if err := writeHeader(w, &sum, in.Layout); err != nil {
		return err
	}
	record := make([]byte, 4)
	return eachPiece(in, room, func(piece []byte, done float64) (err error) {
		if record, err = encode(record[:4], piece); err != nil {
			return err
		}
		binary.LittleEndian.PutUint32(record, uint32(len(record)-4))
		record = sum.seal(record)
		if _, err := w.Write(record); err != nil {
			return err
		}
		return progress(done)
	})
}

// eachPiece reads the whole file, as much at a time as fits in room.
func eachPiece(in *datafile.File, room []byte, use func(piece []byte, done float64) error) error {
	if err := in.Rewind(); err != nil {
		return err
	}
	for read := int64(0); ; {
		n, err := in.Read(room)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		read += int64(n / in.Width)
		if err := use(room[:n], float64(read)/float64(in.Count)); err != nil {
			return err
		}
	}
}
