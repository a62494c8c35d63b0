package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func widths() {
	kernel("widths", "(dst *uint8, src *int32, n int)", func() {
		dst, src, bias, most := arg("dst"), arg("src"), splat32(126), splat32(32)
		each(64, func(i GPVirtual) {
			group := func(j int) VecVirtual {
				v := load(at(src, i, 4).Offset(32 * j))
				return y(VPXOR, v, y(VPADDD, v, v))
			}
			pair := func(j int) VecVirtual {
				a, b := group(j), group(j+1)
				return y(VPOR, y(VPUNPCKLDQ, a, b), y(VPUNPCKHDQ, a, b))
			}
			quad := func(j int) VecVirtual {
				a, b := pair(j), pair(j+2)
				return y(VPOR, y(VPUNPCKLQDQ, a, b), y(VPUNPCKHQDQ, a, b))
			}
			a, b := quad(0), quad(4)
			union := y(VPOR, y(VPBLENDD, a, b, U8(0xf0)), y(VPERM2I128, a, b, U8(0x21)))
			// A gap below the top bit keeps the conversion from rounding up to the next exponent.
			exponent := y(VPSRLD, y(VCVTDQ2PS, y(VPANDN, y(VPSRLD, union, U8(8)), union)), U8(23))
			length := y(VPMINUD, y(VPSUBUSW, exponent, bias), most)
			words := x(VPACKUSDW, length.AsX(), upper(length))
			VMOVQ(x(VPACKUSWB, words, words), Mem{Base: dst})
			ADDQ(U8(8), dst)
		})
	})
}

const (
	everyByte = 0x0101010101010101
	maxPlanes = 5
)

func packWidths() {
	kernel("packWidths", "(dst, widths *uint8, n int) (written int)", func() {
		dst, widths, written, none := arg("dst"), arg("widths"), constant(0), zero()
		var reach [maxPlanes + 1]VecVirtual
		for planes := range reach {
			reach[planes] = splat64((1<<planes - 1) * everyByte)
		}
		// Each plane costs 4 bytes. The counts 6 and 7 do not exist.
		overhead := x(VPUNPCKLQDQ, x(VMOVQ, constant(0x080c_0808_0804_0800)), x(VMOVQ, constant(0xffff_ffff_0814_0810)))
		each(32, func(i GPVirtual) {
			w := load(at(widths, i, 1))
			top := fold(VPMAXUB, w)
			top = x(VPMAXUB, top, x(VPSRLD, top, U8(16)))
			top = x(VPMAXUB, top, x(VPSRLD, top, U8(8)))
			tops := y(VPBROADCASTB, top)
			short := y(VPSUBB, tops, w)
			saved := func(planes, field int) VecVirtual {
				return y(VPSLLQ, y(VPSADBW, y(VPMINUB, short, reach[planes]), none), U8(16*field))
			}
			few := y(VPOR, y(VPOR, saved(1, 1), saved(2, 2)), saved(3, 3))
			many := y(VPOR, saved(4, 0), saved(5, 1))
			sums := y(VPADDW, y(VPUNPCKLQDQ, few, many), y(VPUNPCKHQDQ, few, many))
			planes := lowest(x(VPHMINPOSUW, x(VPSUBW, overhead, x(VPADDW, sums.AsX(), upper(sums)))))
			SHRQ(U8(16), planes)
			short = y(VPMINUB, short, lowBits(planes))
			VMOVDQU(y(VPSUBB, tops, short), at(widths, i, 1))
			header := GP64()
			IMUL3Q(U8(33), planes, header)
			ADDQ(lowest(top), header)
			MOVB(header.As8(), at(dst, written, 1))
			for j := range maxPlanes {
				plane := GP32()
				VPMOVMSKB(y(VPSLLW, short, U8(7-j)), plane)
				MOVL(plane, at(dst, written, 1).Offset(1+4*j))
			}
			LEAQ(at(written, planes, 4).Offset(1), written)
		})
		Store(written, Return("written"))
	})
}

// lowBits has the lowest count bits of every byte set.
func lowBits(count Register) VecVirtual {
	r := constant(0)
	BTSQ(count, r)
	DECQ(r)
	return y(VPBROADCASTB, x(VMOVQ, r))
}

// unpackWidths stops at a header that is invalid or starts after the offset last.
func unpackWidths() {
	kernel("unpackWidths", "(widths, src *uint8, n, last int) (done, read int)", func() {
		widths, src, last, read := arg("widths"), arg("src"), arg("last"), constant(0)
		quarter := func(j uint64) VecVirtual { return splat64(j * everyByte) }
		spread := y(VPBLENDD, y(VPBLENDD, quarter(0), quarter(1), U8(0x0c)), y(VPBLENDD, quarter(2), quarter(3), U8(0xc0)), U8(0xf0))
		bit := splat64(0x8040201008040201)
		done := loop(arg("n"), 32, func(i GPVirtual, exit LabelRef) {
			CMPQ(read, last)
			JG(exit)
			top, planes, whole := GP64(), GP64(), GP64()
			MOVBQZX(at(src, read, 1), top)
			CMPQ(top, U32(33*(maxPlanes+1)))
			JGE(exit)
			IMUL3Q(U32(1<<16/33+1), top, planes)
			SHRQ(U8(16), planes)
			IMUL3Q(U8(33), planes, whole)
			SUBQ(whole, top)
			short := y(VPXOR, bit, bit)
			for j := maxPlanes - 1; j >= 0; j-- {
				plane := y(VPSHUFB, y(VPBROADCASTD, at(src, read, 1).Offset(1+4*j)), spread)
				short = y(VPSUBB, y(VPADDB, short, short), y(VPCMPEQB, y(VPAND, plane, bit), bit))
			}
			VMOVDQU(y(VPSUBUSB, y(VPBROADCASTB, x(VMOVQ, top)), y(VPAND, short, lowBits(planes))), at(widths, i, 1))
			LEAQ(at(read, planes, 4).Offset(1), read)
		})
		Store(done, Return("done"))
		Store(read, Return("read"))
	})
}

// group loads the width of group i, the offset of the group's second half in
// its bytes, and the rows of the table's 256-byte entry for that width.
func group(widths, table, i Register) (width, half GPVirtual, row func(int) Mem) {
	width, half = GP64(), GP64()
	entry := GP64()
	MOVBQZX(at(widths, i, 1), width)
	MOVQ(width, entry)
	SHLQ(U8(8), entry)
	MOVQ(width, half)
	SHRQ(U8(1), half)
	return width, half, func(j int) Mem { return at(table, entry, 1).Offset(32 * j) }
}

// pack joins values in pairs and pairs in fours; the rows are those of kernel.packer.
func pack() {
	kernel("pack", "(dst *byte, src *int32, widths *uint8, n int, table *uint64) (written int)", func() {
		dst, src, widths, table := arg("dst"), arg("src"), arg("widths"), arg("table")
		each(1, func(i GPVirtual) {
			width, half, row := group(widths, table, i)
			v, keep := load(Mem{Base: src}), load(row(0))
			pairs := y(VPOR, y(VPAND, v, keep), y(VPSLLVQ, y(VPAND, y(VPSRLQ, v, U8(32)), keep), row(1)))
			low := y(VPSLLVQ, pairs, row(2))
			high := y(VPOR, y(VPSRLVQ, pairs, row(3)), y(VPSLLVQ, pairs, row(4)))
			fours := y(VPOR, y(VPUNPCKLQDQ, low, high), y(VPUNPCKHQDQ, low, high))
			VMOVDQU(fours.AsX(), Mem{Base: dst})
			VMOVDQU(x(VPOR, upper(fours), x(VPSHUFB, fours.AsX(), row(5))), at(dst, half, 1))
			ADDQ(width, dst)
			ADDQ(U8(32), src)
		})
		SUBQ(arg("dst"), dst)
		Store(dst, Return("written"))
	})
}

// unpack stops at a group that starts after the offset last. The rows are those of kernel.unpacker.
func unpack() {
	kernel("unpack", "(dst *int32, src *byte, widths *uint8, n, last int, table *uint32) (done, read int)", func() {
		dst, src, widths, last, table := arg("dst"), arg("src"), arg("widths"), arg("last"), arg("table")
		ADDQ(src, last)
		done := loop(arg("n"), 1, func(i GPVirtual, exit LabelRef) {
			CMPQ(src, last)
			JG(exit)
			width, half, row := group(widths, table, i)
			bytes := y(VINSERTI128, x(VMOVDQU, Mem{Base: src}).AsY(), at(src, half, 1), U8(1))
			top := y(VPOR, y(VPSLLVD, y(VPSHUFB, bytes, row(0)), row(1)), y(VPSRLVD, y(VPSHUFB, bytes, row(2)), row(3)))
			VMOVDQU(y(VPSRAVD, top, row(4)), Mem{Base: dst})
			ADDQ(width, src)
			ADDQ(U8(32), dst)
		})
		SUBQ(arg("src"), src)
		Store(done, Return("done"))
		Store(src, Return("read"))
	})
}
