package neon

import (
	"math"

	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

// orderedSum is a + b, with the payload of a if both are NaN. A bare FADD would
// prefer a signalling NaN.
func orderedSum(e Lanes, a, b V) V {
	return e.Do(FADD, a, e.Into(Copy(b), BIF, a, e.Do(FCMEQ, a, a)))
}

func add(e Lanes) {
	kernel("add", e, func() {
		dst, a, b := cursorOf("dst", e), cursorOf("a", e), cursorOf("b", e)
		each(16, e, func(j int) { Store(orderedSum(e, a.load(j), b.load(j)), dst.vector(j)) }, dst, a, b)
	})
}

// extremes works like the AVX2 version. It ignores a value by making it a quiet
// NaN.
func extremes(e Lanes) {
	kernel("extremes", e, func() {
		const vectors = 8
		src, ends := cursorOf("src", e), Arg("ends")
		var kept [4]V
		for j := range kept {
			kept[j] = e.Splat(Get(ends.At(j*int(e)), int(e)))
		}
		until(vectors*e.Count(), func(Text) {
			low, high := kept[1], kept[3]
			for j := range vectors {
				v := src.load(j)
				low, high = e.Do(FMIN, low, v), e.Do(FMAX, high, v)
			}
			outside := e.Do(ORR, e.Do(EOR, low, kept[1]), e.Do(EOR, high, kept[3]))
			If(reduce(S4, UMAXV, outside), "NE", Imm(0), func() {
				for j := range vectors {
					v := src.load(j)
					v = e.Do(FADD, e.Do(FSUB, v, v), v)
					keep := func(first, second V, outer, inner Op) {
						e.Into(second, outer, second, e.Do(ORR, e.Do(inner, first, v), e.Do(FCMEQ, first, v)))
						e.Into(first, outer, first, v)
					}
					keep(kept[0], kept[1], FMINNM, FMAX)
					keep(kept[2], kept[3], FMAXNM, FMIN)
				}
			}, nil)
		}, src)
		found := Arg("found")
		for j := range 8 {
			Store(kept[j/2], found.At(16*j))
		}
	})
}

// leastNormal is the bits of the least normal float.
func leastNormal(e Lanes) uint64 { return map[Lanes]uint64{S4: 1 << 23, D2: 1 << 52}[e] }

// flagger returns a function that writes the next byte of the argument mask. test gives the lanes to flag in a vector.
func flagger(e Lanes) func(test func(j int) V) {
	mask, weights := Arg("mask"), byLane(H8, func(lane int) int { return 1 << lane })
	return func(test func(j int) V) {
		Put(reduce(H8, ADDV, H8.Do(AND, pairwise(H8, UZP1, 8/e.Count(), test), weights)), mask.At(0), 1)
		Advance(mask, Imm(1))
	}
}

func round(e Lanes) {
	kernel("round", e, func() {
		dst, src, flag := cursorOf("dst", e), cursorOf("src", e), flagger(e)
		down, dropped, normal := e.Splat(Scalar("NEG", Arg("drop"))), e.Splat(Arg("dropped")), splat(e, leastNormal(e))
		span, half, one, sign := e.Do(SUB, e.Splat(Arg("limit")), normal), e.Right(dropped, 1), splat(e, 1), splat(e, signBit(e))
		until(8, func(Text) {
			flag(func(j int) V {
				v := src.load(j)
				keep := e.Do(CMHS, e.Do(SUB, e.Do(BIC, v, sign), normal), span)
				rounded := e.Do(BIC, e.Do(ADD, e.Do(ADD, v, half), e.Do(AND, e.Do(USHL, v, down), one)), dropped)
				Store(e.Into(rounded, BIT, v, keep), dst.vector(j))
				return e.Do(AND, keep, e.Do(CMTST, v, dropped))
			})
		}, dst, src)
	})
}

// A watcher keeps the high word of the worst error, and the largest key and the least key minus one.
// A key is a float's high word with the sign moved to the lowest bit, which is also set by any bit
// of a low word. So only +0 has the key 0.
type watcher struct{ worst, largest, least, one V }

func newWatcher() watcher { return watcher{zero(), zero(), splat(S4, math.MaxUint32), splat(S4, 1)} }

// codes rounds four values to the nearest multiples of step and returns their
// codes. It updates the watcher.
func (w watcher) codes(e Lanes, from Mem, step, perStep V) V {
	take := func(m Mem) (v, codes, diff V) {
		v = Load(m)
		codes = e.Do(FCVTNS, e.Do(FMUL, v, perStep))
		return v, codes, e.Do(FABD, e.Do(FMUL, e.Do(SCVTF, codes), step), v)
	}
	keyOf := func(high V) V { return S4.InsertRight(S4.Do(ADD, high, high), high, 31) }
	var key V
	v, codes, diff := take(from)
	if e == S4 {
		key = keyOf(v)
	} else {
		next, nextCodes, nextDiff := take(from.Plus(16))
		key = S4.Do(ORR, keyOf(S4.Do(UZP2, v, next)), S4.Do(UMIN, S4.Do(UZP1, v, next), w.one))
		codes, diff = S4.Do(UZP1, codes, nextCodes), S4.Do(UZP2, diff, nextDiff)
	}
	S4.Into(w.worst, UMAX, w.worst, diff)
	S4.Into(w.largest, UMAX, w.largest, key)
	S4.Into(w.least, UMIN, w.least, S4.Do(SUB, key, w.one))
	return codes
}

func quantizePlain(e Lanes) {
	kernel("quantizePlain", e, func() {
		dst, src, step, perStep, w := Arg("dst"), Arg("src"), e.Splat(Arg("step")), e.Splat(Arg("perStep")), newWatcher()
		tolerance, limit, tiny := S4.Splat(Arg("tolerance")), S4.Left(S4.Splat(Arg("limit")), 1), splat(S4, 2*(leastNormal(e)>>(e.Bits()-32))-2)
		Return("done", until(256, func(exit Text) {
			Loop(Constant(256), 16, func(Text) {
				for j := range 4 {
					Store(w.codes(e, src.At(4*j*int(e)), step, perStep), dst.At(16*j))
				}
				Advance(src, Imm(16*e))
				Advance(dst, Imm(16*4))
			})
			bad := S4.Do(ORR, S4.Do(ORR, S4.Do(CMHS, w.worst, tolerance), S4.Do(CMHS, w.largest, limit)), S4.Do(CMHS, tiny, w.least))
			Emit("CBNZ", reduce(S4, UMAXV, bad), exit)
		}))
	})
}

// multiples gives the floats that four codes stand for.
func multiples(e Lanes, codes, step V) []V {
	values := []V{codes}
	if e == D2 {
		halves := S4.Widen(codes)
		values = halves[:]
	}
	for j, v := range values {
		values[j] = e.Do(FMUL, e.Do(SCVTF, v), step)
	}
	return values
}

// plainCodes emits a loop that multiplies codes by the step, passes each vector
// through finish, and stores it. For float32 the loop stops at a code of
// fineCodes or more.
func plainCodes(e Lanes, finish func(j int, v V) V, cursors ...cursor) {
	dst, codes, step, fineCodes := cursorOf("dst", e), cursorOf("codes", S4), e.Splat(Arg("step")), Arg("fineCodes")
	Return("done", until(32, func(exit Text) {
		var all [8]V
		var largest V
		for j := range all {
			if all[j] = codes.load(j); e == S4 {
				largest = accumulate(UMAX, largest, S4.Do(ABS, all[j]))
			}
		}
		if e == S4 {
			JumpIf(reduce(S4, UMAXV, largest), "HS", fineCodes, exit)
		}
		j := 0
		for _, four := range all {
			for _, v := range multiples(e, four, step) {
				Store(finish(j, v), dst.vector(j))
				j++
			}
		}
	}, append(cursors, dst, codes)...))
}

func dequantizePlain(e Lanes) {
	kernel("dequantizePlain", e, func() { plainCodes(e, func(_ int, v V) V { return v }) })
}

// plainRounder returns a function that rounds to multiples of a step. The two
// named arguments hold the step and its inverse.
func plainRounder(e Lanes, stepName, perStepName string) func(V) V {
	step, perStep := e.Splat(Arg(stepName)), e.Splat(Arg(perStepName))
	return func(v V) V { return e.Do(FMUL, e.Do(SCVTF, e.Do(FCVTNS, e.Do(FMUL, v, perStep))), step) }
}

func addCodes(e Lanes) {
	kernel("addCodes", e, func() {
		src, rounded := cursorOf("src", e), plainRounder(e, "ownStep", "perOwnStep")
		If(Arg("round"), "NE", Imm(0),
			func() { plainCodes(e, func(j int, v V) V { return e.Do(FADD, v, rounded(src.load(j))) }, src) },
			func() { plainCodes(e, func(j int, v V) V { return e.Do(FADD, v, src.load(j)) }, src) })
	})
}

func plainSnaps(e Lanes) {
	kernel("snapPlain", e, func() {
		dst, src, rounded := cursorOf("dst", e), cursorOf("src", e), plainRounder(e, "ownStep", "perOwnStep")
		each(16, e, func(j int) { Store(rounded(src.load(j)), dst.vector(j)) }, dst, src)
	})
	kernel("addPlain", e, func() {
		dst, src, other, rounded := cursorOf("dst", e), cursorOf("src", e), cursorOf("other", e), plainRounder(e, "ownStep", "perOwnStep")
		each(16, e, func(j int) { Store(e.Do(FADD, rounded(src.load(j)), other.load(j)), dst.vector(j)) }, dst, src, other)
	})
}
