package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tally counts the eight symbols from the argument least up, four of them in
// each pass.
func tally() {
	kernel("tally", "(counts *int32, symbols *byte, n int, least uint64)", func() {
		counts, symbols, least := arg("counts"), arg("symbols"), arg("least")
		for pass := range 2 {
			var wanted, found [4]VecVirtual
			for j := range found {
				wanted[j], found[j] = y(VPBROADCASTB, x(VMOVQ, least)), zero()
				INCQ(least)
			}
			each(64, func(i GPVirtual) {
				for offset := 0; offset < 64; offset += 32 {
					v := load(at(symbols, i, 1).Offset(offset))
					for j, count := range found {
						into(count, VPSUBB, count, y(VPCMPEQB, v, wanted[j]))
					}
				}
			})
			none := zero()
			sum := func(j int) VecVirtual {
				return y(VPHADDD, y(VPSADBW, found[j], none), y(VPSADBW, found[j+1], none))
			}
			sums := y(VPHADDD, sum(0), sum(2))
			VMOVDQU(x(VPADDD, sums.AsX(), upper(sums)), Mem{Base: counts, Disp: 16 * pass})
		}
	})
}

// eachEight emits the moves of 64 symbols, eight at a time. The flags of those are at m.
func eachEight(m Mem, out, in GPVirtual, move func(j int, flags GPVirtual, out, in Mem)) {
	for j := range 8 {
		flags := byteAt(m.Offset(j))
		move(j, flags, Mem{Base: out, Disp: 8 * j}, Mem{Base: in})
		POPCNTQ(flags, flags)
		SUBQ(flags, out)
		ADDQ(flags, in)
	}
	ADDQ(U8(64), out)
}

func sift() {
	kernel("sift", "(mask *uint64, out, in, symbols *byte, n int, set *uint64, table *byte)", func() {
		mask, out, in, symbols, table := arg("mask"), arg("out"), arg("in"), arg("symbols"), arg("table")
		set, bit, nibble := y(VBROADCASTI128, Mem{Base: arg("set")}), splat64(0x8040201008040201), splat64(15*everyByte)
		each(64, func(i GPVirtual) {
			for half := range 2 {
				v, flags := load(at(symbols, i, 1).Offset(32*half)), GP32()
				own := y(VPSHUFB, bit, v)
				VPMOVMSKB(y(VPCMPEQB, own, y(VPAND, own, y(VPSHUFB, set, y(VPAND, y(VPSRLW, v, U8(3)), nibble)))), flags)
				MOVL(flags, Mem{Base: mask, Disp: 4 * half})
			}
			eachEight(Mem{Base: mask}, out, in, func(j int, flags GPVirtual, out, in Mem) {
				ADDQ(flags, flags)
				parted := x(VPSHUFB, x(VMOVQ, at(symbols, i, 1).Offset(8*j)), at(table, flags, 8))
				VMOVQ(parted, out)
				VMOVHPS(parted, in)
			})
			ADDQ(U8(8), mask)
		})
	})
}

func weave() {
	kernel("weave", "(symbols, out, in *byte, mask *uint64, n int, table *byte)", func() {
		symbols, out, in, mask, table := arg("symbols"), arg("out"), arg("in"), arg("mask"), arg("table")
		each(64, func(i GPVirtual) {
			eachEight(Mem{Base: mask}, out, in, func(j int, flags GPVirtual, out, in Mem) {
				VMOVQ(x(VPSHUFB, x(VMOVHPS, x(VMOVQ, out), in), x(VMOVQ, at(table, flags, 8))), at(symbols, i, 1).Offset(8*j))
			})
			ADDQ(U8(8), mask)
		})
	})
}
