package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func equal(e element) {
	e.kernel("equal", "(mask *byte, src *W, n int, value W)", func() {
		mask, src, value := arg("mask"), arg("src"), e.arg("value")
		each(8, func(i GPVirtual) {
			e.flag(mask, func(offset int) VecVirtual { return y(e.equal, value, at(src, i, e.size).Offset(offset)) })
		})
	})
}

// permuted emits a kernel that moves values between a full array and a dense
// one. move is given the permutation that the table holds for a vector's flags.
func permuted(e element, name string, move func(full, dense Mem, permutation VecVirtual)) {
	e.kernel(name, "(full, dense *W, mask *byte, n int, invert uint64, table *int8) (moved int)", func() {
		full, dense, mask, invert, table := arg("full"), arg("dense"), arg("mask"), arg("invert"), arg("table")
		moved := constant(0)
		each(8, func(i GPVirtual) {
			e.vectors(func(offset int) {
				flags := GP64()
				MOVBQZX(Mem{Base: mask}, flags)
				XORQ(invert, flags)
				if offset > 0 {
					SHRQ(U8(4), flags)
				} else if e.size == 8 {
					ANDQ(U8(15), flags)
				}
				move(at(full, i, e.size).Offset(offset), at(dense, moved, e.size), y(VPMOVSXBD, at(table, flags, 8)))
				POPCNTQ(flags, flags)
				ADDQ(flags, moved)
			})
			INCQ(mask)
		})
		Store(moved, Return("moved"))
	})
}

func compact(e element) {
	permuted(e, "compact", func(full, dense Mem, permutation VecVirtual) {
		VMOVDQU(y(VPERMD, permutation, full), dense)
	})
}

// expand leaves alone the lanes whose entry in the table is negative.
func expand(e element) {
	permuted(e, "expand", func(full, dense Mem, permutation VecVirtual) {
		VMOVDQU(y(VBLENDVPS, y(VPERMD, permutation, dense), full, permutation), full)
	})
}
