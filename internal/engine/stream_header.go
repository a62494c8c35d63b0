package engine

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// appendSparse appends a transport's header, whose fields are mostly small numbers. Each group of eight bytes
// becomes a mask of those that are not zero, and then those bytes.
func appendSparse(dst, header []byte) []byte {
	for group := range slices.Chunk(header, 8) {
		mask := len(dst)
		dst = append(dst, 0)
		for i, b := range group {
			if b != 0 {
				dst[mask] |= 1 << i
				dst = append(dst, b)
			}
		}
	}
	return dst
}

// readSparse fills header from what appendSparse wrote.
func readSparse(header []byte, r *wire.Reader) {
	clear(header)
	for group := range slices.Chunk(header, 8) {
		mask := r.Byte()
		for i := range group {
			if mask>>i&1 != 0 {
				group[i] = r.Byte()
			}
		}
	}
}
