package sliced

import (
	"math"
	"math/bits"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// Room is how far past dst's length an Append method may write for n values.
// The method grows dst if need be.
func Room(n int) int { return 2 + blocksOf(n)*(1+block*sliceBytes) + reach }

// AppendIntegers appends a record of src, which is not empty.
func (c *Coder) AppendIntegers(dst []byte, src []int32) []byte {
	const noise = 30 // the width of residuals from which slices are unlikely to gain
	if len(src) < siteWords {
		return append(append(dst, verbatim), memory.Bytes(src)...)
	}
	var s sample
	for i := range s {
		s[i] = [siteWords]int32(src[siteOf(i, len(src)):])
	}
	stride, width := s.stride()
	shift := min(bits.TrailingZeros32(s.union()), 31)
	if width-shift >= noise {
		return append(append(dst, verbatim), memory.Bytes(src)...)
	}
	for {
		var union uint32
		record, _ := c.appendBlocks(append(dst, byte(shift)), memory.Bytes(src), 4, stride, func(heads, slices, src []byte) (int, bool) {
			bytes, u := active.cut(heads, slices, src, &c.last, stride, shift)
			union |= u
			return bytes, bits.TrailingZeros32(union) >= shift
		})
		switch zeros := bits.TrailingZeros32(union); {
		case union == 0:
			return append(record[:len(dst)], AllZeros)
		case zeros >= shift:
			return record
		default: // The sample missed some low bits that are set: try again with a smaller shift.
			shift = zeros
		}
	}
}

// AppendMultiples appends a record of the grid codes of src, floats of width
// bytes. It appends nothing and returns false if they are too few, or do not
// all lie in the given region.
func (c *Coder) AppendMultiples(dst, src []byte, width int, in *kernel.Region) (_ []byte, ok bool) {
	if len(src) < siteWords*width {
		return dst, false
	}
	var s sample
	round := active.round32
	if width == 4 {
		ok = sampleCodes[float32](&s, src, in)
	} else {
		ok, round = sampleCodes[float64](&s, src, in), active.round64
	}
	if !ok {
		return dst, false
	}
	stride, _ := s.stride()
	return c.appendBlocks(dst, src, width, stride, func(heads, slices, src []byte) (int, bool) {
		bytes, worst, largest, least := round(heads, slices, src, &c.last, stride, in.Step, in.PerStep)
		return bytes, worst < in.Tolerance && largest < 2*min(in.High, math.MaxInt32) && least >= 2*in.Low-1
	})
}

// sampleCodes fills s with codes of src. It returns false if it sees a value
// outside the region. The codes of such values may differ between processors,
// but then no record is kept.
func sampleCodes[T kernel.Float](s *sample, src []byte, in *kernel.Region) (ok bool) {
	values, words, per := memory.View[T](src), memory.View[uint32](src), floatOf[T](in.PerStep)
	for i := range s {
		at := siteOf(i, len(values))
		if high := words[(at+1)*memory.SizeOf[T]()/4-1] & math.MaxInt32; high >= in.High || high < in.Low && high != 0 {
			return false
		}
		for j, x := range (*[siteWords]T)(values[at:]) {
			s[i][j] = int32(x * per)
		}
	}
	return true
}

// appendBlocks appends a stride, heads and slices. If loop rejects the values,
// it appends nothing and returns false.
func (c *Coder) appendBlocks(dst, src []byte, width, stride int, loop func(heads, slices, src []byte) (bytes int, ok bool)) (_ []byte, ok bool) {
	const trial = 16 // the blocks to try first: most arrays that loop rejects show it by then
	n, start := len(src)/width, len(dst)
	dst = append(slices.Grow(dst, Room(n)-1), byte(stride))
	heads, whole := dst[len(dst):][:blocksOf(n)], n/block
	at := len(dst) + len(heads)
	c.last = carry{}
	for from := 0; from < len(heads); {
		to, values := whole, src[from*block*width:]
		if from == whole {
			to, values = whole+1, c.padded(src, len(values), width, stride)
		} else if from == 0 && whole > 8*trial {
			to = trial
		}
		bytes, ok := loop(heads[from:to], dst[at:cap(dst)], values)
		if !ok {
			return dst[:start], false
		}
		from, at = to, at+bytes
	}
	return dst[:at], true
}

// padded copies the end of src, which is bytes long, into a whole block, and
// pads it with values whose residuals will be zero.
func (c *Coder) padded(src []byte, bytes, width, stride int) []byte {
	tail := memory.Bytes(c.tail[:])[:block*width]
	copy(tail, src[len(src)-bytes:])
	padding := tail[bytes:]
	if stride == 0 {
		clear(padding)
		return tail
	}
	for done := copy(padding, src[len(src)-stride*width:]); done < len(padding); done *= 2 {
		copy(padding[done:], padding[:done])
	}
	return tail
}
