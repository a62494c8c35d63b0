package codec

import (
	"errors"
	"hash/crc32"
	"runtime"

	"github.com/skein-hpc/skein/internal/coding/segment"
)

// The constants of a stream. docs/frame-format.md describes the format.
const (
	streamMagic     = "\x89SKSTM\r\n"
	streamVersion   = 1
	streamHeaderLen = len(streamMagic) + 1 + 1 + 8

	lengthLen, checksumLen = 4, 4

	maxPieceCount = 1 << segment.DenseBits
	maxRecordLen  = 8*maxPieceCount + 1<<10

	parentsMask = 0x0f
	keepFlag    = 0x10
)

// pieceHead is the start of a record.
type pieceHead struct {
	left        int // the array's values from this piece to its end
	count       int
	segmentBits int
	keep        bool
}

// A chain is the checksum of a stream so far.
type chain uint32

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (c *chain) add(b []byte) uint32 {
	*c = chain(crc32.Update(uint32(*c), castagnoli, b))
	return uint32(*c)
}

var errFloatMode = errors.New("the calling thread flushes subnormals to zero or does not round to nearest, " +
	"so predictions would differ between the stream's ends; C code, or a library linked with -ffast-math, has set that mode")

// These are variables, so that inStandardFloats computes with them at run time,
// in the thread's floating-point mode.
var one, halfStep, subnormal = 1.0, 0x1p-53, 0x1p-1070

// inStandardFloats calls f, locked to the current thread. It fails instead if
// that thread flushes subnormals or does not round to nearest.
func inStandardFloats(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if one+halfStep != one || one+1.5*halfStep == one || (subnormal+subnormal)*0x1p100 == 0 {
		return errFloatMode
	}
	return f()
}
