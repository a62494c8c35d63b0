package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// stridedKernels emits the kernels of package strided.
func stridedKernels() {
	copyBox()
	prefetchRows()
	weightedSum("sum32AVX2", 4,
		arithmetic{VBROADCASTSS, VMULPS, VADDPS, VMOVUPS, YMM},
		arithmetic{VMOVSS, VMULSS, VADDSS, VMOVSS, XMM})
	weightedSum("sum64AVX2", 8,
		arithmetic{VBROADCASTSD, VMULPD, VADDPD, VMOVUPD, YMM},
		arithmetic{VMOVSD, VMULSD, VADDSD, VMOVSD, XMM})
}

func clone(r Register) Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// prefetchRows prefetches count rows of n bytes into the second-level cache.
func prefetchRows() {
	const lineBytes = 64
	declare("prefetchRows", "func(data *byte, n, count, stride int)")
	row, n, count, stride := arg("data"), arg("n"), arg("count"), arg("stride")
	Label("row")
	line, end := clone(row), clone(row)
	ANDQ(I8(-lineBytes), line)
	ADDQ(n, end)
	Label("line")
	PREFETCHT1(Mem{Base: line})
	ADDQ(U8(lineBytes), line)
	CMPQ(line, end)
	JB(LabelRef("line"))
	ADDQ(stride, row)
	DECQ(count)
	JNZ(LabelRef("row"))
	RET()
}

// copyBox emits a loop for each class of row length. Each ends a row with a
// move that may overlap the one before.
func copyBox() {
	declare("copyAVX2", "func(dst, src *byte, n, rows, planes, dstRow, dstPlane, srcRow, srcPlane int)")
	dstPlane, srcPlane, n, planes := arg("dst"), arg("src"), arg("n"), arg("planes")
	dstRow, srcRow := arg("dstRow"), arg("srcRow")

	for _, width := range []int{64, 32, 16, 8, 4} {
		label := func(name string) string { return fmt.Sprint(name, width) }
		if width > 4 {
			CMPQ(n, U8(width))
			JB(LabelRef(label("shorter")))
		}
		SUBQ(U8(width), n)
		Label(label("plane"))
		dst, src, rows := clone(dstPlane), clone(srcPlane), arg("rows")
		Label(label("row"))
		TESTQ(n, n)
		JZ(LabelRef(label("last")))
		i := GP64()
		XORQ(i, i)
		Label(label("next"))
		moveBytes(dst, src, i, width)
		if width == 64 {
			ADDQ(U8(width), i)
			CMPQ(i, n)
			JB(LabelRef(label("next")))
		}
		Label(label("last"))
		moveBytes(dst, src, n, width)
		ADDQ(dstRow, dst)
		ADDQ(srcRow, src)
		DECQ(rows)
		JNZ(LabelRef(label("row")))
		ADDQ(arg("dstPlane"), dstPlane)
		ADDQ(arg("srcPlane"), srcPlane)
		DECQ(planes)
		JNZ(LabelRef(label("plane")))
		finish()
		if width > 4 {
			Label(label("shorter"))
		}
	}
}

// moveBytes copies width bytes at index i.
func moveBytes(dst, src, i Register, width int) {
	for done := 0; done < width; done += 32 {
		from := at(src, i, 1).Offset(done)
		to := at(dst, i, 1).Offset(done)
		mov, r := func(a, b Op) { VMOVDQU(a, b) }, Register(YMM())
		switch width {
		case 16:
			r = XMM()
		case 8:
			mov, r = MOVQ, GP64()
		case 4:
			mov, r = MOVL, GP32()
		}
		mov(from, r)
		mov(r, to)
	}
}
