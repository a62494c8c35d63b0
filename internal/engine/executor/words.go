package executor

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/memory"
)

// WordWidth guesses whether bytes of an unknown type are better coded as words of 4 bytes or of 8. For each width, it
// counts the bits in which a sample of words differ from the word before.
func WordWidth(values []byte) int {
	const samples = 48
	long := memory.View[uint64](values)
	if len(values)%8 != 0 || len(long) < 2 {
		return 4
	}
	var asShort, asLong int
	for i, stride := 1, max(len(long)/samples, 1)|1; i < len(long); i += stride {
		before, low, high := long[i-1], uint32(long[i]), uint32(long[i]>>32)
		asShort += bits.Len32(low^uint32(before>>32)) + bits.Len32(high^low)
		asLong += bits.Len32(low^uint32(before)) + bits.Len32(high^uint32(before>>32))
	}
	if asLong < asShort-asShort/16 {
		return 8
	}
	return 4
}
