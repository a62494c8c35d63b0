// Package neon writes the kernels for arm64. Each does what the AVX2 kernel of
// the same name does.
package neon

import (
	"math/bits"

	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

// Declare returns a kernel's name and signature in Go. size is the bytes in its
// floats, or 0 if the kernel does not depend on that.
type Declare func(kernel string, size int) (name, signature string)

var declare Declare

func kernel(name string, size Lanes, body func()) {
	name, signature := declare(name, int(size))
	Function(name, signature, body)
}

// Kernels writes the kernels of package kernel.
func Kernels(d Declare) {
	declare = d
	for _, e := range []Lanes{S4, D2} {
		for _, write := range []func(Lanes){
			add, extremes, round, quantizePlain, dequantizePlain, addCodes, plainSnaps, remove, insert,
			blend, residuals, correct, cutTails, joinTails,
		} {
			write(e)
		}
	}
	for _, write := range []func(){
		quantize32, dequantize32, snap32, halve, join, survey, order, unorder, choose, differences, integrals, lagCosts,
		widths, packWidths, unpackWidths, pack, unpack, dot, deduct, tally, sift, weave,
	} {
		write()
	}
}

// A cursor is a pointer argument, to elements of size bytes, that a loop
// advances.
type cursor struct {
	R
	size Lanes
}

func cursorOf(name string, size Lanes) cursor { return cursor{Arg(name), size} }

// vector is the address of the j-th vector from the cursor.
func (c cursor) vector(j int) Mem { return c.At(16 * j) }

func (c cursor) load(j int) V { return Load(c.vector(j)) }

// behind returns a cursor lag elements before c.
func (c cursor) behind(lag R) cursor {
	return cursor{Scalar("SUB", lag.Shifted(log2(c.size)), c.R), c.size}
}

func log2(l Lanes) int { return bits.TrailingZeros(uint(l)) }

// until emits a loop over the argument n, step elements at a time, and returns
// the elements done. body may jump to exit.
func until(step int, body func(exit Text), cursors ...cursor) R {
	return Loop(Arg("n"), step, func(exit Text) {
		body(exit)
		for _, c := range cursors {
			Advance(c.R, Imm(step*int(c.size)))
		}
	})
}

// each emits a loop over the argument n, step elements at a time, and calls
// body for each vector of a step.
func each(step int, e Lanes, body func(j int), cursors ...cursor) {
	until(step, func(Text) {
		for j := range step / e.Count() {
			body(j)
		}
	}, cursors...)
}

func splat(l Lanes, v uint64) V { return l.Splat(Constant(v)) }

func zero() V { return splat(D2, 0) }

func signBit(e Lanes) uint64 { return 1 << (e.Bits() - 1) }

// byLane is a vector of constants.
func byLane(l Lanes, at func(lane int) int) V {
	return Load(Table(16, func(i int) int { return at(i/int(l)) >> (i % int(l) * 8) }).At(0))
}

// laneShuffle is byte i of a shuffle that fills each lane from lane from(lane),
// or with zero if that is outside the vector.
func laneShuffle(l Lanes, i int, from func(lane int) int) int {
	if source := from(i / int(l)); source >= 0 && source < l.Count() {
		return source*int(l) + i%int(l)
	}
	return 0xff
}

// accumulate combines the 32-bit lanes of v into total, which may be the zero V.
func accumulate(op Op, total, v V) V {
	if total == (V{}) {
		return v
	}
	return S4.Do(op, total, v)
}

// reduce combines the lanes of v with op, into a general register.
func reduce(l Lanes, op Op, v V) R { return S4.Lane(l.Across(op, v), 0) }

// union is the OR of the 32-bit lanes of v.
func union(v V) R {
	both := D2.Lane(D2.Do(ORR, v, Middle(v, v)), 0)
	return Field(Scalar("ORR", both.Shifted(-32), both), 0, 32)
}

// pairwise combines count vectors, a power of two, in pairs of neighbours until
// one is left.
func pairwise(l Lanes, op Op, count int, vector func(j int) V) V {
	if count == 1 {
		return vector(0)
	}
	first := pairwise(l, op, count/2, vector)
	return l.Do(op, first, pairwise(l, op, count/2, func(j int) V { return vector(count/2 + j) }))
}

// eachBit is a vector whose byte i has only bit i%8 set.
func eachBit() V { return splat(D2, 0x8040201008040201) }
