package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// remove flags the elements that equal the argument value, and compacts the
// others.
func remove(e element) {
	e.kernel("remove", "(full, dense *W, mask *byte, n int, value W, table *int8) (moved int)", func() {
		full, dense, mask, value, table := arg("full"), arg("dense"), arg("mask"), e.arg("value"), arg("table")
		moved := constant(0)
		each(32, func(i GPVirtual) {
			prefetchStream(at(full, i, e.size), 32*e.size)
			kept := GP64()
			for j := range 32 / e.lanes() {
				v, flags := load(at(full, i, e.size).Offset(32*j)), GP64()
				e.signs(y(e.equal, value, v), flags.As32())
				XORQ(U32(1<<e.lanes()-1), flags)
				VMOVDQU(y(VPERMD, y(VPMOVSXBD, at(table, flags, 8)), v), at(dense, moved, e.size))
				count := GP64()
				POPCNTQ(flags, count)
				ADDQ(count, moved)
				if j == 0 {
					kept = flags
					continue
				}
				SHLQ(U8(j*e.lanes()), flags)
				ORQ(flags, kept)
			}
			NOTL(kept.As32())
			MOVL(kept.As32(), Mem{Base: mask})
			ADDQ(U8(4), mask)
		})
		Store(moved, Return("moved"))
	})
}

// insert undoes remove.
func insert(e element) {
	e.kernel("insert", "(full, dense *W, mask *byte, n int, value W, table *int8) (moved int)", func() {
		full, dense, mask, value, table := arg("full"), arg("dense"), arg("mask"), e.arg("value"), arg("table")
		moved := constant(0)
		each(32, func(i GPVirtual) {
			kept := GP64()
			MOVL(Mem{Base: mask}, kept.As32())
			NOTL(kept.As32())
			ADDQ(U8(4), mask)
			for j := range 32 / e.lanes() {
				flags := GP64()
				MOVQ(kept, flags)
				ANDQ(U32(1<<e.lanes()-1), flags)
				SHRQ(U8(e.lanes()), kept)
				permutation := y(VPMOVSXBD, at(table, flags, 8))
				VMOVDQU(y(VBLENDVPS, y(VPERMD, permutation, at(dense, moved, e.size)), value, permutation), at(full, i, e.size).Offset(32*j))
				POPCNTQ(flags, flags)
				ADDQ(flags, moved)
			}
		})
		Store(moved, Return("moved"))
	})
}

// edges stops after the mask word in which the count of edges reaches the
// argument most. It writes four positions at a time, since a test for each
// would often be mispredicted.
func edges() {
	kernel("edges", "(dst *uint32, mask *uint64, n, most int) (found int)", func() {
		dst, mask, most, found, carry, base := arg("dst"), arg("mask"), arg("most"), constant(0), constant(0), constant(0)
		loop(arg("n"), 1, func(i GPVirtual, exit LabelRef) {
			word, changes, next, more := GP64(), GP64(), GP64(), label("more")
			MOVQ(at(mask, i, 8), word)
			LEAQ(at(carry, word, 2), changes)
			XORQ(word, changes)
			SHRQ(U8(63), word)
			MOVQ(word, carry)
			LEAQ(at(dst, found, 4), next)
			POPCNTQ(changes, word)
			ADDQ(word, found)
			Label(more)
			for j := range 4 {
				place := GP64()
				TZCNTQ(changes, place)
				ADDQ(base, place)
				MOVL(place.As32(), Mem{Base: next, Disp: 4 * j})
				BLSRQ(changes, changes)
			}
			LEAQ(Mem{Base: next, Disp: 16}, next)
			JNZ(LabelRef(more))
			ADDQ(U8(64), base)
			CMPQ(found, most)
			JGE(exit)
		})
		Store(found, Return("found"))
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
