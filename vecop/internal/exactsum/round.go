package exactsum

import (
	"math"
	"math/bits"
)

// Format is a floating-point type to round to.
type Format struct {
	precision int // bits in the significand
	lowest    int // exponent of the least subnormal
}

// The formats.
var (
	Float32 = Format{24, -149}
	Float64 = Format{53, -1074}

	unbounded = Format{53, 2 * lowestExponent}
)

// Quotient is the sum divided by n > 0, rounded once, to nearest and ties to even.
// It is NaN if a term was, or if there were infinities of both signs. Zero is +0.
// The caller's conversion to float32 is exact, or overflows.
func (s *Sum) Quotient(n uint64, f Format) float64 {
	if s.special != 0 {
		return s.specialValue()
	}
	return math.Ldexp(s.round(n, f))
}

// Sqrt is the square root of the sum, within one unit in the last place.
func (s *Sum) Sqrt() float64 {
	if s.special != 0 {
		return math.Sqrt(s.specialValue())
	}
	v, exponent := s.round(1, unbounded)
	if exponent&1 != 0 {
		v *= 2
	}
	return math.Ldexp(math.Sqrt(v), exponent>>1)
}

func (s *Sum) specialValue() float64 {
	switch s.special {
	case sawPlusInf:
		return math.Inf(1)
	case sawMinusInf:
		return math.Inf(-1)
	}
	return math.NaN()
}

// round gives the sum over n as v·2^exponent, where v is an integer that f can hold.
func (s *Sum) round(n uint64, f Format) (v float64, exponent int) {
	if s.end == 0 {
		return 0, 0
	}
	m := *s
	m.carry()
	sign := 1.0
	if m.digits[m.end-1] < 0 {
		sign = -1
		for i := m.first(); i < int(m.end); i++ {
			m.digits[i] = -m.digits[i]
		}
		m.carry()
	}
	inexact := n > 1 && m.divide(n)
	top := int(m.end) - 1
	for top > 0 && m.digits[top] == 0 {
		top--
	}
	length := top*digitBits + bits.Len64(uint64(m.digits[top]))
	last := max(length-f.precision, f.lowest-lowestExponent, 1) // the place of the last bit kept
	kept, below := m.split(last - 1)
	if half := kept&1 != 0; half && (below || inexact || kept&2 != 0) {
		kept += 2
	}
	return sign * float64(kept>>1), last + lowestExponent
}

// divide divides a positive sum by n, and reports whether there was a remainder. The sum must have been through
// carry.
func (s *Sum) divide(n uint64) bool {
	var rest uint64
	for i := int(s.end) - 1; i >= 0; i-- {
		var q uint64
		q, rest = bits.Div64(rest>>(64-digitBits), rest<<digitBits|uint64(s.digits[i]), n)
		s.digits[i] = int64(q)
	}
	s.depth = digitCount
	return rest != 0
}

// split returns the sum's bits from position place up, which must be at most 54, and whether any lower bit is set.
func (s *Sum) split(place int) (high uint64, below bool) {
	i, shift := place/digitBits, place%digitBits
	high = uint64(s.digits[i]) >> shift
	if i+1 < digitCount {
		high |= uint64(s.digits[i+1]) << (digitBits - shift)
	}
	low := s.digits[i] & (1<<shift - 1)
	for _, d := range s.digits[min(s.first(), i):i] {
		low |= d
	}
	return high, low != 0
}
