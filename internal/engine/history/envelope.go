package history

import (
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series"
)

// Envelope is the bytes around a piece's values, which travel in its frame and under its checksum. The reader must
// know their lengths. A transport's header changes little from step to step, so Before is coded against that of the
// piece's first parent.
type Envelope struct{ Before, After []byte }

// A header is the start of what came before an entry's values, and then zeros.
type header [64]byte

func (v *Envelope) append(dst []byte, parents *parentSet) []byte {
	return append(wire.AppendSparse(dst, v.Before, parents.header()), v.After...)
}

func (v *Envelope) read(r *wire.Reader, parents *parentSet) {
	r.Sparse(v.Before, parents.header())
	copy(v.After, r.Take(len(v.After)))
}

func (f *parentSet) header() []byte {
	if f.count == 0 {
		return nil
	}
	return f.entries[0].header[:]
}

func (v *Envelope) checksum() uint32 {
	if len(v.Before)+len(v.After) == 0 {
		return 0
	}
	return series.Checksum(series.Checksum(0, v.Before), v.After)
}

// keep copies the array that coder holds, and its envelope, into an entry.
func (e *entry) keep(coder *series.Coder, v *Envelope) {
	coder.Keep(&e.Record)
	clear(e.header[copy(e.header[:], v.Before):])
}
