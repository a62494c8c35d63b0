package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// unrolled lists the term counts of the common stencils. Each gets loops of its
// own, with every pointer and weight in a register.
var unrolled = []int{3, 5, 7, 9}

// arithmetic is the instructions for vectors of one type, or for its scalars.
type arithmetic struct {
	loadWeight, mul, add, store func(...Op)
	register                    func() VecVirtual
}

// summer writes the loops for one class of row length and of term count. The
// parameter terms points at a strided.Rows for each term.
type summer struct {
	arithmetic
	width     int
	registers int // the registers that hold sums
	step      int // the elements in those registers
	terms     int // the number of terms, or 0 for any
}

func weightedSum(name string, width int, vector, scalar arithmetic) {
	declare(name, "func(dst, src, weights *byte, terms *int, termCount, stride, n, count int)")
	lanes := 32 / width
	for _, terms := range append(unrolled, 0) {
		other := fmt.Sprint("not", terms)
		if terms > 0 {
			CMPQ(arg("termCount"), U8(terms))
			JNE(LabelRef(other))
		}
		for _, vectors := range []int{4, 1} {
			s := summer{vector, width, vectors, vectors * lanes, terms}
			CMPQ(arg("n"), U8(s.step))
			JB(LabelRef(s.label("shorter")))
			s.rows()
			Label(s.label("shorter"))
		}
		summer{scalar, width, 1, 1, terms}.rows()
		if terms > 0 {
			Label(other)
		}
	}
}

func (s summer) label(name string) string { return fmt.Sprint(name, s.terms, "x", s.step) }

// termReader emits the code that reads the terms.
type termReader struct {
	pass    func(sums []VecVirtual, i Register)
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
	sums := make([]VecVirtual, s.registers)
	for v := range sums {
		sums[v] = s.register()
	}
	dst, i, last, left := arg("dst"), GP64(), arg("n"), arg("count")
	SUBQ(U8(s.step), last)
	Label(s.label("row"))
	XORQ(i, i)

	Label(s.label("pass"))
	terms.pass(sums, i)
	for v, sum := range sums {
		s.store(sum, s.element(dst, i, v))
	}
	CMPQ(i, last)
	JE(LabelRef(s.label("filled")))
	ADDQ(U8(s.step), i)
	CMPQ(i, last)
	JBE(LabelRef(s.label("pass")))
	MOVQ(last, i)
	JMP(LabelRef(s.label("pass")))

	Label(s.label("filled"))
	terms.nextRow()
	LEAQ(s.element(dst, arg("stride"), 0), dst)
	DECQ(left)
	JNZ(LabelRef(s.label("row")))
	finish()
}

// element is the vth vector from base[i] on.
func (s summer) element(base, i Register, v int) Mem {
	return at(base, i, s.width).Offset(32 * v)
}

// accumulate adds a term to the sums, or starts them with it.
func (s summer) accumulate(sums []VecVirtual, weight VecVirtual, base, i Register, first bool) {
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

func (s summer) inRegisters() termReader {
	rows, weights := make([]Register, s.terms), make([]VecVirtual, s.terms)
	table, from := arg("terms"), arg("weights")
	for t := range rows {
		rows[t], weights[t] = GP64(), s.register()
		MOVQ(Mem{Base: table, Disp: 16 * t}, rows[t])
		LEAQ(s.element(arg("src"), rows[t], 0), rows[t])
		s.loadWeight(Mem{Base: from, Disp: s.width * t}, weights[t])
	}
	return termReader{
		pass: func(sums []VecVirtual, i Register) {
			for t := range rows {
				s.accumulate(sums, weights[t], rows[t], i, t == 0)
			}
		},
		nextRow: func() {
			for t := range rows {
				stride := GP64()
				MOVQ(Mem{Base: table, Disp: 16*t + 8}, stride)
				LEAQ(s.element(rows[t], stride, 0), rows[t])
			}
		},
	}
}

func (s summer) inMemory() termReader {
	row, end := GP64(), arg("termCount")
	XORQ(row, row)
	SHLQ(U8(4), end)
	ADDQ(arg("terms"), end)
	pass := func(sums []VecVirtual, i Register) {
		term, weight, from := arg("terms"), arg("weights"), arg("src")
		LEAQ(s.element(from, i, 0), from)
		multiply := func(first bool) {
			offset, w := GP64(), s.register()
			MOVQ(Mem{Base: term, Disp: 8}, offset)
			IMULQ(row, offset)
			ADDQ(Mem{Base: term}, offset)
			s.loadWeight(Mem{Base: weight}, w)
			s.accumulate(sums, w, from, offset, first)
		}
		multiply(true)
		JMP(LabelRef(s.label("more")))
		Label(s.label("term"))
		multiply(false)
		Label(s.label("more"))
		ADDQ(U8(s.width), weight)
		ADDQ(U8(16), term)
		CMPQ(term, end)
		JB(LabelRef(s.label("term")))
	}
	return termReader{pass, func() { INCQ(row) }}
}
