package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The kernels here work like those of the same names for AVX2.

// Predicates of VPCMPD and VPCMPUD.
const below, notAbove, notBelow = U8(1), U8(2), U8(5)

func (e element512) toCodes(v VecVirtual) VecVirtual {
	if e.size == 4 {
		return z(VCVTPS2DQ, v)
	}
	return y(VCVTPD2DQ, v)
}

func (e element512) fromCodes(codes Op) VecVirtual {
	if e.size == 4 {
		return z(VCVTDQ2PS, codes)
	}
	return z(VCVTDQ2PD, codes)
}

func (e element512) quantizePlain() {
	e.variant("quantizePlain", func() {
		dst, src, step, perStep, words := arg("dst"), arg("src"), e.arg("step"), e.arg("perStep"), single512
		magnitude, minusOne, sign, normal := words.splat(math.MaxInt32), words.splat(math.MaxUint32), words.splat(1<<31), words.splat(1<<31|1<<(e.mantissa%32))
		tolerance, limit, highWords := words.arg("tolerance"), words.arg("limit"), U32(0xffff)
		if e.size == 8 {
			highWords = 0xaaaa
		}
		worst, largest, leastPositive, leastNegative := zero512(), zero512(), load512(minusOne), zero512()
		done := loop(arg("n"), 256, func(block GPVirtual, exit LabelRef) {
			from, to := GP64(), GP64()
			LEAQ(at(src, block, e.size), from)
			LEAQ(at(dst, block, 4), to)
			loop(constant(256), 4*e.lanes(), func(i GPVirtual, _ LabelRef) {
				prefetchStream(at(from, i, e.size), 256)
				for j := range 4 {
					v := load512(at(from, i, e.size).Offset(64 * j))
					codes := e.toCodes(z(e.mul, v, perStep))
					VMOVDQU32(codes, at(to, i, 4).Offset(4*e.lanes()*j))
					into(worst, VPMAXUD, worst, z(VPANDD, z(e.sub, z(e.mul, e.fromCodes(codes), step), v), magnitude))
					into(largest, VPMAXUD, largest, z(VPANDD, v, magnitude))
					into(leastPositive, VPMINUD, leastPositive, z(e.addInt, v, minusOne))
					into(leastNegative, VPMINSD, leastNegative, v)
				}
			})
			bad, all := flags(VPCMPD, z(VPMINSD, leastNegative, z(VPXORD, leastPositive, sign)), normal, below), GP32()
			KORW(flags(VPCMPUD, worst, tolerance, notBelow), bad, bad)
			KORW(flags(VPCMPUD, largest, limit, notBelow), bad, bad)
			KMOVW(bad, all)
			TESTL(highWords, all)
			JNZ(exit)
		})
		Store(done, Return("done"))
	})
}

func (e element512) plainCodes(finish func(i GPVirtual, offset int, v VecVirtual) VecVirtual, before func(i GPVirtual)) {
	dst, codes, step, fineCodes := arg("dst"), arg("codes"), e.arg("step"), single512.arg("fineCodes")
	done := loop(arg("n"), 32, func(i GPVirtual, exit LabelRef) {
		code := func(j int) Mem { return at(codes, i, 4).Offset(4 * e.lanes() * j) }
		if e.size == 4 {
			beyond := flags(VPCMPUD, z(VPMAXUD, z(VPABSD, code(0)), z(VPABSD, code(1))), fineCodes, notBelow)
			KORTESTW(beyond, beyond)
			JNZ(exit)
		}
		prefetchStream(at(dst, i, e.size), 32*e.size)
		before(i)
		for j := range 32 / e.lanes() {
			VMOVDQU64(finish(i, 64*j, z(e.mul, e.fromCodes(code(j)), step)), at(dst, i, e.size).Offset(64*j))
		}
	})
	Store(done, Return("done"))
}

func (e element512) dequantizePlain() {
	e.variant("dequantizePlain", func() {
		e.plainCodes(func(_ GPVirtual, _ int, v VecVirtual) VecVirtual { return v }, func(GPVirtual) {})
	})
}

func (e element512) addCodes() {
	e.variant("addCodes", func() {
		src, step, perStep := arg("src"), e.arg("ownStep"), e.arg("perOwnStep")
		either("round", func(round bool) {
			e.plainCodes(func(i GPVirtual, offset int, v VecVirtual) VecVirtual {
				own := at(src, i, e.size).Offset(offset)
				if round {
					return z(e.add, v, z(e.mul, e.fromCodes(e.toCodes(z(e.mul, perStep, own))), step))
				}
				return z(e.add, v, own)
			}, func(i GPVirtual) { prefetchStream(at(src, i, e.size), 32*e.size) })
		})
	})
}

func survey512() {
	variant("survey", func() {
		src, sign, union, minusOne := arg("src"), single512.arg("sign"), zero512(), single512.splat(math.MaxUint32)
		least := load512(minusOne)
		each(16, func(i GPVirtual) {
			magnitude := z(VPANDND, sign, at(src, i, 4))
			into(union, VPORD, union, magnitude)
			into(least, VPMINUD, least, z(VPADDD, magnitude, minusOne))
		})
		Store(fold512(VPORD, union).As32(), Return("union"))
		Store(fold512(VPMINUD, least).As32(), Return("belowLeast"))
	})
}

func loadOrdering512() ordering {
	arg := single512.arg
	return ordering{arg("sign"), arg("base"), arg("shift"), arg("rotate"), arg("flip"), arg("bias")}
}

func flipped(v, negative, flip uint8) uint8 { return v ^ negative&flip }

func order512() {
	variant("order", func() {
		dst, src, o := arg("dst"), arg("src"), loadOrdering512()
		each(16, func(i GPVirtual) {
			v := load512(at(src, i, 4))
			rank := z(VPSRLVD, z(VPSUBD, z(VPMAXUD, z(VPANDND, o.sign, v), o.base), o.base), o.shift)
			VMOVDQU64(z(VPSUBD, logic(z(VPSLLVD, rank, o.rotate), single512.negative(v), o.flip, flipped), o.bias), at(dst, i, 4))
		})
	})
}

func unorder512() {
	variant("unorder", func() {
		dst, src, o := arg("dst"), arg("src"), loadOrdering512()
		each(16, func(i GPVirtual) {
			signed := z(VPADDD, o.bias, at(src, i, 4))
			top := z(VPRORVD, signed, o.rotate)
			rank := z(VPSRLVD, logic(signed, single512.negative(top), o.flip, flipped), o.rotate)
			magnitude := ZMM()
			VPADDD_Z(o.base, z(VPSLLVD, rank, o.shift), flags(VPTESTMD, rank, rank), magnitude)
			VMOVDQU64(logic(magnitude, top, o.sign, func(m, top, sign uint8) uint8 { return m | top&sign }), at(dst, i, 4))
		})
	})
}
