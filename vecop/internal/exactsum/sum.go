// Package exactsum adds floating-point numbers without rounding. A sum depends on
// its terms alone: not on their order or grouping, nor on the processor.
package exactsum

import "math"

const (
	digitBits = 56
	digitMask = 1<<digitBits - 1

	// The digits reach from the last place of the square of the least float64
	// to 2^64 times the square of the greatest, and one more holds the sign.
	lowestExponent = -2200
	digitCount     = (2048+64-lowestExponent)/digitBits + 1

	// maxPending is how many additions may come between carries. Each adds less than 2^digitBits to a digit, which
	// must still fit an int64.
	maxPending = 1<<(63-digitBits) - 2
)

// These flags record the terms that digits cannot hold.
const (
	sawNaN = 1 << iota
	sawPlusInf
	sawMinusInf
)

// Sum is an exact sum. It holds no pointers, and its zero value is zero.
type Sum struct {
	digits [digitCount]int64 // digit i counts units of 2^(lowestExponent + i·digitBits)
	// Only the digits from digitCount−depth up to end are in use, which is usually very few.
	depth, end uint8
	special    uint8
	pending    int32 // additions since the last carry
}

func (s *Sum) first() int { return digitCount - int(s.depth) }

// Add adds v.
func (s *Sum) Add(v float64) { s.addScaled(v, 0) }

// Merge adds t.
func (s *Sum) Merge(t *Sum) {
	if s.pending+t.pending >= maxPending {
		carried := *t
		carried.carry()
		s.carry()
		s.Merge(&carried)
		return
	}
	for i := t.first(); i < int(t.end); i++ {
		s.digits[i] += t.digits[i]
	}
	s.depth, s.end = max(s.depth, t.depth), max(s.end, t.end)
	s.pending += t.pending + 1
	s.special |= t.special
}

// addProduct adds x·y, rounded as a float64 is but never overflowing.
func (s *Sum) addProduct(x, y float64) {
	if p := float64(x * y); !math.IsInf(p, 0) {
		s.Add(p)
		return
	}
	s.addUnbounded(x, y)
}

// addUnbounded adds x·y, rounded to 53 bits whatever its exponent.
func (s *Sum) addUnbounded(x, y float64) {
	x, ex := math.Frexp(x)
	y, ey := math.Frexp(y)
	s.addScaled(x*y, ex+ey)
}

// addScaled adds v·2^scale.
func (s *Sum) addScaled(v float64, scale int) {
	bits := math.Float64bits(v)
	exponent, count := int(bits>>52&0x7ff), int64(bits&(1<<52-1))
	switch exponent {
	case 0x7ff:
		s.addSpecial(v)
		return
	case 0:
		exponent = 1
	default:
		count |= 1 << 52
	}
	sign := int64(bits) >> 63
	s.addCount((count^sign)-sign, exponent-1075+scale)
}

func (s *Sum) addSpecial(v float64) {
	switch {
	case v > 0:
		s.special |= sawPlusInf
	case v < 0:
		s.special |= sawMinusInf
	default:
		s.special |= sawNaN
	}
}

// addCount adds count·2^exponent, where |count| < 2^digitBits.
func (s *Sum) addCount(count int64, exponent int) {
	if count == 0 {
		return
	}
	if s.pending >= maxPending {
		s.carry()
	}
	s.pending++
	place := uint(exponent - lowestExponent)
	i, shift := place/digitBits, place%digitBits
	s.digits[i] += count << shift & digitMask
	s.digits[i+1] += count >> (digitBits - shift)
	s.depth, s.end = max(s.depth, uint8(digitCount-i)), max(s.end, uint8(i+2))
}

// carry brings every digit below 2^digitBits in magnitude. Only the last in use may stay negative.
func (s *Sum) carry() {
	s.pending = 0
	for i := s.first(); i < min(int(s.end), digitCount-1); i++ {
		d := s.digits[i]
		if i == int(s.end)-1 {
			if max(d, -d) <= digitMask {
				return
			}
			s.end++
		}
		s.digits[i] = d & digitMask
		s.digits[i+1] += d >> digitBits
	}
}
