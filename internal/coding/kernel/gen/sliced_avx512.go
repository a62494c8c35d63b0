package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// slicerAVX512 needs VBMI to permute bytes, and GFNI to transpose the bits of each eight
// bytes.
type slicerAVX512 struct{}

func (slicerAVX512) name() string         { return "AVX512" }
func (slicerAVX512) bytes() int           { return 64 }
func (slicerAVX512) vector() VecVirtual   { return ZMM() }
func (slicerAVX512) keep(v VecVirtual) Op { return v }

func (slicerAVX512) logic() (move, and, or, xor func(...Op)) {
	return VMOVDQU64, VPANDD, VPORD, VPXORD
}

func (s slicerAVX512) table(at func(int) int) Op { return op(s, VMOVDQU64, dataTable(64, at)) }

// wordPermutation returns a permutation and its mask, which fill word i from
// word from(stride, i), or with zero if that is negative or the stride is 0.
func (s slicerAVX512) wordPermutation(stride Register, from func(stride, i int) int) (index VecVirtual, live OpmaskVirtual) {
	index, live = op(s, VMOVDQU64, byStride(stride, 64, func(stride, i int) int {
		if stride == 0 {
			return -1
		}
		return from(stride, i/4) >> (8 * (i % 4))
	})), K()
	VPMOVD2M(index, live)
	KNOTW(live, live)
	return index, live
}

func (s slicerAVX512) differences(carry VecVirtual, stride Register) func(VecVirtual) VecVirtual {
	index, live := s.wordPermutation(stride, func(stride, i int) int { return 16 + i - stride })
	return func(v VecVirtual) VecVirtual {
		VPERMT2D_Z(v, index, live, carry)
		residuals := op(s, VPSUBD, v, carry)
		VMOVDQU64(v, carry)
		return residuals
	}
}

func (s slicerAVX512) sums(carry VecVirtual, stride Register) (stages []func(blockOf32) blockOf32) {
	adder := func(from func(stride, i int) int) func(to, source VecVirtual) VecVirtual {
		index, live := s.wordPermutation(stride, from)
		return func(to, source VecVirtual) VecVirtual {
			moved := ZMM()
			VPERMD_Z(source, index, live, moved)
			return op(s, VPADDD, to, moved)
		}
	}
	for _, distance := range []int{1, 4} {
		near := adder(func(stride, i int) int { return i - distance*stride })
		far := adder(func(stride, i int) int { return i - 2*distance*stride })
		stages = append(stages, func(b blockOf32) blockOf32 {
			first, second := near(b[0], b[0]), near(b[1], b[1])
			return blockOf32{far(first, first), far(second, second)}
		})
	}
	addPrevious := adder(func(stride, i int) int { return 16 + predictor(i, stride) })
	addLastButOne := adder(func(stride, i int) int { return 16 + predictor(16+i, stride) })
	return append(stages, func(b blockOf32) blockOf32 {
		first, second := addPrevious(b[0], carry), addLastButOne(addPrevious(b[1], b[0]), carry)
		VMOVDQU64(second, carry)
		return blockOf32{first, second}
	})
}

// transposer returns a step that transposes each eight bytes: bit j of byte k
// becomes bit 7-k of byte j.
func (s slicerAVX512) transposer() func(VecVirtual) VecVirtual {
	unit := s.table(func(i int) int { return 1 << (i % 8) })
	return func(v VecVirtual) VecVirtual { return op(s, VGF2P8AFFINEQB, unit, v, U8(0)) }
}

func (s slicerAVX512) permuteTwo(index Op, a, b VecVirtual) VecVirtual {
	return into(op(s, VMOVDQU64, index), VPERMI2B, a, b)
}

// In both directions, the eight bytes at 32h + 8q stand for byte h of the integers, and byte q of the slices.
func (s slicerAVX512) cut() func(Mem, blockOf32, bool) {
	gather := func(firstByte int) Op {
		return s.table(func(i int) int {
			bit := i%32 ^ 7
			return 4*(bit%16*2+bit/16) + firstByte + i/32
		})
	}
	low, high, transpose := gather(0), gather(2), s.transposer()
	order := s.table(func(i int) int { return i/32*32 + i%4*8 + i/4%8 })
	return func(to Mem, b blockOf32, upper bool) {
		index := low
		if upper {
			index = high
		}
		VMOVDQU64(op(s, VPERMB, order, transpose(s.permuteTwo(index, b[0], b[1]))), to)
	}
}

func (s slicerAVX512) join() func(blockOf32, Mem, Register, bool) {
	order, transpose := s.table(func(i int) int { return i/32*32 + 4*(7-i%8) + i/8%4 }), s.transposer()
	var spread [2]Op
	for j := range spread {
		spread[j] = s.table(func(i int) int {
			integer := 16*j + i/4
			return i%4*32 + integer%2*16 + integer/2
		})
	}
	return func(b blockOf32, from Mem, count Register, wide bool) {
		low, up := transpose(op(s, VPERMB, order, from)), op(s, VPBROADCASTD, Mem{Base: count})
		if !wide {
			for j := range b {
				into(b[j], VPSLLVD, op(s, VPERMB, spread[j], low), up)
			}
			return
		}
		high := transpose(op(s, VPERMB, order, from.Offset(64)))
		for j := range b {
			into(b[j], VPSLLVD, s.permuteTwo(spread[j], low, high), up)
		}
	}
}

func (slicerAVX512) signs(b blockOf32) Register {
	first, second, all := K(), K(), GP32()
	VPMOVD2M(b[0], first)
	VPMOVD2M(b[1], second)
	KUNPCKWD(first, second, first)
	KMOVD(first, all)
	return all
}

func (s slicerAVX512) flip() func(blockOf32, Register) {
	top := s.table(wordBytes(func(int) int { return 1 << 31 }))
	return func(b blockOf32, mask Register) {
		k := K()
		KMOVD(mask, k)
		VPXORD(top, b[0], k, b[0])
		KSHIFTRD(U8(16), k, k)
		VPXORD(top, b[1], k, b[1])
	}
}

func (s slicerAVX512) rotate(v VecVirtual) VecVirtual { return op(s, VPROLD, v, U8(1)) }

func (s slicerAVX512) lowWords() func(a, b VecVirtual) VecVirtual {
	even := s.table(wordBytes(func(i int) int { return 2 * i }))
	return func(a, b VecVirtual) VecVirtual { return into(op(s, VMOVDQU64, even), VPERMI2D, a, b) }
}

func (slicerAVX512) half(v VecVirtual, h int) Op {
	if h == 0 {
		return v.AsY()
	}
	return y(VEXTRACTI64X4, v, U8(1))
}
