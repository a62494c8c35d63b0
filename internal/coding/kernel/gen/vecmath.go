package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const vectorBytes = 32

// vecmathKernels emits the kernels of package vecmath.
func vecmathKernels() {
	for _, p := range precisions {
		p.sum()
		p.dot()
		p.sumSquares()
		p.axpy()
		p.scale()
		p.complexDot()
		p.complexProduct(true)
		p.complexProduct(false)
		p.abs()
	}
	widen()
	maxAbs()
	hasTiny()
	folder{}.write("foldValues")
	folder{products: true}.write("foldProducts")
	folder{quick: true}.write("foldValuesQuickly")
	folder{quick: true, products: true}.write("foldProductsQuickly")
	folder{quick: true, wide: true}.write("foldValuesWidely")
	folder{quick: true, products: true, wide: true}.write("foldProductsWidely")
}

// vectorAt is the k'th vector after p.
func vectorAt(p Register, k int) Mem {
	return Mem{Base: p, Disp: k * vectorBytes}
}

// rounds emits a loop of body over n elements. n is a positive multiple of
// roundLen. Each round advances the pointers by bytes.
func rounds(n Register, bytes int, body func(), pointers ...Register) {
	Label("loop")
	body()
	for _, p := range pointers {
		ADDQ(U32(bytes), p)
	}
	SUBQ(U32(roundLen), n)
	JG(LabelRef("loop"))
}

// cleared gives n cleared registers.
func cleared(n int) []VecVirtual {
	regs := make([]VecVirtual, n)
	for i := range regs {
		regs[i] = YMM()
		VPXOR(regs[i], regs[i], regs[i])
	}
	return regs
}

// acrossLanes combines the 64-bit lanes of all of regs with op, into the first lane of the result.
func acrossLanes(op func(...Op), regs ...VecVirtual) Register {
	for n := len(regs) / 2; n > 0; n /= 2 {
		for i := range n {
			op(regs[i+n], regs[i], regs[i])
		}
	}
	low, high := regs[0].AsX(), XMM()
	VEXTRACTF128(U8(1), regs[0], high)
	op(high, low, low)
	VUNPCKHPD(low, low, high)
	op(high, low, low)
	return low
}
