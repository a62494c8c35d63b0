package neon

import (
	"math"

	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

// The kernels here take the values of a Grid32 on both sides of its knee.

func wordArg(name string) V { return S4.Splat(Arg(name)) }

// pick is a where a condition holds, and b elsewhere.
func pick(condition, a, b V) V { return S4.Into(Copy(b), BIT, a, condition) }

// gridRounder returns a function that rounds magnitudes to the grid. That
// returns the numbers of steps, the rounded values, the lanes that are past the
// knee, and those that cannot be rounded.
func gridRounder() func(abs V) (steps, snapped, coarse, fails V) {
	fineStep, perFine, coarseStep, perCoarse, knee := wordArg("fine"), wordArg("perFine"), wordArg("coarse"), wordArg("perCoarse"), wordArg("knee")
	tolerance, normal := wordArg("tolerance"), splat(S4, leastNormal(S4))
	span := S4.Do(SUB, wordArg("limit"), normal)
	return func(abs V) (steps, snapped, coarse, fails V) {
		coarse = S4.Do(CMHS, abs, knee)
		steps = S4.Do(FCVTNS, S4.Do(FMUL, abs, pick(coarse, perCoarse, perFine)))
		snapped = S4.Do(FMUL, S4.Do(SCVTF, steps), pick(coarse, coarseStep, fineStep))
		return steps, snapped, coarse, S4.Do(ORR, S4.Do(CMHS, S4.Do(FABD, snapped, abs), tolerance), S4.Do(CMHS, S4.Do(SUB, abs, normal), span))
	}
}

func quantize32() {
	kernel("quantize32", 0, func() {
		dst, src, skip, magnitude, nearest, flag := cursorOf("dst", S4), cursorOf("src", S4), wordArg("skip"), splat(S4, math.MaxInt32), gridRounder(), flagger(S4)
		until(8, func(Text) {
			flag(func(j int) V {
				v := src.load(j)
				steps, _, coarse, fails := nearest(S4.Do(AND, v, magnitude))
				negative := S4.Do(CMLTZ, v)
				Store(S4.Do(SUB, S4.Do(EOR, S4.Do(SUB, steps, S4.Do(AND, coarse, skip)), negative), negative), dst.vector(j))
				return S4.Do(AND, fails, S4.Do(CMTST, v, v))
			})
		}, dst, src)
	})
}

func dequantize32() {
	kernel("dequantize32", 0, func() {
		dst, src, sign := cursorOf("dst", S4), cursorOf("src", S4), splat(S4, 1<<31)
		fineStep, coarseStep, fineCodes, skip := wordArg("fine"), wordArg("coarse"), wordArg("fineCodes"), wordArg("skip")
		each(8, S4, func(j int) {
			code := src.load(j)
			abs := S4.Do(ABS, code)
			coarse := S4.Do(CMGE, abs, fineCodes)
			v := S4.Do(FMUL, S4.Do(SCVTF, S4.Do(ADD, abs, S4.Do(AND, coarse, skip))), pick(coarse, coarseStep, fineStep))
			Store(S4.Do(ORR, v, S4.Do(AND, code, sign)), dst.vector(j))
		}, dst, src)
	})
}

func snap32() {
	kernel("snap32", 0, func() {
		dst, src, sign, nearest := cursorOf("dst", S4), cursorOf("src", S4), splat(S4, 1<<31), gridRounder()
		each(8, S4, func(j int) {
			v := src.load(j)
			steps, snapped, _, fails := nearest(S4.Do(BIC, v, sign))
			signed := S4.Do(ORR, snapped, S4.Do(AND, S4.Do(AND, v, sign), S4.Do(CMTST, steps, steps)))
			Store(S4.Into(signed, BIT, v, fails), dst.vector(j))
		}, dst, src)
	})
}
