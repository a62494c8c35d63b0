package kernel

import (
	"encoding/binary"
	"math/bits"
)

// A half is a float of 2 bytes. Its symbol is the 8 bits after its sign, and its rest is a byte of its other bits.
// Symbols are numbered down from a top, starting at 1. The numbers and the rests of each Group of halves are in the
// order 0, 4, 1, 5, 2, 6, 3, 7.

const (
	mostHalfNumber = 64
	halvesStep     = 16
	everyByte      = 0x0101010101010101
)

// halfAt is the bytes of the half whose number and rest have the index i.
func halfAt(halves []byte, i int) []byte { return halves[2*(i&^7+i&7>>1+i&1<<2):][:2] }

// HalfNumber is the number, modulo 256, that has the index i.
func HalfNumber(halves []byte, i int, top byte) byte {
	return top + 1 - byte(binary.LittleEndian.Uint16(halfAt(halves, i))>>7)
}

// SplitHalves writes the number and the rest of each half in src, which holds whole groups. It writes 0 for a number
// above 64.
func SplitHalves(numbers, rests, src []byte, top byte) {
	numbers, rests = numbers[:len(src)/2], rests[:len(src)/2]
	done := vectorized(active.splitHalves != nil, len(numbers), halvesStep)
	if done > 0 {
		active.splitHalves(first(numbers), first(rests), first(src), done, uint64(top)*everyByte)
	}
	for i := done; i < len(numbers); i++ {
		rests[i] = byte(bits.RotateLeft16(binary.LittleEndian.Uint16(halfAt(src, i)), 1))
		if numbers[i] = HalfNumber(src, i, top); numbers[i] > mostHalfNumber {
			numbers[i] = 0
		}
	}
}

// JoinHalves undoes SplitHalves, once the caller has put each HalfNumber in the place of a 0.
func JoinHalves(dst, numbers, rests []byte, top byte) {
	numbers, rests = numbers[:len(dst)/2], rests[:len(dst)/2]
	done := vectorized(active.joinHalves != nil, len(numbers), halvesStep)
	if done > 0 {
		active.joinHalves(first(dst), first(numbers), first(rests), done, uint64(top+1)*everyByte)
	}
	for i := done; i < len(numbers); i++ {
		binary.LittleEndian.PutUint16(halfAt(dst, i), bits.RotateLeft16(uint16(top+1-numbers[i])<<8|uint16(rests[i]), -1))
	}
}
