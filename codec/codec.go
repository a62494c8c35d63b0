// Package codec compresses arrays of floats, exactly or within an error bound
// that holds for every value.
//
// [Encode] writes a self-describing frame and [Decode] reads one. Neither is
// collective, both may be called from many goroutines at once, and nothing
// carries over from one frame to the next. The same input gives the same bytes
// on every processor.
//
// Under an [Abs] or [Pointwise] bound, what a value becomes depends on that
// value and the bound alone, not on its neighbours or the [Level], and encoding
// it again under the same bound leaves it unchanged.
//
// Frames carry no checksum. Decode is safe on any bytes, but a damaged frame
// may give wrong values instead of an error.
//
// An [Encoder] and a [Decoder] carry a series of arrays, with checksums. They
// predict each array from earlier ones, which often gains far more than a frame.
package codec

import (
	"fmt"
	"runtime"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// Float is the element types that the codec takes. Pass complex numbers as
// pairs of floats.
type Float interface{ ~float32 | ~float64 }

// Info describes a frame.
type Info struct {
	Count int   // the number of values
	Width int   // bytes per value: 4 for float32, 8 for float64
	Bound Bound // as given to Encode
	Level Level // as given to Encode
	Len   int   // the frame's length in bytes
}

var coders = memory.FreeList[segment.Coder]{Limit: 2*runtime.NumCPU() + 2}

func newCoder() *segment.Coder { return new(segment.Coder) }

// MaxEncodedLen is the most bytes that [Encode] appends for count values. It is
// less than 0.1% + 64 bytes more than the values themselves.
func MaxEncodedLen[T Float](count int) int {
	return maxHeaderLen + segment.MaxLen(count, memory.SizeOf[T]())
}

// Encode appends a frame that holds src within b to dst, and returns the longer
// slice. It writes nothing past the frame, and does not allocate if dst has
// room for [MaxEncodedLen] more bytes, except for scratch memory that later
// calls reuse. It fails, returning dst, only if b or l is invalid.
func Encode[T Float](dst []byte, src []T, b Bound, l Level) ([]byte, error) {
	if err := checkChoices(b, l); err != nil {
		return dst, fmt.Errorf("codec: Encode: %w", err)
	}
	width := memory.SizeOf[T]()
	h := header{Info{Count: len(src), Width: width, Bound: b, Level: l}, segment.LayoutOf(width, segment.Level(l)).Bits}
	start := len(dst)
	dst = h.append(dst, MaxEncodedLen[T](len(src)))
	body := len(dst)
	c := coders.Take(newCoder)
	defer coders.Put(c)
	c.Begin(len(src), segment.Level(l))
	dst, _ = c.Append(dst, memory.Bytes(src), width, precisionFor(src, b))
	setLength(dst[start:body], len(dst)-start, MaxEncodedLen[T](len(src)))
	return dst, nil
}

func checkChoices(b Bound, l Level) error {
	if err := b.problem(); err != nil {
		return fmt.Errorf("bound %v %w", b, err)
	}
	if !l.known() {
		return fmt.Errorf("level %d is not Fastest, Fast or Dense", int(l))
	}
	return nil
}

func precisionFor[T Float](src []T, b Bound) segment.Precision {
	if b.kind == KindRel {
		var r kernel.Range[T]
		r.Add(src)
		b = Abs(r.Times(b.value))
	}
	return segment.Precision{Tolerance: b.value, Pointwise: b.kind == KindPointwise}
}

// Inspect describes the frame that starts at frame[0], without decoding it.
// Other bytes may follow the frame. If it is truncated, the error wraps
// [io.ErrUnexpectedEOF].
func Inspect(frame []byte) (Info, error) {
	h, _, err := readHeader(frame)
	if err != nil {
		return Info{}, fmt.Errorf("codec: Inspect: %w", err)
	}
	return h.Info, nil
}

// Decode fills the start of dst from the frame that starts at frame[0], and
// returns the number of values. Other bytes may follow the frame. It fails as
// [Inspect] does, or if the values are of another type or more than len(dst).
// If the frame is damaged, it may have written some of them.
//
// Whatever the frame holds, Decode uses less than 32 MiB of scratch memory,
// which later calls reuse.
func Decode[T Float](dst []T, frame []byte) (n int, err error) {
	h, body, err := readHeader(frame)
	switch {
	case err != nil:
		return 0, fmt.Errorf("codec: Decode: %w", err)
	case h.Width != memory.SizeOf[T]():
		return 0, fmt.Errorf("codec: Decode: the frame holds float%d values, but dst is for float%d", 8*h.Width, 8*memory.SizeOf[T]())
	case h.Count > len(dst):
		return 0, fmt.Errorf("codec: Decode: the frame holds %d values, but dst has room for %d", h.Count, len(dst))
	}
	c := coders.Take(newCoder)
	defer coders.Put(c)
	if err := c.Read(memory.Bytes(dst[:h.Count]), body, segment.Layout{Width: h.Width, Bits: h.segmentBits}); err != nil {
		return 0, fmt.Errorf("codec: Decode: the frame is damaged or from a later release: %w", err)
	}
	return h.Count, nil
}
