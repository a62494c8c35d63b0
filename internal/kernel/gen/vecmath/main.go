// Command vecmath writes the AVX2 kernels of package vecmath.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const vectorBytes = 32

func main() {
	build.ConstraintExpr("amd64,!purego")
	for _, p := range []precision{single, double} {
		p.sum()
		p.dot()
		p.sumSquares()
		p.axpy()
		p.scale()
	}
	maxAbs()
	hasTiny()
	folder{}.write("foldValues")
	folder{products: true}.write("foldProducts")
	folder{quick: true}.write("foldValuesQuickly")
	folder{quick: true, products: true}.write("foldProductsQuickly")
	build.Generate()
}

// declare starts a function, none of whose pointers escape.
func declare(name, signature string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Pragma("noescape")
}

// pointer loads the address in a slice parameter.
func pointer(name string) reg.Register {
	return build.Load(build.Param(name).Base(), build.GP64())
}

// length loads the length of a slice parameter.
func length(name string) reg.Register {
	return build.Load(build.Param(name).Len(), build.GP64())
}

// vector is the k'th vector after p.
func vector(p reg.Register, k int) operand.Mem {
	return operand.Mem{Base: p, Disp: k * vectorBytes}
}

// loop repeats body over n elements, of which there are a positive multiple of
// step. Each round moves the pointers on by the given number of bytes.
func loop(n reg.Register, bytes int, body func(), pointers ...reg.Register) {
	build.Label("loop")
	body()
	for _, p := range pointers {
		build.ADDQ(operand.U32(bytes), p)
	}
	build.SUBQ(operand.U32(step), n)
	build.JG(operand.LabelRef("loop"))
}

// zeros gives n cleared registers.
func zeros(n int) []reg.VecVirtual {
	regs := make([]reg.VecVirtual, n)
	for i := range regs {
		regs[i] = build.YMM()
		build.VPXOR(regs[i], regs[i], regs[i])
	}
	return regs
}

// repeated gives a register with bits in each 64-bit lane.
func repeated(bits uint64) reg.VecVirtual {
	r, v := build.GP64(), build.YMM()
	build.MOVQ(operand.U64(bits), r)
	build.VMOVQ(r, v.AsX())
	build.VPBROADCASTQ(v.AsX(), v)
	return v
}

// gather combines the 64-bit lanes of all of regs with op, into the first lane of the result.
func gather(op instruction, regs ...reg.VecVirtual) reg.Register {
	for n := len(regs) / 2; n > 0; n /= 2 {
		for i := range n {
			op(regs[i+n], regs[i], regs[i])
		}
	}
	low, high := regs[0].AsX(), build.XMM()
	build.VEXTRACTF128(operand.U8(1), regs[0], high)
	op(high, low, low)
	build.VUNPCKHPD(low, low, high)
	op(high, low, low)
	return low
}

// finish returns the given results.
func finish(results ...reg.Register) {
	build.VZEROUPPER()
	for i, r := range results {
		build.Store(r, build.ReturnIndex(i))
	}
	build.RET()
}
