// Package neon writes the kernels for arm64. Each does what its namesake for AVX2 does.
package neon

import (
	"math/bits"

	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

// Declare gives a kernel's name and signature in Go. size is the bytes of its floats, or 0 if it has one form.
type Declare func(kernel string, size int) (name, signature string)

var declare Declare

func kernel(name string, size Lanes, body func()) {
	name, signature := declare(name, int(size))
	Function(name, signature, body)
}

// Kernels writes those of package kernel.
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

// A cursor is an argument that points to elements of some bytes, and moves on with a loop.
type cursor struct {
	R
	size Lanes
}

func cursorOf(name string, size Lanes) cursor { return cursor{Arg(name), size} }

// vector is the address of one, counted from the cursor.
func (c cursor) vector(j int) Mem { return c.At(16 * j) }

func (c cursor) load(j int) V { return Load(c.vector(j)) }

// behind is a cursor some elements before c.
func (c cursor) behind(lag R) cursor {
	return cursor{Scalar("SUB", lag.Shifted(log2(c.size)), c.R), c.size}
}

func log2(l Lanes) int { return bits.TrailingZeros(uint(l)) }

// until runs body for every step of the argument n, or until it jumps to exit, and gives the elements done.
func until(step int, body func(exit Text), cursors ...cursor) R {
	return Loop(Arg("n"), step, func(exit Text) {
		body(exit)
		for _, c := range cursors {
			Advance(c.R, Imm(step*int(c.size)))
		}
	})
}

// each runs body for every vector in every step of the argument n.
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

// laneShuffle is byte i of a shuffle that takes the lanes which from names, or zero for one outside the vector.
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

// reduce is the lanes of v, combined into a general register.
func reduce(l Lanes, op Op, v V) R { return S4.Lane(l.Across(op, v), 0) }

// union is the bits that any 32-bit lane has.
func union(v V) R {
	both := D2.Lane(D2.Do(ORR, v, Middle(v, v)), 0)
	return Field(Scalar("ORR", both.Shifted(-32), both), 0, 32)
}

// pairwise combines neighbours, until one vector is left of a power of two of them.
func pairwise(l Lanes, op Op, count int, vector func(j int) V) V {
	if count == 1 {
		return vector(0)
	}
	first := pairwise(l, op, count/2, vector)
	return l.Do(op, first, pairwise(l, op, count/2, func(j int) V { return vector(count/2 + j) }))
}

// eachBit has bit i%8 in byte i.
func eachBit() V { return splat(D2, 0x8040201008040201) }
