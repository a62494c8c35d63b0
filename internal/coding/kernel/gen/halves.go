package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// halfByte is the byte of a group of eight halves that goes to a place in its symbols and rests.
func halfByte(place int) int { return 2*(place%8/2+place%2*4) + 1 - place%16/8 }

func splitHalves() {
	kernel("splitHalves", "(numbers, rests, src *byte, n int, tops uint64)", func() {
		numbers, rests, src, tops := arg("numbers"), arg("rests"), arg("src"), arg64("tops").AsX()
		order, most := load(dataTable(32, halfByte)), splat64(63*everyByte).AsX()
		each(16, func(i GPVirtual) {
			v := load(at(src, i, 2))
			parts := y(VPERMQ, y(VPSHUFB, y(VPOR, y(VPSLLW, v, U8(1)), y(VPSRLW, v, U8(15))), order), swapMiddle)
			below := x(VPSUBB, tops, parts.AsX())
			inside := x(VPCMPEQB, below, x(VPMINUB, below, most))
			VMOVDQU(x(VPAND, inside, x(VPSUBB, below, inside)), at(numbers, i, 1))
			VMOVDQU(upper(parts), at(rests, i, 1))
		})
	})
}

func joinHalves() {
	kernel("joinHalves", "(dst, numbers, rests *byte, n int, aboveTops uint64)", func() {
		dst, numbers, rests, aboveTops := arg("dst"), arg("numbers"), arg("rests"), arg64("aboveTops").AsX()
		order := load(dataTable(32, func(b int) (place int) {
			for halfByte(place) != b%16 {
				place++
			}
			return place
		}))
		each(16, func(i GPVirtual) {
			parts := y(VINSERTI128, x(VPSUBB, aboveTops, at(numbers, i, 1)).AsY(), at(rests, i, 1), U8(1))
			v := y(VPSHUFB, y(VPERMQ, parts, swapMiddle), order)
			VMOVDQU(y(VPOR, y(VPSRLW, v, U8(1)), y(VPSLLW, v, U8(15))), at(dst, i, 2))
		})
	})
}
