// Command gen writes the assembly of package strided.
package main

//go:generate go run . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg strided

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	build.ConstraintExpr("!purego")
	copyBox()
	weightedSum("sum32AVX2", 4,
		arithmetic{build.VBROADCASTSS, build.VMULPS, build.VADDPS, build.VMOVUPS, build.YMM},
		arithmetic{build.VMOVSS, build.VMULSS, build.VADDSS, build.VMOVSS, build.XMM})
	weightedSum("sum64AVX2", 8,
		arithmetic{build.VBROADCASTSD, build.VMULPD, build.VADDPD, build.VMOVUPD, build.YMM},
		arithmetic{build.VMOVSD, build.VMULSD, build.VADDSD, build.VMOVSD, build.XMM})
	build.Generate()
}

func param(name string) reg.Register {
	return build.Load(build.Param(name), build.GP64())
}

func clone(r reg.Register) reg.Register {
	c := build.GP64()
	build.MOVQ(r, c)
	return c
}

// copyBox has a loop for each class of row length, which ends a row with a move
// that may overlap the one before.
func copyBox() {
	build.TEXT("copyAVX2", build.NOSPLIT, "func(dst, src *byte, n, rows, planes, dstRow, dstPlane, srcRow, srcPlane int)")
	build.Pragma("noescape")
	dstPlane, srcPlane, n, planes := param("dst"), param("src"), param("n"), param("planes")
	dstRow, srcRow := param("dstRow"), param("srcRow")

	for _, width := range []int{64, 32, 16, 8, 4} {
		label := func(name string) string { return fmt.Sprint(name, width) }
		if width > 4 {
			build.CMPQ(n, operand.U8(width))
			build.JB(operand.LabelRef(label("shorter")))
		}
		build.SUBQ(operand.U8(width), n)
		build.Label(label("plane"))
		dst, src, rows := clone(dstPlane), clone(srcPlane), param("rows")
		build.Label(label("row"))
		build.TESTQ(n, n)
		build.JZ(operand.LabelRef(label("last")))
		i := build.GP64()
		build.XORQ(i, i)
		build.Label(label("next"))
		move(dst, src, i, width)
		if width == 64 {
			build.ADDQ(operand.U8(width), i)
			build.CMPQ(i, n)
			build.JB(operand.LabelRef(label("next")))
		}
		build.Label(label("last"))
		move(dst, src, n, width)
		build.ADDQ(dstRow, dst)
		build.ADDQ(srcRow, src)
		build.DECQ(rows)
		build.JNZ(operand.LabelRef(label("row")))
		build.ADDQ(param("dstPlane"), dstPlane)
		build.ADDQ(param("srcPlane"), srcPlane)
		build.DECQ(planes)
		build.JNZ(operand.LabelRef(label("plane")))
		build.VZEROUPPER()
		build.RET()
		if width > 4 {
			build.Label(label("shorter"))
		}
	}
}

// move copies width bytes at index i.
func move(dst, src, i reg.Register, width int) {
	for done := 0; done < width; done += 32 {
		from := operand.Mem{Base: src, Index: i, Scale: 1, Disp: done}
		to := operand.Mem{Base: dst, Index: i, Scale: 1, Disp: done}
		mov, r := func(a, b operand.Op) { build.VMOVDQU(a, b) }, reg.Register(build.YMM())
		switch width {
		case 16:
			r = build.XMM()
		case 8:
			mov, r = build.MOVQ, build.GP64()
		case 4:
			mov, r = build.MOVL, build.GP32()
		}
		mov(from, r)
		mov(r, to)
	}
}
