package kernel

import "math"

const (
	// Band is the number of values that share a class in entropy coding.
	Band = 2 * Group
	// Large is the first class whose values are split in two: a symbol for their
	// leading bits, and class-Large low bits, at most 31.
	Large = 2
	// Center is the symbol of a value whose leading bits are zero.
	Center = 32
)

// BandSums sets dst[b] to the sum of the magnitudes in band b of src, modulo 2^32.
func BandSums(dst []uint32, src []int32) {
	src = src[:len(dst)*Band]
	done := vectorized(active.bandSums != nil, len(dst), 8)
	if done > 0 {
		active.bandSums(first(dst), first(src), done)
	}
	for b := done; b < len(dst); b++ {
		var sum uint32
		for _, v := range (*[Band]int32)(src[b*Band:]) {
			sum += abs32(v)
		}
		dst[b] = sum
	}
}

// SplitBands writes the symbols of the large bands one after another. A symbol is
// rounded so that what is left of its value is the low bits, taken as signed.
// symbols has a capacity of one for every value.
func SplitBands(symbols []uint8, values []int32, classes []uint8) {
	symbols, values = symbols[:len(classes)*Band], values[:len(classes)*Band]
	if active.splitBands != nil {
		active.splitBands(first(values), first(symbols), first(classes), len(classes))
		return
	}
	for b, class := range classes {
		if class >= Large {
			low := (class - Large) & 31
			for i, v := range (*[Band]int32)(values[b*Band:]) {
				symbols[i] = uint8(min(max((v+int32(uint32(1)<<low>>1))>>low, math.MinInt8), math.MaxInt8) + Center)
			}
			symbols = symbols[Band:]
		}
	}
}

// MergeBands undoes SplitBands, given the low bits in values.
func MergeBands(values []int32, symbols, classes []uint8) {
	symbols, values = symbols[:len(classes)*Band], values[:len(classes)*Band]
	if active.mergeBands != nil {
		active.mergeBands(first(values), first(symbols), first(classes), len(classes))
		return
	}
	for b, class := range classes {
		if class >= Large {
			band := (*[Band]int32)(values[b*Band:])
			for i, symbol := range (*[Band]uint8)(symbols) {
				band[i] += (int32(symbol) - Center) << ((class - Large) & 31)
			}
			symbols = symbols[Band:]
		}
	}
}
