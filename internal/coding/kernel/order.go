package kernel

import (
	"math"
	"math/bits"
)

// Halve splits each word of src into its high and low half.
func Halve(high, low []uint32, src []uint64) {
	high, low = high[:len(src)], low[:len(src)]
	done := vectorized(active.halve != nil, len(src), 8)
	if done > 0 {
		active.halve(first(high), first(low), first(src), done)
	}
	for i := done; i < len(src); i++ {
		high[i], low[i] = uint32(src[i]>>32), uint32(src[i])
	}
}

// Join undoes Halve.
func Join(dst []uint64, high, low []uint32) {
	high, low = high[:len(dst)], low[:len(dst)]
	done := vectorized(active.join != nil, len(dst), 8)
	if done > 0 {
		active.join(first(dst), first(high), first(low), done)
	}
	for i := done; i < len(dst); i++ {
		dst[i] = uint64(high[i])<<32 | uint64(low[i])
	}
}

// Sign is how an Ordering treats the top bit of a word.
type Sign uint8

// The treatments of the top bit.
const (
	Unsigned Sign = iota // it is part of the magnitude
	Mirrored             // negative values lie below the positive ones, as suits smooth data
	Lowest               // it moves to the lowest bit, as suits data whose sign is noise
)

// Ordering maps the words of floats to small integers, and back without loss.
// A magnitude's rank is (magnitude - Base) >> Shift, and zero's is zero. The
// sign is added to the rank, and Bias is subtracted.
type Ordering struct {
	Sign       Sign
	Shift      uint8
	Base, Bias uint32
}

// NewOrdering finds the largest Base and Shift that lose nothing of src.
func NewOrdering(src []uint32, s Sign) Ordering {
	o := Ordering{Sign: s}
	sign, _, _ := o.masks()
	union, belowLeast, done := uint32(0), uint32(math.MaxUint32), vectorized(active.survey != nil, len(src), 16)
	if done > 0 {
		union, belowLeast = active.survey(first(src), done, sign)
	}
	for _, v := range src[done:] {
		union, belowLeast = union|v&^sign, min(belowLeast, v&^sign-1)
	}
	if union != 0 {
		o.Shift = uint8(bits.TrailingZeros32(union))
		o.Base = belowLeast + 1 - 1<<o.Shift
	}
	return o
}

// masks returns the sign bit, how far the rank is shifted left to make room for
// the sign, and the bits that a set sign flips.
func (o Ordering) masks() (sign, rotate, flip uint32) {
	switch o.Sign {
	case Mirrored:
		return 1 << 31, 0, math.MaxUint32
	case Lowest:
		return 1 << 31, 1, 1
	default:
		return 0, 0, 0
	}
}

// Order maps src to dst, which may be the same memory.
func (o Ordering) Order(dst []int32, src []uint32) {
	dst = dst[:len(src)]
	sign, rotate, flip := o.masks()
	done := vectorized(active.order != nil, len(src), 16)
	if done > 0 {
		active.order(first(dst), first(src), done, sign, o.Base, uint32(o.Shift), rotate, flip, o.Bias)
	}
	for i := done; i < len(src); i++ {
		rank := (max(src[i]&^sign, o.Base) - o.Base) >> o.Shift
		dst[i] = int32(rank<<rotate ^ uint32(int32(src[i])>>31)&flip - o.Bias)
	}
}

// Unorder undoes Order. dst and src may be the same memory.
func (o Ordering) Unorder(dst []uint32, src []int32) {
	src = src[:len(dst)]
	sign, rotate, flip := o.masks()
	done := vectorized(active.unorder != nil, len(dst), 16)
	if done > 0 {
		active.unorder(first(dst), first(src), done, sign, o.Base, uint32(o.Shift), rotate, flip, o.Bias)
	}
	for i := done; i < len(dst); i++ {
		signed := uint32(src[i]) + o.Bias
		top := signed << (31 * rotate)
		dst[i] = top & sign
		if rank := (signed ^ uint32(int32(top)>>31)&flip) >> rotate; rank != 0 {
			dst[i] |= rank<<o.Shift + o.Base
		}
	}
}
