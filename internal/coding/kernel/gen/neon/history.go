package neon

import (
	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

func blend(e Lanes) {
	kernel("blend", e, func() {
		const vectors = 8
		dst, terms, weights, others := cursorOf("dst", e), Arg("terms"), Arg("weights"), Scalar("SUB", Imm(1), Arg("count"))
		offset, minusZero, leadWeight := cursor{Constant(0), e}, splat(e, signBit(e)), e.Splat(Get(weights.At(0), int(e)))
		until(vectors*e.Count(), func(Text) {
			term, weight := Scalar("MOVD", terms), Scalar("MOVD", weights)
			values := func() cursor { return cursor{Scalar("ADD", offset.R, Get(term.At(0), 8)), e} }
			var a, sums [vectors]V
			lead := values()
			for k := range vectors {
				a[k], sums[k] = lead.load(k), Copy(minusZero)
			}
			Loop(others, 1, func(Text) {
				Advance(term, Imm(8))
				Advance(weight, Imm(e))
				v, w := values(), e.Splat(Get(weight.At(0), int(e)))
				for k, sum := range sums {
					e.Into(sum, FADD, sum, e.Do(FMUL, w, e.Do(FSUB, v.load(k), a[k])))
				}
			})
			for k, sum := range sums {
				sum = e.Do(FADD, sum, e.Do(FMUL, leadWeight, a[k]))
				Store(e.Into(sum, BIF, a[k], e.Do(FCMEQ, sum, sum)), dst.vector(k))
			}
		}, dst, offset)
	})
}

// ranker returns a function that numbers floats in order, from the arguments shift and half.
func ranker(e Lanes, sign V) func(V) V {
	down, half := e.Splat(Scalar("NEG", Arg("shift"))), e.Splat(Arg("half"))
	return func(v V) V {
		return e.Do(EOR, e.Do(USHL, e.Do(ADD, e.Do(BIC, v, sign), half), down), e.Do(CMLTZ, v))
	}
}

func residuals(e Lanes) {
	kernel("residuals", e, func() {
		dst, values, predictions, rank := cursorOf("dst", e), cursorOf("values", e), cursorOf("predictions", e), ranker(e, splat(e, signBit(e)))
		each(4*e.Count(), e, func(j int) {
			d := e.Do(SUB, rank(values.load(j)), rank(predictions.load(j)))
			Store(e.Do(EOR, e.Do(ADD, d, d), e.Do(CMLTZ, d)), dst.vector(j))
		}, dst, values, predictions)
	})
}

func correct(e Lanes) {
	kernel("correct", e, func() {
		values, residuals, predictions := cursorOf("values", e), cursorOf("residuals", e), cursorOf("predictions", e)
		sign, one, shift := splat(e, signBit(e)), splat(e, 1), e.Splat(Arg("shift"))
		rank := ranker(e, sign)
		each(4*e.Count(), e, func(j int) {
			residual := residuals.load(j)
			r := e.Do(ADD, rank(predictions.load(j)), e.Do(EOR, e.Right(residual, 1), e.Do(CMTST, residual, one)))
			Store(e.Do(ORR, e.Do(USHL, e.Do(EOR, r, e.Do(CMLTZ, r)), shift), e.Do(AND, r, sign)), values.vector(j))
		}, values, residuals, predictions)
	})
}

// cutTails concatenates items of fewer than 64 bits in general registers,
// without a branch.
func cutTails(e Lanes) {
	kernel("cutTails", e, func() {
		lengths, words, slot, pending, bits := cursorOf("lengths", B16), cursorOf("words", e), Arg("tails"), Constant(0), Constant(0)
		put := func(item, width R) {
			Emit("ORR", Scalar("LSL", bits, item), pending)
			Put(pending, slot.At(0), 8)
			over, start := Scalar("LSR", Scalar("MVN", bits), Scalar("LSR", Imm(1), item)), Scalar("MOVD", bits)
			Advance(bits, width)
			ended := Scalar("ANDS", Imm(64), Scalar("EOR", start, bits))
			Emit("CSEL", Text("NE"), over, pending, pending)
			Advance(slot, ended.Shifted(-3))
		}
		if e == S4 {
			cutPairs(lengths, words, put)
		} else {
			cutWords(lengths, words, put)
		}
		Put(pending, slot.At(0), 8)
		Return("bits", bits)
	})
}

func cutPairs(lengths, words cursor, put func(item, width R)) {
	whole, one, ones, lowWord := splat(S4, 32), splat(S4, 1), splat(B16, 0xff), splat(D2, 1<<32-1)
	until(16, func(Text) {
		Store(pairwise(B16, UZP1, 4, func(j int) V {
			v := words.load(j)
			length := S4.Do(SUB, whole, S4.Do(CLZ, v))
			width := S4.Do(UQSUB, length, one)
			tails := S4.Do(BIC, v, S4.Do(USHL, ones, width))
			items := D2.Do(ORR, D2.Do(AND, tails, lowWord), D2.Do(USHL, D2.Right(tails, 32), width))
			widths := D2.Lane(S4.Do(ADDP, width, width), 0)
			put(D2.Lane(items, 0), Field(widths, 0, 32))
			put(D2.Lane(items, 1), Field(widths, 32, 32))
			return length
		}), lengths.At(0))
	}, lengths, words)
}

func cutWords(lengths, words cursor, put func(item, width R)) {
	whole, ones := Constant(64), Constant(1<<64-1)
	until(4, func(Text) {
		for j := range 4 {
			v := Get(words.At(8*j), 8)
			length := Scalar("SUBS", Scalar("CLZ", v), whole)
			Put(length, lengths.At(j), 1)
			width := Scalar("CSEL", Text("EQ"), length, Scalar("SUB", Imm(1), length))
			put(Scalar("BIC", Scalar("LSL", width, ones), v), width)
		}
	}, lengths, words)
}

// joinTails keeps shift counts in every byte of their lane, which is harmless
// since a shift reads only the lowest.
func joinTails(e Lanes) {
	kernel("joinTails", e, func() {
		words, lengths, tails, bits, spread := cursorOf("words", e), cursorOf("lengths", B16), Arg("tails"), Constant(0), Constant(everyByte)
		longest, one, inWord, ones := splat(B16, uint64(e.Bits())), splat(B16, 1), splat(B16, uint64(e.Bits()-1)), splat(B16, 0xff)
		lane, place := byLane(B16, func(i int) int { return i / int(e) }), byLane(B16, func(i int) int { return i % int(e) })
		wholeWords, lowest, nextLanes := splat(B16, 256-uint64(e)), splat(e, 1), splat(B16, uint64(e.Count()))
		until(16, func(Text) {
			length := lengths.load(0)
			length = B16.Do(AND, length, B16.Do(CMHS, longest, length))
			widths, own := B16.Do(UQSUB, length, one), lane
			all := [2]R{D2.Lane(widths, 0), D2.Lane(widths, 1)}
			for j := range 16 / e.Count() {
				part, near := Field(all[j*e.Count()/8], j*e.Count()%8*8, 8*e.Count()), Scalar("ADD", bits.Shifted(-3), tails)
				start := Shuffle(D2.Splat(Scalar("MUL", spread, Scalar("ADD", part.Shifted(8), Field(bits, 0, 3)))), lane)
				Advance(bits, Field(Scalar("MUL", spread, part), 56, 8))
				index := B16.Do(ORR, B16.Do(AND, B16.Right(start, 3), wholeWords), place)
				down := B16.Do(NEG, B16.Do(AND, start, inWord))
				low := e.Do(USHL, Shuffle(Load(near.At(0)), index), down)
				high := e.Do(USHL, Shuffle(Load(near.At(int(e))), index), B16.Do(ADD, down, longest))
				width := Shuffle(widths, own)
				head := e.Do(USHL, B16.Do(UMIN, Shuffle(length, own), lowest), width)
				Store(e.Into(e.Do(ORR, low, high), BIT, head, e.Do(USHL, ones, width)), words.vector(j))
				own = B16.Do(ADD, own, nextLanes)
			}
		}, words, lengths)
		Return("bits", bits)
	})
}

func dot() {
	kernel("dot", 0, func() {
		a, b, sums := cursorOf("a", D2), cursorOf("b", D2), [2]V{zero(), zero()}
		each(4, D2, func(j int) { D2.Into(sums[j], FADD, sums[j], D2.Do(FMUL, a.load(j), b.load(j))) }, a, b)
		for j, sum := range sums {
			Store(sum, Arg("sums").At(16*j))
		}
	})
}

func deduct() {
	kernel("deduct", 0, func() {
		dst, src, multiple := cursorOf("dst", D2), cursorOf("src", D2), D2.Splat(Arg("multiple"))
		each(4, D2, func(j int) { Store(D2.Do(FSUB, dst.load(j), D2.Do(FMUL, multiple, src.load(j))), dst.vector(j)) }, dst, src)
	})
}

// tally counts even and odd vectors apart, so that no byte overflows.
func tally() {
	kernel("tally", 0, func() {
		symbols, least := cursorOf("symbols", B16), Arg("least")
		var wanted [8]V
		var found [2][8]V
		for k := range wanted {
			wanted[k], found[0][k], found[1][k] = B16.Splat(Scalar("ADD", Imm(k), least)), zero(), zero()
		}
		each(32, B16, func(j int) {
			v := symbols.load(j)
			for k, count := range found[j] {
				B16.Into(count, SUB, count, B16.Do(CMEQ, v, wanted[k]))
			}
		}, symbols)
		counts := Arg("counts")
		for k := range wanted {
			StoreLow(H8.Do(ADD, B16.Across(UADDLV, found[0][k]), B16.Across(UADDLV, found[1][k])), counts.At(4*k), 4)
		}
	})
}

// eachEight emits the moves of 64 symbols, eight at a time. Their flags are the
// lower half of mask.
func eachEight(mask V, out, in R, move func(j int, flags R, out, in Mem)) {
	all, counts := D2.Lane(mask, 0), D2.Lane(B16.Do(CNT, mask), 0)
	for j := range 8 {
		move(j, Field(all, 8*j, 8), out.At(8*j), in.At(0))
		count := Field(counts, 8*j, 8)
		Emit("SUB", count, out)
		Advance(in, count)
	}
	Advance(out, Imm(64))
}

func sift() {
	kernel("sift", 0, func() {
		mask, out, in, symbols, table := Arg("mask"), Arg("out"), Arg("in"), cursorOf("symbols", B16), Arg("table")
		set, bit, seven := Load(Arg("set").At(0)), eachBit(), splat(B16, 7)
		until(64, func(Text) {
			flags := pairwise(B16, ADDP, 4, func(j int) V {
				v := symbols.load(j)
				return B16.Do(AND, B16.Do(CMTST, Shuffle(set, B16.Right(v, 3)), Shuffle(bit, B16.Do(AND, v, seven))), bit)
			})
			flags = B16.Do(ADDP, flags, flags)
			StoreLow(flags, mask.At(0), 8)
			eachEight(flags, out, in, func(j int, flags R, out, in Mem) {
				parted := Shuffle(LoadLow(symbols.At(8*j), 8), Load(Scalar("ADD", flags.Shifted(4), table).At(0)))
				StoreLow(parted, out, 8)
				StoreLow(Middle(parted, parted), in, 8)
			})
			Advance(mask, Imm(8))
		}, symbols)
	})
}

func weave() {
	kernel("weave", 0, func() {
		symbols, out, in, mask, table := cursorOf("symbols", B16), Arg("out"), Arg("in"), Arg("mask"), Arg("table")
		until(64, func(Text) {
			eachEight(LoadLow(mask.At(0), 8), out, in, func(j int, flags R, out, in Mem) {
				both := D2.Do(ZIP1, LoadLow(out, 8), LoadLow(in, 8))
				StoreLow(Shuffle(both, LoadLow(Scalar("ADD", flags.Shifted(3), table).At(0), 8)), symbols.At(8*j), 8)
			})
			Advance(mask, Imm(8))
		}, symbols)
	})
}
