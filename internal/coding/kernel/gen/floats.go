package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func add(e element) {
	e.kernel("add", "(dst, a, b *W, n int)", func() {
		dst, a, b := arg("dst"), arg("a"), arg("b")
		each(16, func(i GPVirtual) {
			for offset := 0; offset < 16*e.size; offset += 32 {
				sum := y(e.add, load(at(a, i, e.size).Offset(offset)), at(b, i, e.size).Offset(offset))
				VMOVDQU(sum, at(dst, i, e.size).Offset(offset))
			}
		})
	})
}

// extremes updates the two lowest and two highest distinct finite values of each
// lane, from those in ends. Minimum and maximum return their second operand if
// either is NaN, so a value is ignored by making it NaN. Most runs of data lie
// between the second lowest and the second highest, and testing for that is four
// times quicker than an update.
func extremes(e element) {
	e.kernel("extremes", "(found, ends, src *W, n int)", func() {
		found, ends, src := arg("found"), arg("ends"), arg("src")
		var kept [4]VecVirtual
		for j := range kept {
			kept[j] = y(e.broadcast, Mem{Base: ends, Disp: j * e.size})
		}
		const vectors = 8
		each(vectors*e.lanes(), func(i GPVirtual) {
			prefetchStream(at(src, i, e.size), 32*vectors)
			low, high := kept[1], kept[3]
			for j := range vectors {
				v := load(at(src, i, e.size).Offset(32 * j))
				low, high = y(e.min, v, low), y(e.max, v, high)
			}
			outside, next := y(VPOR, y(VPXOR, low, kept[1]), y(VPXOR, high, kept[3])), label("next")
			VPTEST(outside, outside)
			JZ(LabelRef(next))
			for j := range vectors {
				v := load(at(src, i, e.size).Offset(32 * j))
				v = y(e.add, y(e.sub, v, v), v)
				keep := func(first, second VecVirtual, outer, inner func(...Op)) {
					loser := y(VPOR, y(inner, first, v), y(e.cmp, first, v, isEqual))
					into(second, outer, loser, second)
					into(first, outer, v, first)
				}
				keep(kept[0], kept[1], e.min, e.max)
				keep(kept[2], kept[3], e.max, e.min)
			}
			Label(next)
		})
		for j, v := range kept {
			VMOVDQU(v, Mem{Base: found, Disp: 32 * j})
		}
	})
}

func round(e element) {
	e.kernel("round", "(dst *W, mask *byte, src *W, n int, drop, dropped, limit W)", func() {
		dst, mask, src := arg("dst"), arg("mask"), arg("src")
		drop, dropped, unusual := e.arg("drop"), e.arg("dropped"), e.unusual()
		one, none, magnitude := e.splat(1), zero(), e.splat(e.signBit()-1)
		half := y(e.shr, dropped, one)
		each(8, func(i GPVirtual) {
			e.flag(mask, func(offset int) VecVirtual {
				v := load(at(src, i, e.size).Offset(offset))
				keep := unusual(y(VPAND, v, magnitude))
				odd := y(VPAND, y(e.shr, v, drop), one)
				rounded := y(VPANDN, dropped, y(e.addInt, y(e.addInt, v, half), odd))
				VMOVDQU(y(VBLENDVPS, rounded, v, keep), at(dst, i, e.size).Offset(offset))
				return y(VPANDN, y(e.equal, y(VPAND, v, dropped), none), keep)
			})
		})
	})
}

// verifier returns a test that flags values v whose rounding error, diff,
// reaches the tolerance, and those that must not be rounded at all.
func verifier(e element, magnitude VecVirtual) func(v, abs, diff VecVirtual) VecVirtual {
	unusual, tolerance, none := e.unusual(), e.arg("tolerance"), zero()
	return func(v, abs, diff VecVirtual) VecVirtual {
		far := y(e.cmp, y(VPAND, diff, magnitude), tolerance, notLess)
		return y(VPANDN, y(e.equal, v, none), y(VPOR, far, unusual(abs)))
	}
}

// quantizePlain takes blocks of 256 values for as long as all are plain, in
// half the instructions of the general kernels. It tracks only the extremes of
// the floats' high words, and tests them once a block. limit and tolerance are
// high words too.
func quantizePlain(e element) {
	e.kernel("quantizePlain", "(dst *int32, src *W, n int, step, perStep W, tolerance, limit uint32) (done int)", func() {
		dst, src, step, perStep := arg("dst"), arg("src"), e.arg("step"), e.arg("perStep")
		magnitude, minusOne, sign := splat32(math.MaxInt32), splat32(math.MaxUint32), splat32(1<<31)
		normal := splat32(1 << (e.mantissa % 32))
		tolerance, limit := arg32("tolerance"), arg32("limit")
		worst, largest, leastPositive, leastNegative := zero(), zero(), splat32(math.MaxUint32), zero()
		done := loop(arg("n"), 256, func(block GPVirtual, exit LabelRef) {
			from, to := GP64(), GP64()
			LEAQ(at(src, block, e.size), from)
			LEAQ(at(dst, block, 4), to)
			loop(constant(256), 4*e.lanes(), func(i GPVirtual, _ LabelRef) {
				prefetchStream(at(from, i, e.size), 128)
				for j := range 4 {
					v := load(at(from, i, e.size).Offset(32 * j))
					codes := e.toCodes(y(e.mul, v, perStep))
					VMOVDQU(codes, at(to, i, 4).Offset(4*e.lanes()*j))
					steps := e.fromCodes(codes)
					into(worst, VPMAXUD, worst, y(VPAND, y(e.sub, y(e.mul, steps, step), v), magnitude))
					into(largest, VPMAXUD, largest, y(VPAND, v, magnitude))
					into(leastPositive, VPMINUD, leastPositive, y(e.addInt, v, minusOne))
					into(leastNegative, VPMINSD, leastNegative, v)
				}
			})
			bad := y(VPCMPGTD, y(VPOR, normal, sign), y(VPMINSD, leastNegative, y(VPXOR, leastPositive, sign)))
			into(bad, VPOR, bad, y(VPCMPEQD, worst, y(VPMAXUD, worst, tolerance)))
			into(bad, VPOR, bad, y(VPCMPEQD, largest, y(VPMAXUD, largest, limit)))
			flags := GP32()
			e.signs(bad, flags)
			TESTL(flags, flags)
			JNZ(exit)
		})
		Store(done, Return("done"))
	})
}

// toCodes rounds v to the nearest 32-bit integers.
func (e element) toCodes(v VecVirtual) VecVirtual {
	if e.size == 4 {
		return y(VCVTPS2DQ, v)
	}
	return x(VCVTPD2DQY, v)
}

func (e element) fromCodes(codes Op) VecVirtual {
	if e.size == 4 {
		return y(VCVTDQ2PS, codes)
	}
	return y(VCVTDQ2PD, codes)
}

func quantize32() {
	kernel("quantize32", "(dst *int32, mask *byte, src *uint32, n int, fine, perFine, coarse, perCoarse, knee, skip, tolerance, limit uint32)", func() {
		dst, mask, src := arg("dst"), arg("mask"), arg("src")
		fine, perFine, coarse, perCoarse := arg32("fine"), arg32("perFine"), arg32("coarse"), arg32("perCoarse")
		knee, skip, magnitude := arg32("knee"), arg32("skip"), splat32(math.MaxInt32)
		fails := verifier(single, magnitude)
		each(8, func(i GPVirtual) {
			single.flag(mask, func(int) VecVirtual {
				abs := y(VPAND, magnitude, at(src, i, 4))
				small := y(VPCMPGTD, knee, abs)
				steps := y(VROUNDPS, y(VMULPS, abs, y(VBLENDVPS, perCoarse, perFine, small)), toNearest)
				code := y(VPSUBD, y(VCVTTPS2DQ, steps), y(VPANDN, small, skip))
				VMOVDQU(y(VPSIGND, code, at(src, i, 4)), at(dst, i, 4))
				diff := y(VSUBPS, y(VMULPS, steps, y(VBLENDVPS, coarse, fine, small)), abs)
				return fails(load(at(src, i, 4)), abs, diff)
			})
		})
	})
}

func dequantize32() {
	kernel("dequantize32", "(dst *uint32, src *int32, n int, fine, coarse, fineCodes, skip uint32)", func() {
		dst, src := arg("dst"), arg("src")
		fine, coarse, fineCodes, skip, sign := arg32("fine"), arg32("coarse"), arg32("fineCodes"), arg32("skip"), splat32(1<<31)
		each(8, func(i GPVirtual) {
			code := load(at(src, i, 4))
			abs := y(VPABSD, code)
			small := y(VPCMPGTD, fineCodes, abs)
			steps := y(VCVTDQ2PS, y(VPADDD, abs, y(VPANDN, small, skip)))
			v := y(VMULPS, steps, y(VBLENDVPS, coarse, fine, small))
			VMOVDQU(y(VPOR, v, y(VPAND, code, sign)), at(dst, i, 4))
		})
	})
}

// magic is package kernel's constant of the same name.
var magic = math.Float64bits(0x1.8p52 + 0x1p31)

func quantize64() {
	kernel("quantize64", "(high, low *int32, mask *byte, src *uint64, n int, step, perStep, tolerance, limit uint64)", func() {
		high, low, mask, src := arg("high"), arg("low"), arg("mask"), arg("src")
		step, perStep, shift, magnitude := arg64("step"), arg64("perStep"), splat64(magic), splat64(math.MaxInt64)
		fails := verifier(double, magnitude)
		each(8, func(i GPVirtual) {
			var codes []VecVirtual
			double.flag(mask, func(offset int) VecVirtual {
				v := load(at(src, i, 8).Offset(offset))
				shifted := y(VADDPD, y(VMULPD, v, perStep), shift)
				codes = append(codes, y(VPSUBD, shifted, shift))
				return fails(v, y(VPAND, v, magnitude), y(VSUBPD, y(VMULPD, y(VSUBPD, shifted, shift), step), v))
			})
			storeHalves(at(high, i, 4), at(low, i, 4), codes[0], codes[1])
		})
	})
}

func dequantize64() {
	kernel("dequantize64", "(dst *uint64, high, low *int32, n int, step uint64)", func() {
		dst, high, low, step, shift := arg("dst"), arg("high"), arg("low"), arg64("step"), splat64(magic)
		each(8, func(i GPVirtual) {
			for j, code := range loadHalves(at(high, i, 4), at(low, i, 4)) {
				VMOVDQU(y(VMULPD, y(VSUBPD, y(VPADDD, code, shift), shift), step), at(dst, i, 8).Offset(32*j))
			}
		})
	})
}
