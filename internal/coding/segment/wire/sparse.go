package wire

import (
	"encoding/binary"
	"math/bits"
)

// AppendSparse appends bytes that mostly equal those of a reference, which counts as zeros past its end. Each group
// of eight becomes a mask of the bytes that differ, and then those bytes.
func AppendSparse(dst, b, reference []byte) []byte {
	for at := 0; at < len(b); at += 8 {
		mask, group := len(dst), b[at:min(at+8, len(b))]
		dst = append(dst, 0)
		differing := (wordAt(group, 0) ^ wordAt(reference, at)) & (1<<(8*len(group)) - 1)
		for differing != 0 {
			i := bits.TrailingZeros64(differing) / 8
			dst[mask] |= 1 << i
			dst, differing = append(dst, group[i]), differing&^(0xff<<(8*i))
		}
	}
	return dst
}

// wordAt is eight bytes of b from at on, with zeros past its end.
func wordAt(b []byte, at int) uint64 {
	if at+8 <= len(b) {
		return binary.LittleEndian.Uint64(b[at:])
	}
	var word [8]byte
	copy(word[:], b[min(at, len(b)):])
	return binary.LittleEndian.Uint64(word[:])
}

// Sparse fills b from what [AppendSparse] wrote.
func (r *Reader) Sparse(b, reference []byte) {
	clear(b[copy(b, reference):])
	for at := 0; at < len(b); at += 8 {
		mask := r.Byte()
		if len(b)-at < bits.Len8(mask) {
			r.Fail("a mask flags bytes past the end")
		}
		for _, v := range r.Take(bits.OnesCount8(mask)) {
			b[at+bits.TrailingZeros8(mask)], mask = v, mask&(mask-1)
		}
	}
}
