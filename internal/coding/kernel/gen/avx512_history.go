package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func (e element512) blend() {
	e.variant("blend", func() {
		const vectors = 4
		dst, terms, weights, count := arg("dst"), arg("terms"), arg("weights"), arg("count")
		lead, minusZero, leadWeight := copyOf(Mem{Base: terms}), e.splat(e.signBit()), z(e.broadcast, Mem{Base: weights})
		DECQ(count)
		each(vectors*e.lanes(), func(i GPVirtual) {
			var a, sums [vectors]VecVirtual
			for k := range vectors {
				a[k], sums[k] = load512(at(lead, i, e.size).Offset(64*k)), load512(minusZero)
			}
			loop(count, 1, func(j GPVirtual, _ LabelRef) {
				term, weight := copyOf(at(terms, j, 8).Offset(8)), z(e.broadcast, at(weights, j, e.size).Offset(e.size))
				for k := range vectors {
					into(sums[k], e.add, sums[k], z(e.mul, weight, z(e.sub, load512(at(term, i, e.size).Offset(64*k)), a[k])))
				}
			})
			for k := range vectors {
				sum := z(e.add, sums[k], z(e.mul, leadWeight, a[k]))
				VMOVDQU64(masked(e.blendMasked, flags(e.cmp, sum, sum, isUnordered), sum, a[k]), at(dst, i, e.size).Offset(64*k))
			}
		})
	})
}

func (e element512) negative(v VecVirtual) VecVirtual { return z(e.sar, v, U8(8*e.size-1)) }

// ranker returns a function that numbers floats in order, from the arguments shift and half.
func (e element512) ranker() func(m Mem) VecVirtual {
	shift, half, magnitude := e.arg("shift"), e.arg("half"), e.splat(e.signBit()-1)
	return func(m Mem) VecVirtual {
		v := load512(m)
		return z(VPXORD, z(e.shr, z(e.addInt, z(VPANDD, v, magnitude), half), shift), e.negative(v))
	}
}

func (e element512) residuals() {
	e.variant("residuals", func() {
		dst, values, predictions, rank := arg("dst"), arg("values"), arg("predictions"), e.ranker()
		each(e.lanes(), func(i GPVirtual) {
			d := z(e.subInt, rank(at(values, i, e.size)), rank(at(predictions, i, e.size)))
			VMOVDQU64(z(VPXORD, z(e.addInt, d, d), e.negative(d)), at(dst, i, e.size))
		})
	})
}

func (e element512) correct() {
	e.variant("correct", func() {
		values, residuals, predictions, rank := arg("values"), arg("residuals"), arg("predictions"), e.ranker()
		shift, one, none, sign := e.arg("shift"), e.splat(1), zero512(), e.splat(e.signBit())
		each(e.lanes(), func(i GPVirtual) {
			residual := load512(at(residuals, i, e.size))
			r := z(e.addInt, rank(at(predictions, i, e.size)), z(VPXORD, z(e.shr, residual, one), z(e.subInt, none, z(VPANDD, residual, one))))
			magnitude := z(e.shl, z(VPXORD, r, e.negative(r)), shift)
			VMOVDQU64(logic(magnitude, r, sign, func(m, r, s uint8) uint8 { return m | r&s }), at(values, i, e.size))
		})
	})
}

// runningSummer returns the AVX-512 version of runningSums.
func runningSummer() func(total, v VecVirtual) VecVirtual {
	none, last := zero512(), double512.splat(7)
	return func(total, v VecVirtual) VecVirtual {
		for distance := 1; distance < 8; distance *= 2 {
			v = z(VPADDQ, v, z(VALIGNQ, v, none, U8(8-distance)))
		}
		sums := z(VPADDQ, v, total)
		into(total, VPADDQ, total, z(VPERMQ, last, v))
		return sums
	}
}

// cutTails works like the AVX2 version.
func (e element512) cutTails() {
	e.variant("cutTails", func() {
		lengths, tails, words, slot := arg("lengths"), arg("tails"), arg("words"), constant(0)
		whole, one, below := e.splat(uint64(8*e.size)), e.splat(1), e.splat(e.signBit()-1)
		lowWord, inWord, word, none := double512.splat(1<<32-1), double512.splat(63), double512.splat(64), zero512()
		bits, total, running := zero512(), zero512(), runningSummer()
		each(e.lanes(), func(i GPVirtual) {
			v := load512(at(words, i, e.size))
			zeros := z(e.leadingZeros, v)
			length := z(e.subInt, whole, zeros)
			e.toBytes(length, at(lengths, i, 1))
			item, width := z(VPANDD, v, z(e.shr, below, zeros)), z(VPSUBUSW, length, one)
			if e.size == 4 {
				first := z(VPANDD, width, lowWord)
				item = logic(z(VPSLLVQ, z(VPSRLQ, item, U8(32)), first), item, lowWord, func(high, v, m uint8) uint8 { return high | v&m })
				width = z(VPADDQ, first, z(VPSRLQ, width, U8(32)))
			}
			end := running(bits, width)
			start := z(VPSUBQ, end, width)
			turned := z(VPROLVQ, item, start)
			over := z(VPSUBQ, turned, z(VPSLLVQ, item, z(VPANDD, start, inWord)))
			ending, count := flags(VPTESTMQ, z(VPXORD, start, end), word), GP64()
			VMOVDQU64(compressed(VPCOMPRESSQ_Z, ending, z(VPSUBQ, running(total, turned), over)), at(tails, slot, 8))
			KMOVB(ending, count.As32())
			POPCNTQ(count, count)
			ADDQ(count, slot)
		})
		VMOVDQU64(total, at(tails, slot, 8))
		INCQ(slot)
		loop(slot, 8, func(i GPVirtual, _ LabelRef) {
			sums := load512(at(tails, i, 8))
			VMOVDQU64(z(VPSUBQ, sums, z(VALIGNQ, sums, none, U8(7))), at(tails, i, 8))
			VMOVDQU64(sums, none)
		})
		count := GP64()
		VMOVQ(bits.AsX(), count)
		Store(count, Return("bits"))
	})
}

// compressed compresses lanes into a register. Compressing straight to memory
// is very slow on some processors.
func compressed(emit func(Op, Op, Op), k OpmaskVirtual, v Op) VecVirtual {
	moved := ZMM()
	emit(v, k, moved)
	return moved
}

// joinTails reads the tails of one vector with one 64-byte load, which is
// enough since no tail is a whole word.
func (e element512) joinTails() {
	e.variant("joinTails", func() {
		words, lengths, tails, bits := arg("words"), arg("lengths"), arg("tails"), constant(0)
		longest, one, none := e.splat(uint64(8*e.size)), e.splat(1), zero512()
		align, log := VALIGND, U8(5)
		if e.size == 8 {
			align, log = VALIGNQ, U8(6)
		}
		each(e.lanes(), func(i GPVirtual) {
			length := z(e.widen, at(lengths, i, 1))
			length = compressed(VMOVDQU32_Z, flags(VPCMPUD, length, longest, notAbove), length)
			width := z(VPSUBUSW, length, one)
			ends := width
			for distance := 1; distance < e.lanes(); distance *= 2 {
				ends = z(e.addInt, ends, z(align, ends, none, U8(e.lanes()-distance)))
			}
			from, skip := copyOf(bits), copyOf(bits)
			SHRQ(U8(3), from)
			ANDQ(U8(7), skip)
			ADDQ(lowest(z(align, ends, ends, U8(e.lanes()-1)).AsX()), bits)
			start := z(e.addInt, z(e.subInt, ends, width), z(e.broadcast, x(VMOVQ, skip)))
			index, near := z(VPSRLD, start, log), load512(at(tails, from, 1))
			all := into(z(e.permute, index, near), e.funnelRight, z(e.permute, z(e.addInt, index, one), near), start)
			kept := z(e.subInt, z(e.shl, one, width), one)
			VMOVDQU64(logic(all, kept, z(e.shl, one, z(e.subInt, length, one)), func(v, kept, head uint8) uint8 { return v&kept | head }), at(words, i, e.size))
		})
		Store(bits, Return("bits"))
	})
}

// tally512 turns each symbol into a one-hot byte, transposes the bits of each
// eight bytes, and counts the set bits.
func tally512() {
	variant("tally", func() {
		counts, symbols, least := arg("counts"), arg("symbols"), z(VPBROADCASTB, arg("least").As32())
		bit, beyond, pairs, odd := double512.splat(0x8040201008040201), double512.splat(0x78*everyByte), zero512(), zero512()
		each(64, func(i GPVirtual) {
			own := z(VPSHUFB, bit, z(VPADDUSB, z(VPSUBB, load512(at(symbols, i, 1)), least), beyond))
			found := z(VPOPCNTB, z(VGF2P8AFFINEQB, bit, own, U8(0)))
			into(pairs, VPADDW, pairs, found)
			into(odd, VPADDW, odd, z(VPSRLW, found, U8(8)))
		})
		even := z(VPSUBW, pairs, z(VPSLLW, odd, U8(8)))
		sums := z(VPADDW, z(VPUNPCKLWD, even, odd), z(VPUNPCKHWD, even, odd))
		sums = z(VPADDW, sums, z(VALIGNQ, sums, sums, U8(4)))
		sums = z(VPADDW, sums, z(VALIGNQ, sums, sums, U8(2)))
		VMOVDQU32(y(VPMOVZXWD, sums.AsX()), Mem{Base: counts})
	})
}

// advance moves in past the flagged ones of 64 symbols, and out past the
// others.
func advance(out, in, flags GPVirtual) {
	POPCNTQ(flags, flags)
	ADDQ(flags, in)
	ADDQ(U8(64), out)
	SUBQ(flags, out)
}

func sift512() {
	variant("sift", func() {
		mask, out, in, symbols := arg("mask"), arg("out"), arg("in"), arg("symbols")
		set, bit := z(VBROADCASTI32X4, Mem{Base: arg("set")}), double512.splat(0x8040201008040201)
		each(64, func(i GPVirtual) {
			v, outside, word := load512(at(symbols, i, 1)), K(), GP64()
			inside := flags(VPTESTMB, z(VPERMB, z(VPSRLW, v, U8(3)), set), z(VPSHUFB, bit, v))
			KNOTQ(inside, outside)
			KMOVQ(inside, word)
			MOVQ(word, Mem{Base: mask})
			VMOVDQU64(compressed(VPCOMPRESSB_Z, outside, v), Mem{Base: out})
			VMOVDQU64(compressed(VPCOMPRESSB_Z, inside, v), Mem{Base: in})
			advance(out, in, word)
			ADDQ(U8(8), mask)
		})
	})
}

func weave512() {
	variant("weave", func() {
		symbols, out, in, mask := arg("symbols"), arg("out"), arg("in"), arg("mask")
		each(64, func(i GPVirtual) {
			word, inside, outside := copyOf(Mem{Base: mask}), K(), K()
			KMOVQ(word, inside)
			KNOTQ(inside, outside)
			v := compressed(VPEXPANDB_Z, outside, load512(Mem{Base: out}))
			VPEXPANDB(load512(Mem{Base: in}), inside, v)
			VMOVDQU64(v, at(symbols, i, 1))
			advance(out, in, word)
			ADDQ(U8(8), mask)
		})
	})
}
