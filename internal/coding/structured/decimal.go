package structured

import (
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/memory"
)

// A decimal is a float that is nearest to a whole number, its numerator, divided by a power of ten. Any other float
// is coded as a decimal and a correction to that decimal's bits, so the coding is exact for all.

const mostDigits = 18

func floatOf[W kernel.Word](w W) float64 {
	if memory.SizeOf[W]() == 4 {
		return float64(math.Float32frombits(uint32(w)))
	}
	return math.Float64frombits(uint64(w))
}

// numerator is the whole number nearest to w × scale, if that fits.
func numerator[W kernel.Word](w W, scale float64) int32 {
	const rounder = 0x1.8p52 // adding it leaves the nearest whole number in the low bits
	return int32(math.Float64bits(float64(floatOf(w)*scale) + rounder))
}

func decimal[W kernel.Word](numerator int32, scale float64) W {
	if memory.SizeOf[W]() == 4 {
		return W(math.Float32bits(float32(float64(numerator) / scale)))
	}
	return W(math.Float64bits(float64(numerator) / scale))
}

// fewestDigits gives the least number of digits after the point, from least on, with which w is a decimal. It allows
// an error in the last bit, as a product with 0.01 has.
func fewestDigits[W kernel.Word](w W, least int) (digits int, found bool) {
	limit := float64(middle)
	if memory.SizeOf[W]() == 4 {
		limit = 1 << 20 // With more digits, most float32s would pass by chance.
	}
	for digits = least; digits <= mostDigits && math.Abs(floatOf(w))*math.Pow10(digits) < limit; digits++ {
		if scale := math.Pow10(digits); w-decimal[W](numerator(w, scale), scale)+1 <= 2 {
			return digits, true
		}
	}
	return least, false
}

// findDigits gives the digits after the point that a sample of the values needs, if most of those are decimals.
func findDigits[W kernel.Word](values []W) (digits int, found bool) {
	const samples = 32
	misses := 0
	for j := 0; j < samples && misses <= samples/8; j++ {
		if digits, found = fewestDigits(values[plane.Scatter(j, len(values))], digits); !found {
			misses++
		}
	}
	return digits, misses <= samples/8
}

// mayBeDecimals is a far quicker test than findDigits, of a few words that are not zero.
func mayBeDecimals(words []byte, width int) bool {
	if width == 4 {
		return sampleIsDecimals(memory.View[uint32](words))
	}
	return sampleIsDecimals(memory.View[uint64](words))
}

func sampleIsDecimals[W kernel.Word](values []W) bool {
	const samples, wanted = 16, 4
	passed := 0
	for j := 0; j < samples && passed < wanted; j++ {
		if w := values[plane.Scatter(j, len(values))]; w != 0 {
			if _, found := fewestDigits(w, 0); !found {
				return false
			}
			passed++
		}
	}
	return passed == wanted
}

func appendDecimals[W kernel.Word](c *Coder, dst []byte, values []W, digits int) []byte {
	numerators, corrections := words[uint32](&c.integers, len(values)), words[W](&c.corrections, len(values))
	scale := math.Pow10(digits)
	var anyCorrection W
	for i, w := range values {
		n := numerator(w, scale)
		correction := w - decimal[W](n, scale)
		numerators[i], corrections[i], anyCorrection = uint32(n+middle), correction, anyCorrection|correction
	}
	if anyCorrection == 0 {
		return appendArray(c, append(dst, byte(2*digits)), numerators)
	}
	return appendIntegers(c, appendArray(c, append(dst, byte(2*digits+1)), numerators), corrections)
}

func readDecimals[W kernel.Word](r *reader, values []W) {
	description, numerators := r.Varint(0, 2*mostDigits+1), words[uint32](&r.integers, len(values))
	if readArray(r, numerators); description%2 == 0 {
		clear(values)
	} else {
		readIntegers(r, values)
	}
	scale := math.Pow10(description / 2)
	for i, n := range numerators {
		values[i] += decimal[W](int32(n-middle), scale)
	}
}
