package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// arithmetic is the instructions for vectors of one type, or for its scalars.
type arithmetic struct {
	loadWeight, mul, add, store func(...operand.Op)
}

// summer writes a weighted sum's loops. terms points at a strided.Rows for each.
type summer struct {
	width                                 uint8
	dst, src, weights, terms, termsEnd, n reg.Register
}

func weightedSum(name string, width uint8, vector, scalar arithmetic) {
	build.TEXT(name, build.NOSPLIT, "func(dst, src, weights *byte, terms *int, termCount, stride, n, count int)")
	build.Pragma("noescape")
	s := summer{width, param("dst"), param("src"), param("weights"), param("terms"), param("termCount"), param("n")}
	build.SHLQ(operand.U8(4), s.termsEnd)
	build.ADDQ(s.terms, s.termsEnd)

	lanes := 32 / int(width)
	for _, vectors := range []int{4, 2, 1} {
		shorter := fmt.Sprint("shorter", vectors*lanes)
		build.CMPQ(s.n, operand.U8(vectors*lanes))
		build.JB(operand.LabelRef(shorter))
		s.rows(vector, build.YMM, vectors, vectors*lanes)
		build.Label(shorter)
	}
	s.rows(scalar, build.XMM, 1, 1)
}

// rows fills each row in passes of step elements, the last of which may overlap
// the one before, and returns.
func (s summer) rows(ops arithmetic, register func() reg.VecVirtual, registers, step int) {
	label := func(name string) string { return fmt.Sprint(name, step) }
	sums := make([]reg.VecVirtual, registers)
	for v := range sums {
		sums[v] = register()
	}
	row, i, last := build.GP64(), build.GP64(), clone(s.n)
	build.SUBQ(operand.U8(step), last)
	build.XORQ(row, row)
	build.Label(label("row"))
	build.XORQ(i, i)

	build.Label(label("pass"))
	term, weight, from := clone(s.terms), clone(s.weights), build.GP64()
	build.LEAQ(operand.Mem{Base: s.src, Index: i, Scale: s.width}, from)
	multiply := func(into func(v int) reg.VecVirtual) {
		at, w := build.GP64(), register()
		build.MOVQ(operand.Mem{Base: term, Disp: 8}, at)
		build.IMULQ(row, at)
		build.ADDQ(operand.Mem{Base: term}, at)
		ops.loadWeight(operand.Mem{Base: weight}, w)
		for v := range sums {
			product := into(v)
			ops.mul(operand.Mem{Base: from, Index: at, Scale: s.width, Disp: 32 * v}, w, product)
			if product != sums[v] {
				ops.add(product, sums[v], sums[v])
			}
		}
	}
	multiply(func(v int) reg.VecVirtual { return sums[v] })
	build.JMP(operand.LabelRef(label("more")))
	build.Label(label("term"))
	multiply(func(int) reg.VecVirtual { return register() })
	build.Label(label("more"))
	build.ADDQ(operand.U8(s.width), weight)
	build.ADDQ(operand.U8(16), term)
	build.CMPQ(term, s.termsEnd)
	build.JB(operand.LabelRef(label("term")))
	for v, sum := range sums {
		ops.store(sum, operand.Mem{Base: s.dst, Index: i, Scale: s.width, Disp: 32 * v})
	}
	build.CMPQ(i, last)
	build.JE(operand.LabelRef(label("filled")))
	build.ADDQ(operand.U8(step), i)
	build.CMPQ(i, last)
	build.CMOVQHI(last, i)
	build.JMP(operand.LabelRef(label("pass")))

	build.Label(label("filled"))
	build.LEAQ(operand.Mem{Base: s.dst, Index: param("stride"), Scale: s.width}, s.dst)
	build.INCQ(row)
	build.CMPQ(row, param("count"))
	build.JB(operand.LabelRef(label("row")))
	build.VZEROUPPER()
	build.RET()
}
