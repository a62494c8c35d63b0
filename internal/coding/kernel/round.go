package kernel

import "math"

// Magnitudes from huge32 or huge64 up are never rounded, and a tolerance is
// capped at toleranceShare of that. Rounding errors then stay far below one
// unit in the last place of the largest float, so they cannot make a sum
// overflow.
const (
	huge32, huge64 = 0x1p96, 0x1p960
	toleranceShare = 0x1p-16
)

// limits gives the bits of the least normal and the least huge magnitude, and the sign bit.
func limits[W Word]() (normal, huge, sign W) {
	n, h, s := math.Float64bits(0x1p-1022), math.Float64bits(huge64), uint64(1<<63)
	if narrow[W]() {
		n, h, s = uint64(math.Float32bits(0x1p-126)), uint64(math.Float32bits(huge32)), 1<<31
	}
	return W(n), W(h), W(s)
}

// DroppedBits is how many bits of the mantissa a relative error of e does not
// need, and may be negative. Keeping m bits gives an error of at most 2^-(m+1).
func DroppedBits[W Word](e float64) int {
	if e == 0 {
		return 0
	}
	_, exponent := math.Frexp(e)
	if narrow[W]() {
		return 23 + exponent
	}
	return 52 + exponent
}

// Round rounds away the lowest drop bits of each mantissa, to nearest even.
// drop is from 1 to the mantissa's length. Subnormal, huge and non-finite
// values are copied, and flagged if any of those bits is set.
func Round[W Word](dst []W, m Mask, src []W, drop int) {
	dst = dst[:len(src)]
	normal, huge, sign := limits[W]()
	dropped := W(1)<<drop - 1
	flags, done := m.reset(len(src)), vectorized(sized[W]().round != nil, len(src), 8)
	if done > 0 {
		sized[W]().round(first(dst), first(flags), first(src), done, W(drop), dropped, huge)
	}
	for i := done; i < len(src); i++ {
		v := src[i]
		if abs := v &^ sign; abs >= normal && abs < huge {
			v = (v + dropped>>1 + v>>drop&1) &^ dropped
		} else if v&dropped != 0 {
			m.Set(i)
		}
		dst[i] = v
	}
}
