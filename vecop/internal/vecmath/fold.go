package vecmath

import (
	"iter"
	"math"
)

const (
	// FoldLen is the most terms that one Fold takes.
	FoldLen = 1024
	// MaxFoldExponent is the largest limit that Fold takes.
	MaxFoldExponent = 1022 - foldHeadroom

	// foldHeadroom is how many bits an anchor lies above the terms. A kernel adds at most 2^7 terms in each lane,
	// and the sum must stay between the same powers of two as the anchor.
	foldHeadroom = 8
	foldLevels   = 3
	mantissaBits = 52
	exponentBias = 1023
)

// Folded is the leading 135 bits of a sum, as three integers. To fold a term is to split it, without rounding, into
// a part for each integer and a remainder.
type Folded struct {
	// Adding a term to an anchor, 1.5 times a power of two, rounds it to a
	// multiple of the anchor's last place.
	anchors [foldLevels]float64
	counts  [foldLevels]uint64
	most    uint64 // its exponent is that of the largest term
	left    uint64 // the remainders, or-ed together
}

// Fold adds up the terms x[i]·y[i], each rounded, or x[i] if y is nil. If they are
// all below 2^limit, which Limit tells afterwards, their sum is exactly that of
// Parts and of the remainders, which it leaves in rest. rest may be x.
//
// With a nil rest it is quicker, but may take only 90 bits and keeps no remainders,
// so the result is of use only if it is Complete.
func (f *Folded) Fold(rest, x, y []float64, limit int) {
	*f = Folded{}
	for l := range f.anchors {
		e := max(limit+foldHeadroom, 1-exponentBias)
		f.anchors[l] = math.Float64frombits(uint64(e+exponentBias)<<mantissaBits | 1<<(mantissaBits-1))
		limit = e - mantissaBits - 1
	}
	if rest != nil {
		rest = rest[:len(x)]
	}
	if y != nil {
		y = y[:len(x)]
	}
	if done := foldVector(f, rest, x, y); done < len(x) {
		f.foldScalar(rest, x, y, done)
	}
}

// foldScalar folds the terms from start on, without a kernel. Between two powers of two, a float's bits, read as an
// integer, count units of its last place. So it adds up those bits, which may wrap round, and subtracts the
// anchors' at the end.
func (f *Folded) foldScalar(rest, x, y []float64, start int) {
	a0, a1, a2 := f.anchors[0], f.anchors[1], f.anchors[2]
	c0, c1, c2, most, left := f.counts[0], f.counts[1], f.counts[2], f.most, f.left
	for i := start; i < len(x); i++ {
		v := x[i]
		if y != nil {
			v = float64(v * y[i]) // the conversion forbids a fused multiply-add
		}
		most = max(most, magnitude(v))
		s0 := a0 + v
		v -= s0 - a0
		s1 := a1 + v
		v -= s1 - a1
		s2 := a2 + v
		v -= s2 - a2
		c0, c1, c2 = c0+math.Float64bits(s0), c1+math.Float64bits(s1), c2+math.Float64bits(s2)
		left |= math.Float64bits(v)
		if rest != nil {
			rest[i] = v
		}
	}
	f.counts, f.most, f.left = [...]uint64{c0, c1, c2}, most, left
	for l, anchor := range f.anchors {
		f.counts[l] -= uint64(len(x)-start) * math.Float64bits(anchor)
	}
}

// Parts yields the sum of the terms less their remainders, in parts of
// count·2^exponent, where |count| ≤ 2^54.
func (f *Folded) Parts() iter.Seq2[int64, int] {
	return func(yield func(int64, int) bool) {
		for l := range foldLevels {
			if !yield(int64(f.counts[l]), Limit(f.anchors[l])-1-mantissaBits) {
				return
			}
		}
	}
}

// Limit is the [Limit] of the largest term.
func (f *Folded) Limit() int { return Limit(math.Float64frombits(f.most)) }

// Complete reports whether every remainder is zero.
func (f *Folded) Complete() bool { return f.left<<1 == 0 }

// Limit is the least e ≥ −1022 with |v| < 2^e. It is 1025 for NaN and ±Inf.
func Limit(v float64) int { return int(magnitude(v)>>mantissaBits) - exponentBias + 1 }
