package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// run is the number of groups that are tested for their width together.
const run = 8

// eachRun emits a loop over runs of groups, which advances values. narrow takes a run if no group is wider
// than most, and wide takes the others. before may jump to the exit. eachRun returns the number of groups
// done.
func eachRun(values GPVirtual, most uint64, before func(exit LabelRef), narrow, wide func(values, widths Mem)) GPVirtual {
	widths, slack, tops, prefetch := arg("widths"), constant((0x7f-most)*everyByte), constant(0x80*everyByte), prefetcher()
	return loop(arg("n"), run, func(i GPVirtual, exit LabelRef) {
		before(exit)
		prefetch(4)
		all, slow, next := GP64(), label("wide"), label("next")
		MOVQ(at(widths, i, 1), all)
		ADDQ(slack, all)
		TESTQ(tops, all)
		JNZ(LabelRef(slow))
		narrow(Mem{Base: values}, at(widths, i, 1))
		JMP(LabelRef(next))
		Label(slow)
		wide(Mem{Base: values}, at(widths, i, 1))
		Label(next)
		ADDQ(U32(32*run), values)
	})
}

// inPairs takes a run two groups at a time.
func inPairs(pair func(values, widths Mem)) func(values, widths Mem) {
	return func(values, widths Mem) {
		for j := 0; j < run; j += 2 {
			pair(values.Offset(32*j), widths.Offset(j))
		}
	}
}

// singly takes a run a group at a time, and advances bytes.
func singly(bytes GPVirtual, group func(values Mem, width GPVirtual)) func(values, widths Mem) {
	return func(values, widths Mem) {
		for j := range run {
			width := byteAt(widths.Offset(j))
			group(values.Offset(32*j), width)
			ADDQ(width, bytes)
		}
	}
}

func byteAt(m Mem) GPVirtual {
	r := GP64()
	MOVBQZX(m, r)
	return r
}

// entry returns a function that addresses the vectors in one entry of a table,
// whose entries are 256 bytes.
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

// pack emits the AVX2 packer. Its tables are kernel.pairPackers and
// kernel.packers.
func pack() {
	kernel("pack", "(dst *byte, src *int32, widths *uint8, n int, table, pairTable *uint64, ahead *byte, pace int) (written int)", func() {
		dst, src, table, pairTable, none := arg("dst"), arg("src"), arg("table"), arg("pairTable"), zero()
		narrow := func(values, widths Mem) {
			// Two widths a and b, loaded as a + 256b, become the offset 256 × (16a + b) in
			// pairTable.
			offset := GP64()
			MOVWQZX(widths, offset)
			IMUL3Q(U32(0x1001), offset, offset)
			ANDQ(U32(0xff00), offset)
			row := func(j int) Mem { return at(pairTable, offset, 1).Offset(32 * j) }
			const lowWords = U8(0x55)
			lowBits := func(offset int) VecVirtual { return y(VPBLENDW, none, values.Offset(offset), lowWords) }
			words := y(VPAND, y(VPERMQ, y(VPACKUSDW, lowBits(0), lowBits(32)), swapMiddle), row(0))
			gap := load(row(2))
			fours := y(VPSRLVQ, y(VPSLLVD, y(VPMADDWD, words, row(1)), gap), gap)
			eights := y(VPOR, y(VPSRLVQ, fours, row(3)), y(VPSLLVQ, y(VPUNPCKHQDQ, fours, none), row(4)))
			VMOVDQU(eights.AsX(), Mem{Base: dst})
			ADDQ(byteAt(widths), dst)
			VEXTRACTI128(U8(1), eights, Mem{Base: dst})
			ADDQ(byteAt(widths.Offset(1)), dst)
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
		eachRun(src, 14, func(LabelRef) {}, inPairs(narrow), singly(dst, wide))
		SUBQ(arg("dst"), dst)
		Store(dst, Return("written"))
	})
}

// unpack stops at a run that starts after the offset last. Its table is
// kernel.unpackers.
func unpack() {
	kernel("unpack", "(dst *int32, src *byte, widths *uint8, n, last int, table *uint32, ahead *byte, pace int) (done, read int)", func() {
		dst, src, last, table := arg("dst"), arg("src"), arg("last"), arg("table")
		ADDQ(src, last)
		before := func(exit LabelRef) {
			CMPQ(src, last)
			JG(exit)
		}
		narrow := func(values, widths Mem) {
			for j := range 2 {
				width := byteAt(widths.Offset(j))
				row := entry(table, width)
				top := y(VPSLLVD, y(VPSHUFB, y(VBROADCASTI128, Mem{Base: src}), row(5)), row(1))
				VMOVDQU(y(VPSRAVD, top, row(4)), values.Offset(32*j))
				ADDQ(width, src)
			}
		}
		wide := func(values Mem, width GPVirtual) {
			row := entry(table, width)
			bytes := y(VINSERTI128, x(VMOVDQU, Mem{Base: src}).AsY(), secondHalf(src, width), U8(1))
			top := y(VPOR, y(VPSLLVD, y(VPSHUFB, bytes, row(0)), row(1)), y(VPSRLVD, y(VPSHUFB, bytes, row(2)), row(3)))
			VMOVDQU(y(VPSRAVD, top, row(4)), values)
		}
		done := eachRun(dst, 16, before, inPairs(narrow), singly(src, wide))
		SUBQ(arg("src"), src)
		Store(done, Return("done"))
		Store(src, Return("read"))
	})
}
