package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// either emits body twice, for true and for false, and a branch on the bool
// argument name that picks one.
func either(name string, body func(set bool)) {
	flag, unset, end := Load(Param(name), GP8()), label("unset"), label("end")
	TESTB(flag, flag)
	JZ(LabelRef(unset))
	body(true)
	JMP(LabelRef(end))
	Label(unset)
	body(false)
	Label(end)
}

// plainCodes emits a loop that multiplies codes by the step, passes each vector
// through finish, and stores it in dst. For float32 the loop stops at a code of
// fineCodes or more.
func plainCodes(e element, finish func(i GPVirtual, offset int, v VecVirtual) VecVirtual, before func(i GPVirtual)) {
	dst, codes, step := arg("dst"), arg("codes"), e.arg("step")
	var fineCodes VecVirtual
	if e.size == 4 {
		fineCodes = arg32("fineCodes")
	}
	done := loop(arg("n"), 32, func(i GPVirtual, exit LabelRef) {
		code := func(j int) Mem { return at(codes, i, 4).Offset(4 * e.lanes() * j) }
		if e.size == 4 {
			var largest VecVirtual
			for j := range 4 {
				largest = accumulate(VPMAXUD, largest, y(VPABSD, code(j)))
			}
			beyond := y(VPCMPEQD, largest, y(VPMAXUD, largest, fineCodes))
			VTESTPS(beyond, beyond)
			JNZ(exit)
		}
		prefetchStream(at(dst, i, e.size), 32*e.size)
		before(i)
		for j := range 32 / e.lanes() {
			VMOVDQU(finish(i, 32*j, y(e.mul, e.fromCodes(code(j)), step)), at(dst, i, e.size).Offset(32*j))
		}
	})
	Store(done, Return("done"))
}

func dequantizePlain(e element) {
	e.kernel("dequantizePlain", "(dst *W, codes *int32, n int, step W, fineCodes uint32) (done int)", func() {
		plainCodes(e, func(_ GPVirtual, _ int, v VecVirtual) VecVirtual { return v }, func(GPVirtual) {})
	})
}

// plainRounder returns a function that rounds plain values to multiples of the
// argument ownStep. It uses the same instructions as quantizePlain, which has
// checked their results.
func plainRounder(e element) func(v Mem) VecVirtual {
	step, perStep := e.arg("ownStep"), e.arg("perOwnStep")
	return func(v Mem) VecVirtual { return y(e.mul, e.fromCodes(e.toCodes(y(e.mul, perStep, v))), step) }
}

func addCodes(e element) {
	e.kernel("addCodes", "(dst, src *W, codes *int32, n int, round bool, step, ownStep, perOwnStep W, fineCodes uint32) (done int)", func() {
		src, rounded := arg("src"), plainRounder(e)
		either("round", func(round bool) {
			plainCodes(e, func(i GPVirtual, offset int, v VecVirtual) VecVirtual {
				own := at(src, i, e.size).Offset(offset)
				if round {
					return y(e.add, v, rounded(own))
				}
				return y(e.add, v, own)
			}, func(i GPVirtual) { prefetchStream(at(src, i, e.size), 32*e.size) })
		})
	})
}

// plainSnaps emits snap and snapAdd for plain values. No plain value is NaN, so
// the order of the operands does not matter.
func plainSnaps(e element) {
	pass := func(finish finisher) { snapLoop(e, arg("dst"), arg("src"), plainRounder(e), finish) }
	e.kernel("snapPlain", "(dst, src *W, n int, ownStep, perOwnStep W)", func() { pass(asSnapped) })
	e.kernel("addPlain", "(dst, src, other *W, n int, ownStep, perOwnStep W)", func() {
		other := arg("other")
		pass(func(snapped VecVirtual, i GPVirtual, offset int) VecVirtual {
			return y(e.add, snapped, at(other, i, e.size).Offset(offset))
		})
	})
}
