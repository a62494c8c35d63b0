package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// element holds what differs between the float32 and float64 forms of a kernel.
type element struct {
	bits                  string
	size, mantissa        int
	add, sub, mul         func(...Op)
	min, max, cmp         func(...Op)
	addInt, subInt        func(...Op)
	equal, more, shr, shl func(...Op)
	signs                 func(Op, Op)
	broadcast             func(...Op)
	arg                   func(string) VecVirtual
	splat                 func(uint64) VecVirtual
}

var (
	single = element{
		"32", 4, 23, VADDPS, VSUBPS, VMULPS, VMINPS, VMAXPS, VCMPPS, VPADDD, VPSUBD, VPCMPEQD, VPCMPGTD, VPSRLVD, VPSLLVD, VMOVMSKPS, VPBROADCASTD,
		arg32, func(v uint64) VecVirtual { return splat32(uint32(v)) },
	}
	double = element{
		"64", 8, 52, VADDPD, VSUBPD, VMULPD, VMINPD, VMAXPD, VCMPPD, VPADDQ, VPSUBQ, VPCMPEQQ, VPCMPGTQ, VPSRLVQ, VPSLLVQ, VMOVMSKPD, VPBROADCASTQ,
		arg64, splat64,
	}
)

// Predicates of VCMPPS and VCMPPD.
const (
	isEqual = U8(0x00) // false for NaN
	notLess = U8(0x15) // true for NaN
)

// toNearest is the mode of VROUNDPS.
const toNearest = U8(8)

func (e element) lanes() int { return 32 / e.size }

func (e element) signBit() uint64 { return 1 << (8*e.size - 1) }

// vectors calls body with the byte offset of each vector in eight values.
func (e element) vectors(body func(offset int)) {
	for offset := 0; offset < 8*e.size; offset += 32 {
		body(offset)
	}
}

// flag writes the next byte of a mask, and advances the pointer. test returns
// the lanes to flag in one vector.
func (e element) flag(mask GPVirtual, test func(offset int) VecVirtual) {
	all := GP32()
	e.vectors(func(offset int) {
		if offset == 0 {
			e.signs(test(offset), all)
			return
		}
		next := GP32()
		e.signs(test(offset), next)
		SHLL(U8(4), next)
		ORL(next, all)
	})
	MOVB(all.As8(), Mem{Base: mask})
	INCQ(mask)
}

// unusual returns a test for magnitudes that are not normal or are at least the
// argument limit. It compares integers, so that it does not depend on whether
// the calling thread flushes subnormals to zero.
func (e element) unusual() func(magnitude VecVirtual) VecVirtual {
	shift := e.splat(e.signBit() - 1<<e.mantissa)
	last := y(e.addInt, e.arg("limit"), e.splat(e.signBit()-1<<e.mantissa-1))
	return func(magnitude VecVirtual) VecVirtual { return y(e.more, y(e.addInt, magnitude, shift), last) }
}
