package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// eachPair emits a loop over pairs of groups, which advances values and bytes.
// narrow takes both groups if neither is wider than most; otherwise wide takes
// each. before may jump to the exit. It returns the number of groups done.
func eachPair(values, bytes GPVirtual, most uint32, before func(exit LabelRef), narrow func(a, b GPVirtual), wide func(values Mem, width GPVirtual)) GPVirtual {
	widths := arg("widths")
	return loop(arg("n"), 2, func(i GPVirtual, exit LabelRef) {
		before(exit)
		a, b, slow, next := GP64(), GP64(), label("wide"), label("next")
		for j, width := range []GPVirtual{a, b} {
			MOVBQZX(at(widths, i, 1).Offset(j), width)
		}
		for _, width := range []GPVirtual{a, b} {
			CMPQ(width, U8(most))
			JA(LabelRef(slow))
		}
		narrow(a, b)
		JMP(LabelRef(next))
		Label(slow)
		for j, width := range []GPVirtual{a, b} {
			wide(Mem{Base: values, Disp: 32 * j}, width)
			ADDQ(width, bytes)
		}
		Label(next)
		ADDQ(U8(64), values)
	})
}

// entry gives the vectors in one of a table's entries of 256 bytes.
func entry(table, index Register) (row func(int) Mem) {
	offset := GP64()
	IMUL3Q(U32(256), index, offset)
	return func(j int) Mem { return at(table, offset, 1).Offset(32 * j) }
}

// secondHalf is where the last four values of a group start.
func secondHalf(bytes, width Register) Mem {
	half := GP64()
	MOVQ(width, half)
	SHRQ(U8(1), half)
	return at(bytes, half, 1)
}

// joinWords joins the two 32-bit lanes of each 64, shifting the upper down to bit shift.
func joinWords(lower, upper VecVirtual, shift Mem) VecVirtual {
	return y(VPOR, lower, y(VPSLLVQ, upper, shift))
}

// pack uses the rows of kernel.pairPacker and kernel.packer.
func pack() {
	kernel("pack", "(dst *byte, src *int32, widths *uint8, n int, table, pairTable *uint64, ahead *byte, pace int) (written int)", func() {
		dst, src, table, pairTable, none := arg("dst"), arg("src"), arg("table"), arg("pairTable"), zero()
		narrow := func(a, b GPVirtual) {
			index := GP64()
			LEAQ(at(b, a, 8), index)
			LEAQ(at(index, a, 8), index)
			row := entry(pairTable, index)
			const lowWords = U8(0x55)
			lowBits := func(offset int) VecVirtual { return y(VPBLENDW, none, Mem{Base: src, Disp: offset}, lowWords) }
			words := y(VPAND, y(VPERMQ, y(VPACKUSDW, lowBits(0), lowBits(32)), swapMiddle), row(0))
			pairs := y(VPMADDWD, words, row(1))
			fours := joinWords(y(VPBLENDD, none, pairs, lowWords), y(VPSRLQ, pairs, U8(32)), row(2))
			eights := y(VPOR, y(VPSRLVQ, fours, row(3)), y(VPSLLVQ, y(VPUNPCKHQDQ, fours, none), row(4)))
			VMOVDQU(eights.AsX(), Mem{Base: dst})
			ADDQ(a, dst)
			VEXTRACTI128(U8(1), eights, Mem{Base: dst})
			ADDQ(b, dst)
		}
		wide := func(values Mem, width GPVirtual) {
			row := entry(table, width)
			v, keep := load(values), load(row(0))
			pairs := joinWords(y(VPAND, v, keep), y(VPAND, y(VPSRLQ, v, U8(32)), keep), row(1))
			low := y(VPSLLVQ, pairs, row(2))
			high := y(VPOR, y(VPSRLVQ, pairs, row(3)), y(VPSLLVQ, pairs, row(4)))
			fours := y(VPOR, y(VPUNPCKLQDQ, low, high), y(VPUNPCKHQDQ, low, high))
			VMOVDQU(fours.AsX(), Mem{Base: dst})
			VMOVDQU(x(VPOR, upper(fours), x(VPSHUFB, fours.AsX(), row(5))), secondHalf(dst, width))
		}
		prefetch := prefetcher()
		eachPair(src, dst, 14, func(LabelRef) { prefetch() }, narrow, wide)
		SUBQ(arg("dst"), dst)
		Store(dst, Return("written"))
	})
}

// unpack stops at a pair that starts after the offset last. It uses the rows of kernel.unpacker.
func unpack() {
	kernel("unpack", "(dst *int32, src *byte, widths *uint8, n, last int, table *uint32) (done, read int)", func() {
		dst, src, last, table := arg("dst"), arg("src"), arg("last"), arg("table")
		ADDQ(src, last)
		before := func(exit LabelRef) {
			CMPQ(src, last)
			JG(exit)
		}
		narrow := func(a, b GPVirtual) {
			for j, width := range []GPVirtual{a, b} {
				row := entry(table, width)
				top := y(VPSLLVD, y(VPSHUFB, y(VBROADCASTI128, Mem{Base: src}), row(5)), row(1))
				VMOVDQU(y(VPSRAVD, top, row(4)), Mem{Base: dst, Disp: 32 * j})
				ADDQ(width, src)
			}
		}
		wide := func(values Mem, width GPVirtual) {
			row := entry(table, width)
			bytes := y(VINSERTI128, x(VMOVDQU, Mem{Base: src}).AsY(), secondHalf(src, width), U8(1))
			top := y(VPOR, y(VPSLLVD, y(VPSHUFB, bytes, row(0)), row(1)), y(VPSRLVD, y(VPSHUFB, bytes, row(2)), row(3)))
			VMOVDQU(y(VPSRAVD, top, row(4)), values)
		}
		done := eachPair(dst, src, 16, before, narrow, wide)
		SUBQ(arg("src"), src)
		Store(done, Return("done"))
		Store(src, Return("read"))
	})
}
