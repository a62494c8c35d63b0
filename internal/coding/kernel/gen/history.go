package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const isUnordered = U8(0x03)

func blend(e element) {
	e.kernel("blend", "(dst *W, terms **W, weights *W, count, n int)", func() {
		const vectors = 4
		dst, terms, weights, count := arg("dst"), arg("terms"), arg("weights"), arg("count")
		lead, minusZero, leadWeight := GP64(), e.splat(e.signBit()), y(e.broadcast, Mem{Base: weights})
		MOVQ(Mem{Base: terms}, lead)
		DECQ(count)
		each(vectors*e.lanes(), func(i GPVirtual) {
			var a, sums [vectors]VecVirtual
			for k := range vectors {
				a[k], sums[k] = load(at(lead, i, e.size).Offset(32*k)), y(VMOVDQU, minusZero)
			}
			loop(count, 1, func(j GPVirtual, _ LabelRef) {
				term, weight := GP64(), y(e.broadcast, at(weights, j, e.size).Offset(e.size))
				MOVQ(at(terms, j, 8).Offset(8), term)
				for k := range vectors {
					into(sums[k], e.add, sums[k], y(e.mul, weight, y(e.sub, load(at(term, i, e.size).Offset(32*k)), a[k])))
				}
			})
			for k := range vectors {
				sum := y(e.add, sums[k], y(e.mul, leadWeight, a[k]))
				VMOVDQU(y(VPBLENDVB, sum, a[k], y(e.cmp, sum, sum, isUnordered)), at(dst, i, e.size).Offset(32*k))
			}
		})
	})
}

// ranker holds what is needed to number floats in order, from the arguments shift and half.
type ranker struct {
	element
	shift, half, none, sign VecVirtual
}

func newRanker(e element) ranker {
	return ranker{e, e.arg("shift"), e.arg("half"), zero(), e.splat(e.signBit())}
}

func (r ranker) negative(v VecVirtual) VecVirtual { return y(r.more, r.none, v) }

func (r ranker) rank(v VecVirtual) VecVirtual {
	return y(VPXOR, y(r.shr, y(r.addInt, y(VPANDN, r.sign, v), r.half), r.shift), r.negative(v))
}

func (r ranker) residual(value, prediction VecVirtual) VecVirtual {
	d := y(r.subInt, r.rank(value), r.rank(prediction))
	return y(VPXOR, y(r.addInt, d, d), r.negative(d))
}

func residuals(e element) {
	e.kernel("residuals", "(dst, values, predictions *W, n int, shift, half W)", func() {
		dst, values, predictions, r := arg("dst"), arg("values"), arg("predictions"), newRanker(e)
		each(e.lanes(), func(i GPVirtual) {
			VMOVDQU(r.residual(load(at(values, i, e.size)), load(at(predictions, i, e.size))), at(dst, i, e.size))
		})
	})
}

func correct(e element) {
	e.kernel("correct", "(values, residuals, predictions *W, n int, shift, half W)", func() {
		values, residuals, predictions, r, one := arg("values"), arg("residuals"), arg("predictions"), newRanker(e), e.splat(1)
		each(e.lanes(), func(i GPVirtual) {
			z := load(at(residuals, i, e.size))
			d := y(VPXOR, y(e.shr, z, one), y(e.subInt, r.none, y(VPAND, z, one)))
			rank := y(e.addInt, r.rank(load(at(predictions, i, e.size))), d)
			VMOVDQU(y(VPOR, y(e.shl, y(VPXOR, rank, r.negative(rank)), r.shift), y(VPAND, rank, r.sign)), at(values, i, e.size))
		})
	})
}

// residualBits takes float64 values, which it first rounds to the element's
// type.
func residualBits(e element) {
	e.kernel("residualBits", "(values, predictions *float64, n int, shift, half W) (sum int)", func() {
		values, predictions, r, measure, sum := arg("values"), arg("predictions"), newRanker(e), e.measurer(), zero()
		each(e.lanes(), func(i GPVirtual) {
			take := func(base Register) VecVirtual {
				if m := at(base, i, 8); e.size == 4 {
					return y(VINSERTI128, x(VCVTPD2PSY, m).AsY(), x(VCVTPD2PSY, m.Offset(32)), U8(1))
				}
				return load(at(base, i, 8))
			}
			prediction := take(predictions)
			into(sum, VPADDD, sum, measure(r.residual(take(values), y(VPAND, prediction, y(e.cmp, prediction, prediction, isEqual)))))
		})
		Store(lowest(fold(VPADDD, sum)), Return("sum"))
	})
}

func dot() {
	kernel("dot", "(sums, a, b *float64, n int)", func() {
		a, b, sums := arg("a"), arg("b"), zero()
		each(4, func(i GPVirtual) { into(sums, VADDPD, sums, y(VMULPD, load(at(a, i, 8)), at(b, i, 8))) })
		VMOVDQU(sums, Mem{Base: arg("sums")})
	})
}

func deduct() {
	kernel("deduct", "(dst, src *float64, n int, multiple uint64)", func() {
		dst, src, multiple := arg("dst"), arg("src"), arg64("multiple")
		each(4, func(i GPVirtual) {
			VMOVDQU(y(VSUBPD, load(at(dst, i, 8)), y(VMULPD, multiple, at(src, i, 8))), at(dst, i, 8))
		})
	})
}
