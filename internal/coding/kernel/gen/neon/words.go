package neon

import (
	"math"
	"math/bits"

	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

// byFlags points to a table with a shuffle for each pattern of flags on a
// vector's lanes.
func byFlags(e Lanes, from func(flags uint, lane int) int) R {
	return Table(16<<e.Count(), func(i int) int {
		return laneShuffle(e, i%16, func(lane int) int { return from(uint(i/16), lane) })
	})
}

func remove(e Lanes) {
	kernel("remove", e, func() {
		full, dense, mask, value := cursorOf("full", e), Arg("dense"), Arg("mask"), e.Splat(Arg("value"))
		// Summing the weights of the flagged lanes gives their flags in the lowest
		// byte, and their total size in the next.
		weights := byLane(e, func(lane int) int { return 1<<lane | int(e)<<8 })
		table := byFlags(e, func(flags uint, lane int) int {
			for range lane {
				flags &= flags - 1
			}
			return bits.TrailingZeros(flags)
		})
		until(32, func(Text) {
			kept := Constant(0)
			for j := range 32 / e.Count() {
				v := full.load(j)
				sum := reduce(S4, ADDV, e.Do(BIC, weights, e.Do(CMEQ, v, value)))
				flags := Field(sum, 0, 8)
				Store(Shuffle(v, Load(Scalar("ADD", flags.Shifted(4), table).At(0))), dense.At(0))
				Advance(dense, sum.Shifted(-8))
				Advance(kept, flags.Shifted(j*e.Count()))
			}
			Put(Scalar("MVN", kept), mask.At(0), 4)
			Advance(mask, Imm(4))
		}, full)
		returnMoved(e, dense)
	})
}

func returnMoved(e Lanes, dense R) {
	Return("moved", Scalar("LSR", Imm(log2(e)), Scalar("SUB", Arg("dense"), dense)))
}

func insert(e Lanes) {
	kernel("insert", e, func() {
		full, dense, mask, value := cursorOf("full", e), Arg("dense"), Arg("mask"), e.Splat(Arg("value"))
		bytes := Table(16, func(flags int) int { return int(e) * bits.OnesCount(uint(flags)) })
		table := byFlags(e, func(flags uint, lane int) int {
			if flags>>lane&1 == 0 {
				return -1
			}
			return bits.OnesCount(flags % (1 << lane))
		})
		until(32, func(Text) {
			kept := Scalar("MVN", Get(mask.At(0), 4))
			for j := range 32 / e.Count() {
				flags := Field(kept, j*e.Count(), e.Count())
				Store(ShuffleInto(Copy(value), Load(dense.At(0)), Load(Scalar("ADD", flags.Shifted(4), table).At(0))), full.vector(j))
				Advance(dense, Get(Scalar("ADD", flags, bytes).At(0), 1))
			}
			Advance(mask, Imm(4))
		}, full)
		returnMoved(e, dense)
	})
}

func halve() {
	kernel("halve", 0, func() {
		high, low, src := cursorOf("high", S4), cursorOf("low", S4), cursorOf("src", D2)
		each(8, S4, func(j int) {
			a, b := src.load(2*j), src.load(2*j+1)
			Store(S4.Do(UZP2, a, b), high.vector(j))
			Store(S4.Do(UZP1, a, b), low.vector(j))
		}, high, low, src)
	})
}

func join() {
	kernel("join", 0, func() {
		dst, high, low := cursorOf("dst", D2), cursorOf("high", S4), cursorOf("low", S4)
		each(8, S4, func(j int) {
			l, h := low.load(j), high.load(j)
			Store(S4.Do(ZIP1, l, h), dst.vector(2*j))
			Store(S4.Do(ZIP2, l, h), dst.vector(2*j+1))
		}, dst, high, low)
	})
}

func survey() {
	kernel("survey", 0, func() {
		src, sign, all, least, one := cursorOf("src", S4), S4.Splat(Arg("sign")), zero(), splat(S4, math.MaxUint32), splat(S4, 1)
		until(16, func(Text) {
			var magnitudes [4]V
			for j := range magnitudes {
				magnitudes[j] = S4.Do(BIC, src.load(j), sign)
			}
			S4.Into(all, ORR, all, pairwise(S4, ORR, 4, func(j int) V { return magnitudes[j] }))
			S4.Into(least, UMIN, least, pairwise(S4, UMIN, 4, func(j int) V { return S4.Do(SUB, magnitudes[j], one) }))
		}, src)
		Return("union", union(all))
		Return("belowLeast", reduce(S4, UMINV, least))
	})
}

// ordering is the fields of kernel.Ordering, in every lane.
type ordering struct{ sign, base, shift, rotate, flip, bias V }

func loadOrdering() ordering {
	return ordering{wordArg("sign"), wordArg("base"), wordArg("shift"), wordArg("rotate"), wordArg("flip"), wordArg("bias")}
}

func order() {
	kernel("order", 0, func() {
		dst, src, o := cursorOf("dst", S4), cursorOf("src", S4), loadOrdering()
		down := S4.Do(NEG, o.shift)
		each(16, S4, func(j int) {
			v := src.load(j)
			rank := S4.Do(USHL, S4.Do(UQSUB, S4.Do(BIC, v, o.sign), o.base), down)
			Store(S4.Do(SUB, S4.Do(EOR, S4.Do(USHL, rank, o.rotate), S4.Do(AND, S4.Do(CMLTZ, v), o.flip)), o.bias), dst.vector(j))
		}, dst, src)
	})
}

func unorder() {
	kernel("unorder", 0, func() {
		dst, src, o := cursorOf("dst", S4), cursorOf("src", S4), loadOrdering()
		down, toTop := S4.Do(NEG, o.rotate), S4.Do(SUB, S4.Left(o.rotate, 5), o.rotate)
		each(16, S4, func(j int) {
			signed := S4.Do(ADD, src.load(j), o.bias)
			top := S4.Do(USHL, signed, toTop)
			rank := S4.Do(USHL, S4.Do(EOR, signed, S4.Do(AND, S4.Do(CMLTZ, top), o.flip)), down)
			magnitude := S4.Do(AND, S4.Do(ADD, S4.Do(USHL, rank, o.shift), o.base), S4.Do(CMTST, rank, rank))
			Store(S4.Do(ORR, magnitude, S4.Do(AND, top, o.sign)), dst.vector(j))
		}, dst, src)
	})
}
