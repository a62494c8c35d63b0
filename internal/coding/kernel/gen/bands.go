package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These are package kernel's Large and Center.
const large, center = 2, 32

func bandSums() {
	kernel("bandSums", "(dst *uint32, src *int32, n int)", func() {
		dst, src := arg("dst"), arg("src")
		each(8, func(i GPVirtual) {
			VMOVDQU(transposed(VPADDD, func(j int) VecVirtual {
				return y(VPADDD, y(VPABSD, Mem{Base: src, Disp: 64 * j}), y(VPABSD, Mem{Base: src, Disp: 64*j + 32}))
			}), at(dst, i, 4))
			ADDQ(U32(8*64), src)
		})
	})
}

// largeBands emits a kernel that calls body for each band of large residuals,
// with its number of low bits in every lane.
func largeBands(name string, body func() func(values, symbols Mem, low VecVirtual)) {
	kernel(name, "(values *int32, symbols, classes *uint8, n int)", func() {
		values, symbols, classes, band := arg("values"), arg("symbols"), arg("classes"), body()
		each(1, func(i GPVirtual) {
			low, next := GP64(), label("next")
			MOVBQZX(at(classes, i, 1), low)
			SUBQ(U8(large), low)
			JL(LabelRef(next))
			band(Mem{Base: values}, Mem{Base: symbols}, y(VPBROADCASTD, x(VMOVQ, low)))
			ADDQ(U8(16), symbols)
			Label(next)
			ADDQ(U8(64), values)
		})
	})
}

func splitBands() {
	largeBands("splitBands", func() func(values, symbols Mem, low VecVirtual) {
		one, middle := splat32(1), splat64(center*everyByte)
		return func(values, symbols Mem, low VecVirtual) {
			half := y(VPSRLD, y(VPSLLVD, one, low), U8(1))
			leading := func(offset int) VecVirtual { return y(VPSRAVD, y(VPADDD, half, values.Offset(offset)), low) }
			words := y(VPERMQ, y(VPACKSSDW, leading(0), leading(32)), swapMiddle)
			VMOVDQU(x(VPADDB, x(VPACKSSWB, words.AsX(), upper(words)), middle.AsX()), symbols)
		}
	})
}

func mergeBands() {
	largeBands("mergeBands", func() func(values, symbols Mem, low VecVirtual) {
		middle := splat32(center)
		return func(values, symbols Mem, low VecVirtual) {
			for j := range 2 {
				leading := y(VPSLLVD, y(VPSUBD, y(VPMOVZXBD, symbols.Offset(8*j)), middle), low)
				VMOVDQU(y(VPADDD, leading, values.Offset(32*j)), values.Offset(32*j))
			}
		}
	})
}
