package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// unrolled is the term counts that get loops of their own, with every pointer and
// weight in a register: those of the common stencils.
var unrolled = []int{3, 5, 7, 9}

// arithmetic is the instructions for vectors of one type, or for its scalars.
type arithmetic struct {
	loadWeight, mul, add, store func(...operand.Op)
	register                    func() reg.VecVirtual
}

// summer writes the loops for one class of row length and of term count. The
// parameter terms points at a strided.Rows for each term.
type summer struct {
	arithmetic
	width     uint8
	registers int // of sums
	step      int // elements that they hold
	terms     int // or 0 for any number
}

func weightedSum(name string, width uint8, vector, scalar arithmetic) {
	build.TEXT(name, build.NOSPLIT, "func(dst, src, weights *byte, terms *int, termCount, stride, n, count int)")
	build.Pragma("noescape")
	lanes := 32 / int(width)
	for _, terms := range append(unrolled, 0) {
		other := fmt.Sprint("not", terms)
		if terms > 0 {
			build.CMPQ(param("termCount"), operand.U8(terms))
			build.JNE(operand.LabelRef(other))
		}
		for _, vectors := range []int{4, 1} {
			s := summer{vector, width, vectors, vectors * lanes, terms}
			build.CMPQ(param("n"), operand.U8(s.step))
			build.JB(operand.LabelRef(s.label("shorter")))
			s.rows()
			build.Label(s.label("shorter"))
		}
		summer{scalar, width, 1, 1, terms}.rows()
		if terms > 0 {
			build.Label(other)
		}
	}
}

func (s summer) label(name string) string { return fmt.Sprint(name, s.terms, "x", s.step) }

// source emits the code that reads the terms.
type source struct {
	pass    func(sums []reg.VecVirtual, i reg.Register)
	nextRow func()
}

// rows fills each row in passes of step elements, the last of which may overlap
// the one before, and returns.
func (s summer) rows() {
	src := s.inRegisters
	if s.terms == 0 {
		src = s.inMemory
	}
	terms := src()
	sums := make([]reg.VecVirtual, s.registers)
	for v := range sums {
		sums[v] = s.register()
	}
	dst, i, last, left := param("dst"), build.GP64(), param("n"), param("count")
	build.SUBQ(operand.U8(s.step), last)
	build.Label(s.label("row"))
	build.XORQ(i, i)

	build.Label(s.label("pass"))
	terms.pass(sums, i)
	for v, sum := range sums {
		s.store(sum, s.element(dst, i, v))
	}
	build.CMPQ(i, last)
	build.JE(operand.LabelRef(s.label("filled")))
	build.ADDQ(operand.U8(s.step), i)
	build.CMPQ(i, last)
	build.JBE(operand.LabelRef(s.label("pass")))
	build.MOVQ(last, i)
	build.JMP(operand.LabelRef(s.label("pass")))

	build.Label(s.label("filled"))
	terms.nextRow()
	build.LEAQ(s.element(dst, param("stride"), 0), dst)
	build.DECQ(left)
	build.JNZ(operand.LabelRef(s.label("row")))
	build.VZEROUPPER()
	build.RET()
}

// element is the vth vector from base[i] on.
func (s summer) element(base, i reg.Register, v int) operand.Mem {
	return operand.Mem{Base: base, Index: i, Scale: s.width, Disp: 32 * v}
}

// accumulate adds a term to the sums, or starts them with it.
func (s summer) accumulate(sums []reg.VecVirtual, weight reg.VecVirtual, base, i reg.Register, first bool) {
	for v, sum := range sums {
		if first {
			s.mul(s.element(base, i, v), weight, sum)
			continue
		}
		product := s.register()
		s.mul(s.element(base, i, v), weight, product)
		s.add(product, sum, sum)
	}
}

func (s summer) inRegisters() source {
	rows, weights := make([]reg.Register, s.terms), make([]reg.VecVirtual, s.terms)
	table, from := param("terms"), param("weights")
	for t := range rows {
		rows[t], weights[t] = build.GP64(), s.register()
		build.MOVQ(operand.Mem{Base: table, Disp: 16 * t}, rows[t])
		build.LEAQ(s.element(param("src"), rows[t], 0), rows[t])
		s.loadWeight(operand.Mem{Base: from, Disp: int(s.width) * t}, weights[t])
	}
	return source{
		pass: func(sums []reg.VecVirtual, i reg.Register) {
			for t := range rows {
				s.accumulate(sums, weights[t], rows[t], i, t == 0)
			}
		},
		nextRow: func() {
			for t := range rows {
				stride := build.GP64()
				build.MOVQ(operand.Mem{Base: table, Disp: 16*t + 8}, stride)
				build.LEAQ(s.element(rows[t], stride, 0), rows[t])
			}
		},
	}
}

func (s summer) inMemory() source {
	row, end := build.GP64(), param("termCount")
	build.XORQ(row, row)
	build.SHLQ(operand.U8(4), end)
	build.ADDQ(param("terms"), end)
	pass := func(sums []reg.VecVirtual, i reg.Register) {
		term, weight, from := param("terms"), param("weights"), param("src")
		build.LEAQ(s.element(from, i, 0), from)
		multiply := func(first bool) {
			at, w := build.GP64(), s.register()
			build.MOVQ(operand.Mem{Base: term, Disp: 8}, at)
			build.IMULQ(row, at)
			build.ADDQ(operand.Mem{Base: term}, at)
			s.loadWeight(operand.Mem{Base: weight}, w)
			s.accumulate(sums, w, from, at, first)
		}
		multiply(true)
		build.JMP(operand.LabelRef(s.label("more")))
		build.Label(s.label("term"))
		multiply(false)
		build.Label(s.label("more"))
		build.ADDQ(operand.U8(s.width), weight)
		build.ADDQ(operand.U8(16), term)
		build.CMPQ(term, end)
		build.JB(operand.LabelRef(s.label("term")))
	}
	return source{pass, func() { build.INCQ(row) }}
}
