package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// transposed reduces each of eight vectors with combine, and returns the eight
// results as the lanes of one vector.
func transposed[I instruction](combine I, vector func(j int) VecVirtual) VecVirtual {
	pair := func(j int) VecVirtual {
		a, b := vector(j), vector(j+1)
		return y(combine, y(VPUNPCKLDQ, a, b), y(VPUNPCKHDQ, a, b))
	}
	quad := func(j int) VecVirtual {
		a, b := pair(j), pair(j+2)
		return y(combine, y(VPUNPCKLQDQ, a, b), y(VPUNPCKHQDQ, a, b))
	}
	a, b := quad(0), quad(4)
	return y(combine, y(VPBLENDD, a, b, U8(0xf0)), y(VPERM2I128, a, b, U8(0x21)))
}

// bitLength is the number of bits in each lane, or more than 32 if the highest is set. bias is 126.
func bitLength(v, bias VecVirtual) VecVirtual {
	// Clearing the bit 8 below the top one keeps the conversion from rounding up to
	// the next exponent.
	return y(VPSUBUSW, y(VPSRLD, y(VCVTDQ2PS, y(VPANDN, y(VPSRLD, v, U8(8)), v)), U8(23)), bias)
}

// eachWidth emits a loop that stores the width of each vector that group gives.
func eachWidth(prefetch func(lines int), group func(i GPVirtual, offset int) VecVirtual) {
	widths, bias, most := arg("widths"), splat32(126), splat32(32)
	each(64, func(i GPVirtual) {
		prefetch(4)
		union := transposed(VPOR, func(j int) VecVirtual {
			v := group(i, 32*j)
			return y(VPXOR, v, y(VPADDD, v, v))
		})
		length := y(VPMINUD, bitLength(union, bias), most)
		words := x(VPACKUSDW, length.AsX(), upper(length))
		VMOVQ(x(VPACKUSWB, words, words), Mem{Base: widths})
		ADDQ(U8(8), widths)
	})
}

func widths() {
	kernel("widths", "(widths *uint8, src *int32, n int)", func() {
		src := arg("src")
		eachWidth(func(int) {}, func(i GPVirtual, offset int) VecVirtual { return load(at(src, i, 4).Offset(offset)) })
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
		// overhead is the cost of each count of planes, at 4 bytes a plane. The counts
		// 6 and 7 are not allowed.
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
