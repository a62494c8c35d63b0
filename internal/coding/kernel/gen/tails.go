package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// measurer returns a function that gives the number of bits in each lane.
func (e element) measurer() func(v VecVirtual) VecVirtual {
	bias, most := splat32(126), splat32(32)
	return func(v VecVirtual) VecVirtual {
		halves := y(VPMINUD, bitLength(v, bias), most)
		if e.size == 4 {
			return halves
		}
		return y(VPSRLQ, y(VPMAXUD, y(VPADDD, halves, y(VPSIGND, most, halves)), y(VPSLLQ, halves, U8(32))), U8(32))
	}
}

func copyOf(from Op) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// runningSums returns the prefix sums of v's 64-bit lanes, starting from total,
// and adds all the lanes to total.
func runningSums(total, v VecVirtual) VecVirtual {
	v = y(VPADDQ, v, y(VPSLLDQ, v, U8(8)))
	totals := y(VPSHUFD, v, U8(0xee))
	v = y(VPADDQ, v, y(VPERM2I128, totals, totals, U8(0x08)))
	sums := y(VPADDQ, v, total)
	into(total, VPADDQ, total, y(VPERMQ, v, U8(0xff)))
	return sums
}

// cutTails works on items of fewer than 64 bits: tails, or pairs of narrow ones. Their bits do not
// overlap, so a word of the output is the sum of the parts that fall in it. It stores the running
// sum of all parts wherever a word ends, and takes differences afterwards.
//
// It returns the number of bits, and the word in which they end is zero after them.
func cutTails(e element) {
	e.kernel("cutTails", "(lengths, tails *byte, words *W, n int, table *int8) (bits int)", func() {
		lengths, tails, words, table, slot := arg("lengths"), arg("tails"), arg("words"), arg("table"), constant(0)
		measure, one, lowWord, inWord, bits, total := e.measurer(), e.splat(1), splat64(1<<32-1), splat64(63), zero(), zero()
		each(e.lanes(), func(i GPVirtual) {
			v := load(at(words, i, e.size))
			length := measure(v)
			shorts := x(VPACKUSDW, length.AsX(), upper(length))
			item, width := y(VPXOR, v, y(e.shl, one, y(e.subInt, length, one))), y(VPSUBUSW, length, one)
			if e.size == 4 {
				VMOVQ(x(VPACKUSWB, shorts, shorts), at(lengths, i, 1))
				first := y(VPAND, width, lowWord)
				item = y(VPOR, y(VPAND, item, lowWord), y(VPSLLVQ, y(VPSRLQ, item, U8(32)), first))
				width = y(VPADDQ, first, y(VPSRLQ, width, U8(32)))
			} else {
				shorts = x(VPACKUSDW, shorts, shorts)
				VMOVD(x(VPACKUSWB, shorts, shorts), at(lengths, i, 1))
			}
			end := runningSums(bits, width)
			start := y(VPSUBQ, end, width)
			over := y(VPSRLVQ, y(VPSRLQ, item, U8(1)), y(VPANDN, start, inWord))
			sums := y(VPSUBQ, runningSums(total, y(VPOR, y(VPSLLVQ, item, y(VPAND, start, inWord)), over)), over)
			ending := GP64()
			VMOVMSKPD(y(VPSLLQ, y(VPXOR, start, end), U8(63-6)), ending.As32())
			VMOVDQU(y(VPERMD, y(VPMOVSXBD, at(table, ending, 8)), sums), at(tails, slot, 8))
			POPCNTQ(ending, ending)
			ADDQ(ending, slot)
		})
		VMOVDQU(total, at(tails, slot, 8))
		INCQ(slot)
		before := zero()
		loop(slot, 4, func(i GPVirtual, _ LabelRef) {
			sums := load(at(tails, i, 8))
			turned := y(VPERMQ, sums, U8(0x93))
			VMOVDQU(y(VPSUBQ, sums, y(VPBLENDD, turned, before, U8(0x03))), at(tails, i, 8))
			into(before, VMOVDQU, turned)
		})
		count := GP64()
		VMOVQ(bits.AsX(), count)
		Store(count, Return("bits"))
	})
}

// joinTails finds where each tail of a vector starts with one multiplication,
// which works since their widths add up to less than 256. It returns the number
// of bits read.
func joinTails(e element) {
	e.kernel("joinTails", "(words *W, lengths, tails *byte, n int) (bits int)", func() {
		words, lengths, tails, bits, spread := arg("words"), arg("lengths"), arg("tails"), constant(0), constant(everyByte)
		longest, ones, one, inWord := splat64(uint64(8*e.size)*everyByte), splat64(everyByte), e.splat(1), e.splat(uint64(8*e.size-1))
		upperWord, widen, take := splat64(1<<32), VPMOVZXBD, VMOVQ
		if e.size == 8 {
			widen, take = VPMOVZXBQ, VMOVD
		}
		each(e.lanes(), func(i GPVirtual) {
			short := x(take, at(lengths, i, 1))
			into(short, VPAND, short, x(VPCMPEQB, short, x(VPMINUB, short, longest.AsX())))
			ends, from, starts := GP64(), copyOf(bits), copyOf(bits)
			VMOVQ(x(VPSUBUSB, short, ones.AsX()), ends)
			IMULQ(spread, ends)
			SHRQ(U8(3), from)
			ANDQ(U8(7), starts)
			IMULQ(spread, starts)
			before := copyOf(ends)
			SHLQ(U8(8), before)
			ADDQ(before, starts)
			start := y(widen, x(VMOVQ, starts))
			SHRQ(U8(56), ends)
			ADDQ(ends, bits)
			index := y(VPSRLD, start, U8(5))
			if e.size == 8 {
				index = y(VPOR, y(VPSHUFD, y(VPANDN, one, index), U8(0xa0)), upperWord)
			}
			low, high := y(VPERMD, index, at(tails, from, 1)), y(VPERMD, index, at(tails, from, 1).Offset(e.size))
			all := y(VPOR, y(e.shr, low, y(VPAND, start, inWord)), y(e.shl, y(e.addInt, high, high), y(VPANDN, start, inWord)))
			length := y(widen, short)
			head := y(e.shl, one, y(e.subInt, length, one))
			VMOVDQU(y(VPOR, head, y(VPAND, all, y(e.subInt, y(e.shl, one, y(VPSUBUSW, length, one)), one))), at(words, i, e.size))
		})
		Store(bits, Return("bits"))
	})
}
