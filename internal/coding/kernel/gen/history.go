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

func misses(e element) {
	e.kernel("misses", "(dst, values, guesses *W, n int, shift, half W)", func() {
		dst, values, guesses, r := arg("dst"), arg("values"), arg("guesses"), newRanker(e)
		each(e.lanes(), func(i GPVirtual) {
			d := y(e.subInt, r.rank(load(at(values, i, e.size))), r.rank(load(at(guesses, i, e.size))))
			VMOVDQU(y(VPXOR, y(e.addInt, d, d), r.negative(d)), at(dst, i, e.size))
		})
	})
}

func correct(e element) {
	e.kernel("correct", "(values, misses, guesses *W, n int, shift, half W)", func() {
		values, misses, guesses, r, one := arg("values"), arg("misses"), arg("guesses"), newRanker(e), e.splat(1)
		each(e.lanes(), func(i GPVirtual) {
			z := load(at(misses, i, e.size))
			d := y(VPXOR, y(e.shr, z, one), y(e.subInt, r.none, y(VPAND, z, one)))
			rank := y(e.addInt, r.rank(load(at(guesses, i, e.size))), d)
			VMOVDQU(y(VPOR, y(e.shl, y(VPXOR, rank, r.negative(rank)), r.shift), y(VPAND, rank, r.sign)), at(values, i, e.size))
		})
	})
}

// scalar emits an instruction into a new register. Its sources are in the assembler's order.
func scalar(emit func(Op, Op, Op), a, b Op) GPVirtual {
	r := GP64()
	emit(a, b, r)
	return r
}

func copyOf(from Op) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

func returnBytes(bits GPVirtual) {
	ADDQ(U8(7), bits)
	SHRQ(U8(3), bits)
	Store(bits, Return("bytes"))
}

func cutTails(e element) {
	e.kernel("cutTails", "(lengths, tails *byte, words *W, n int, widths *uint8) (bytes int)", func() {
		lengths, tails, words, widths := arg("lengths"), arg("tails"), arg("words"), arg("widths")
		pending, bit, slot := constant(0), constant(0), constant(0)
		each(1, func(i GPVirtual) {
			word, zeros, length := GP64(), GP64(), constant(64)
			if e.size == 4 {
				MOVL(at(words, i, 4), word.As32())
			} else {
				MOVQ(at(words, i, 8), word)
			}
			LZCNTQ(word, zeros)
			SUBQ(zeros, length)
			MOVB(length.As8L(), at(lengths, i, 1))
			width := byteAt(at(widths, length, 1))
			tail, back := scalar(BZHIQ, width, word), copyOf(bit)
			ORQ(scalar(SHLXQ, bit, tail), pending)
			MOVQ(pending, at(tails, slot, 8))
			NEGQ(back)
			over := scalar(SHRXQ, back, tail)
			ADDQ(width, bit)
			next := copyOf(bit)
			SHRQ(U8(6), next)
			CMPQ(next, slot)
			CMOVQNE(over, pending)
			MOVQ(next, slot)
		})
		MOVQ(pending, at(tails, slot, 8))
		returnBytes(bit)
	})
}

func joinTails(e element) {
	e.kernel("joinTails", "(words *W, lengths, tails *byte, n int, widths *uint8, heads *uint64) (bytes int)", func() {
		words, lengths, tails, widths, heads, bit := arg("words"), arg("lengths"), arg("tails"), arg("widths"), arg("heads"), constant(0)
		each(1, func(i GPVirtual) {
			length, start, skip := byteAt(at(lengths, i, 1)), copyOf(bit), copyOf(bit)
			width := byteAt(at(widths, length, 1))
			SHRQ(U8(3), start)
			ANDQ(U8(7), skip)
			all := scalar(SHRXQ, skip, at(tails, start, 1))
			if e.size == 8 {
				rest := constant(8)
				SUBQ(skip, rest)
				ORQ(scalar(SHLXQ, rest, at(tails, start, 1).Offset(1)), all)
			}
			word := scalar(BZHIQ, width, all)
			ORQ(at(heads, length, 8), word)
			if ADDQ(width, bit); e.size == 4 {
				MOVL(word.As32(), at(words, i, 4))
			} else {
				MOVQ(word, at(words, i, 8))
			}
		})
		returnBytes(bit)
	})
}
