package archive

import (
	"io"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/data/datafile"
)

// pieceBytes is the bytes of values in each record of a file of version 2, except the last.
const pieceBytes = 1 << 18

// writeUntyped writes a file of version 2, for values that package codec does not take.
func writeUntyped(w io.Writer, in *datafile.File, l codec.Level, progress Progress) error {
	var coder structured.Coder
	hints := structured.Hints{Level: segment.Level(l), Total: pieceBytes}
	return writeRecords(w, in, make([]byte, pieceBytes), progress, func(record, piece []byte) ([]byte, error) {
		return coder.Append(record, piece, hints), nil
	})
}

func extractUntyped(r *Reader, w io.Writer, progress Progress) error {
	var coder structured.Coder
	return r.extract(w, pieceBytes, pieceBytes+1, progress, func(values, body []byte) (int, error) {
		return len(values), coder.Read(values, body)
	})
}
