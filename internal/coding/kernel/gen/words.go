package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// swapMiddle exchanges the second and third quarter of a vector.
const swapMiddle = U8(0xd8)

// storeHalves splits eight 64-bit values into their high and low words, and
// stores those.
func storeHalves(high, low Mem, a, b VecVirtual) {
	VMOVDQU(y(VPERMQ, y(VSHUFPS, a, b, U8(0xdd)), swapMiddle), high)
	VMOVDQU(y(VPERMQ, y(VSHUFPS, a, b, U8(0x88)), swapMiddle), low)
}

func loadHalves(high, low Mem) []VecVirtual {
	h, l := y(VPERMQ, high, swapMiddle), y(VPERMQ, low, swapMiddle)
	return []VecVirtual{y(VPUNPCKLDQ, l, h), y(VPUNPCKHDQ, l, h)}
}

func halve() {
	kernel("halve", "(high, low *uint32, src *uint64, n int)", func() {
		high, low, src := arg("high"), arg("low"), arg("src")
		each(8, func(i GPVirtual) {
			storeHalves(at(high, i, 4), at(low, i, 4), load(at(src, i, 8)), load(at(src, i, 8).Offset(32)))
		})
	})
}

func join() {
	kernel("join", "(dst *uint64, high, low *uint32, n int)", func() {
		dst, high, low := arg("dst"), arg("high"), arg("low")
		each(8, func(i GPVirtual) {
			for j, v := range loadHalves(at(high, i, 4), at(low, i, 4)) {
				VMOVDQU(v, at(dst, i, 8).Offset(32*j))
			}
		})
	})
}

func survey() {
	kernel("survey", "(src *uint32, n int, sign uint32) (union, belowLeast uint32)", func() {
		src, sign, union, least, minusOne := arg("src"), arg32("sign"), zero(), splat32(1<<32-1), splat32(1<<32-1)
		each(8, func(i GPVirtual) {
			magnitude := y(VPANDN, sign, at(src, i, 4))
			into(union, VPOR, union, magnitude)
			into(least, VPMINUD, least, y(VPADDD, magnitude, minusOne))
		})
		Store(lowest(fold(VPOR, union)).As32(), Return("union"))
		Store(lowest(fold(VPMINUD, least)).As32(), Return("belowLeast"))
	})
}

// ordering is the fields of kernel.Ordering, in every lane.
type ordering struct{ sign, base, shift, rotate, flip, bias VecVirtual }

const orderingArgs = "n int, sign, base, shift, rotate, flip, bias uint32)"

func loadOrdering() ordering {
	return ordering{arg32("sign"), arg32("base"), arg32("shift"), arg32("rotate"), arg32("flip"), arg32("bias")}
}

func order() {
	kernel("order", "(dst *int32, src *uint32, "+orderingArgs, func() {
		dst, src, o := arg("dst"), arg("src"), loadOrdering()
		each(8, func(i GPVirtual) {
			v := load(at(src, i, 4))
			rank := y(VPSRLVD, y(VPSUBD, y(VPMAXUD, y(VPANDN, o.sign, v), o.base), o.base), o.shift)
			signed := y(VPXOR, y(VPSLLVD, rank, o.rotate), y(VPAND, y(VPSRAD, v, U8(31)), o.flip))
			VMOVDQU(y(VPSUBD, signed, o.bias), at(dst, i, 4))
		})
	})
}

func unorder() {
	kernel("unorder", "(dst *uint32, src *int32, "+orderingArgs, func() {
		dst, src, o, none := arg("dst"), arg("src"), loadOrdering(), zero()
		toTop := y(VPMULLD, o.rotate, splat32(31))
		each(8, func(i GPVirtual) {
			signed := y(VPADDD, o.bias, at(src, i, 4))
			top := y(VPSLLVD, signed, toTop)
			rank := y(VPSRLVD, y(VPXOR, signed, y(VPAND, y(VPSRAD, top, U8(31)), o.flip)), o.rotate)
			magnitude := y(VPANDN, y(VPCMPEQD, rank, none), y(VPADDD, y(VPSLLVD, rank, o.shift), o.base))
			VMOVDQU(y(VPOR, magnitude, y(VPAND, top, o.sign)), at(dst, i, 4))
		})
	})
}
