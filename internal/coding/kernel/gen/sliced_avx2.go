package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// slicerAVX2 keeps its constants in memory, since a block takes most of the 16
// registers.
type slicerAVX2 struct{}

func (slicerAVX2) name() string       { return "AVX2" }
func (slicerAVX2) bytes() int         { return 32 }
func (slicerAVX2) vector() VecVirtual { return YMM() }

func (slicerAVX2) logic() (move, and, or, xor func(...Op)) {
	two := func(emit func(Op, Op)) func(...Op) { return func(o ...Op) { emit(o[0], o[1]) } }
	three := func(emit func(Op, Op, Op)) func(...Op) { return func(o ...Op) { emit(o[0], o[1], o[2]) } }
	return two(VMOVDQU), three(VPAND), three(VPOR), three(VPXOR)
}

func (slicerAVX2) keep(v VecVirtual) Op {
	m := AllocLocal(32)
	VMOVDQU(v, m)
	return m
}

func (slicerAVX2) table(at func(int) int) Op { return dataTable(32, at) }

// wordShuffles returns a control for VPSHUFB for each function in from. It
// fills word i from word from(stride, i) of the same 128-bit lane, or with zero
// if there is no such word.
func wordShuffles(stride Register, from ...func(stride, i int) int) (controls []Mem) {
	table := byStride(stride, 32*len(from), func(stride, i int) int {
		if word := from[i/32](max(stride, 1), i%32/4); stride > 0 && word >= 0 && word < 4 {
			return 4*word + i%4
		}
		return 0x80
	})
	for j := range from {
		controls = append(controls, table.Offset(32*j))
	}
	return controls
}

func (slicerAVX2) differences(carry VecVirtual, stride Register) func(VecVirtual) VecVirtual {
	c := wordShuffles(stride, func(s, i int) int { return i%4 - s }, func(s, i int) int { return i%4 - s + 4 })
	return func(v VecVirtual) VecVirtual {
		before := y(VPERM2I128, carry, v, U8(0x21))
		VMOVDQU(v, carry)
		return y(VPSUBD, y(VPSUBD, v, y(VPSHUFB, v, c[0])), y(VPSHUFB, before, c[1]))
	}
}

// sums keeps the last four integers in both 128-bit lanes of the carry. It
// updates the carry separately from the result, so that no cross-lane step
// waits for the one before.
func (slicerAVX2) sums(carry VecVirtual, stride Register) []func(blockOf32) blockOf32 {
	c := wordShuffles(stride,
		func(s, i int) int { return i%4 - s },
		func(s, i int) int { return i%4 - 2*s },
		func(s, i int) int { return 4 + predictor(i%4, s) },
		func(s, i int) int { return 4 + predictor(i, s) },
		func(s, i int) int { return 4 + predictor(4+i%4, s) })
	return []func(blockOf32) blockOf32{func(b blockOf32) (sums blockOf32) {
		for _, v := range b {
			v = y(VPADDD, v, y(VPSHUFB, v, c[0]))
			v = y(VPADDD, v, y(VPSHUFB, v, c[1]))
			v = y(VPADDD, v, y(VPSHUFB, y(VPERM2I128, v, v, U8(0x08)), c[2]))
			sums = append(sums, y(VPADDD, v, y(VPSHUFB, carry, c[3])))
			into(carry, VPADDD, y(VPERM2I128, v, v, U8(0x11)), y(VPSHUFB, carry, c[4]))
		}
		return sums
	}}
}

// A registerPair holds sixteen slices. A bit's place in it has nine binary
// digits: one for the register, one for the 128-bit lane, four for the byte,
// and three within the byte. Those are the digits of the integer's index, i4 to
// i0, and of the bit's index, b3 to b0. Turning integers into slices reorders
// the digits; the comments below show the order after each step.
type registerPair [2]VecVirtual

// exchanger returns a step that swaps the register's digit with digit k within the byte.
func (s slicerAVX2) exchanger() func(p registerPair, k int) registerPair {
	var masks [3]Op
	for k, mask := range []int{0x55, 0x33, 0x0f} {
		masks[k] = s.table(func(int) int { return mask })
	}
	return func(p registerPair, k int) registerPair {
		t := y(VPAND, y(VPXOR, y(VPSRLQ, p[0], U8(1<<k)), p[1]), masks[k])
		return registerPair{y(VPXOR, p[0], y(VPSLLQ, t, U8(1<<k))), y(VPXOR, p[1], t)}
	}
}

// swapLanes swaps the register's digit with the lane's.
func (p registerPair) swapLanes() registerPair {
	return registerPair{y(VPERM2I128, p[0], p[1], U8(0x20)), y(VPERM2I128, p[0], p[1], U8(0x31))}
}

func (p registerPair) shuffle(control Op) registerPair {
	return registerPair{y(VPSHUFB, p[0], control), y(VPSHUFB, p[1], control)}
}

// interleave16 gives the low or the high 16 bits of the words of a and b, in turn.
func interleave16(a, b VecVirtual, high bool) VecVirtual {
	if high {
		return y(VPBLENDW, y(VPSRLD, a, U8(16)), b, U8(0xaa))
	}
	return y(VPBLENDW, a, y(VPSLLD, b, U8(16)), U8(0xaa))
}

func (s slicerAVX2) cut() func(Mem, blockOf32, bool) {
	exchange, order := s.exchanger(), s.table(func(i int) int { return i&3<<2 | i>>2&3 })
	return func(to Mem, b blockOf32, upper bool) {
		p := registerPair{interleave16(b[0], b[2], upper), interleave16(b[1], b[3], upper)} // i3, i2, i1 i0 i4 b3, b2 b1 b0
		p = exchange(exchange(p, 2).swapLanes(), 1)                                         // b1, b2, i1 i0 i4 b3, i3 i2 b0
		p = exchange(registerPair{y(VPUNPCKLBW, p[0], p[1]), y(VPUNPCKHBW, p[0], p[1])}, 0) // b0, b2, i0 i4 b3 b1, i3 i2 i1
		p = p.shuffle(order)                                                                // b0, b2, b3 b1 i0 i4, i3 i2 i1
		VMOVDQU(y(VPUNPCKLDQ, p[0], p[1]), to)                                              // b3, b2, b1 b0 i0 i4, i3 i2 i1
		VMOVDQU(y(VPUNPCKHDQ, p[0], p[1]), to.Offset(32))
	}
}

func (s slicerAVX2) join() func(blockOf32, Mem, Register, bool) {
	exchange, order := s.exchanger(), s.table(func(i int) int { return i&1<<3 | i>>1&7 })
	sixteen := func(from Mem) registerPair {
		first := load(from)
		p := registerPair{y(VSHUFPS, first, from.Offset(32), U8(0x88)), y(VSHUFPS, first, from.Offset(32), U8(0xdd))}
		p = exchange(p, 0).shuffle(order)                                                     // i1, b2, b1 i0 i4 b3, i3 i2 b0
		p = exchange(registerPair{y(VPUNPCKLQDQ, p[0], p[1]), y(VPUNPCKHQDQ, p[0], p[1])}, 1) // i2, b2, i1 i0 i4 b3, i3 b1 b0
		return exchange(p.swapLanes(), 2)                                                     // i3, i2, i1 i0 i4 b3, b2 b1 b0
	}
	return func(b blockOf32, from Mem, count Register, wide bool) {
		low := sixteen(from)
		if wide {
			high, up := sixteen(from.Offset(64)), y(VPBROADCASTD, Mem{Base: count})
			for j := range b {
				into(b[j], VPSLLVD, interleave16(low[j%2], high[j%2], j >= 2), up)
			}
			return
		}
		up, lessFar := y(VPBROADCASTD, Mem{Base: count}), y(VPBROADCASTD, Mem{Base: count, Disp: 4 * 32})
		for j, v := range low {
			into(b[j], VPSLLVD, v, up)
			into(b[j+2], VPSLLVD, v, lessFar)
		}
	}
}

func (slicerAVX2) signs(b blockOf32) Register {
	all := GP32()
	VMOVMSKPS(b[0], all)
	for j, v := range b[1:] {
		next := GP32()
		VMOVMSKPS(v, next)
		SHLL(U8(8*(j+1)), next)
		ORL(next, all)
	}
	return all
}

func (s slicerAVX2) flip() func(blockOf32, Register) {
	places := dataTable(4*slicedBlock, wordBytes(func(i int) int { return 31 - i }))
	top := s.table(wordBytes(func(int) int { return 1 << 31 }))
	return func(b blockOf32, mask Register) {
		all := y(VPBROADCASTD, x(VMOVD, mask))
		for j, v := range b {
			into(v, VPXOR, v, y(VPAND, y(VPSLLVD, all, places.Offset(32*j)), top))
		}
	}
}

func (slicerAVX2) rotate(v VecVirtual) VecVirtual {
	return y(VPOR, y(VPADDD, v, v), y(VPSRLD, v, U8(31)))
}

func (slicerAVX2) lowWords() func(a, b VecVirtual) VecVirtual {
	return func(a, b VecVirtual) VecVirtual { return y(VPERMQ, y(VSHUFPS, a, b, U8(0x88)), U8(0xd8)) }
}

func (slicerAVX2) half(v VecVirtual, h int) Op {
	if h == 0 {
		return v.AsX()
	}
	return upper(v)
}
