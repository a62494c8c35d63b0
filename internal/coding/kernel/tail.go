package kernel

import (
	"encoding/binary"
	"math/bits"
)

// A word's length is the number of its bits up to the highest that is set. Its tail is the bits
// below that one. Tails are stored one after another, lowest bit first.

// TailSlack is how far past the last tail CutTails may write, and JoinTails may read.
const TailSlack = 16

// By length: the bit that it stands for, and the width of the tail. An impossible length is like zero.
var heads, tailWidths = func() (heads [256]uint64, widths [256]uint8) {
	for length := 1; length <= 64; length++ {
		heads[length], widths[length] = 1<<(length-1), uint8(length-1)
	}
	return heads, widths
}()

// CutTails writes the length and the tail of each word, and returns the bytes that the tails take.
// tails has room for the words and TailSlack.
func CutTails[W Word](lengths, tails []byte, words []W) int {
	lengths, tails = lengths[:len(words)], tails[:4*len(As[uint32](words))+TailSlack]
	if useAVX2 && narrow[W]() {
		return cutTails32AVX2(first(lengths), first(tails), firstAs[uint32](words), len(words), &tailWidths[0])
	} else if useAVX2 {
		return cutTails64AVX2(first(lengths), first(tails), firstAs[uint64](words), len(words), &tailWidths[0])
	}
	var pending uint64
	at := 0
	for i, word := range words {
		lengths[i] = uint8(bits.Len64(uint64(word)))
		tail, end := uint64(word)^heads[lengths[i]], at+int(tailWidths[lengths[i]])
		if pending |= tail << (at & 63); end>>6 != at>>6 {
			binary.LittleEndian.PutUint64(tails[at>>6*8:], pending)
			pending = tail >> (-at & 63)
		}
		at = end
	}
	binary.LittleEndian.PutUint64(tails[at>>6*8:], pending)
	return (at + 7) / 8
}

// JoinTails undoes CutTails, on lengths that cannot be trusted. tails holds at least 8 bytes
// for each word, and TailSlack.
func JoinTails[W Word](words []W, lengths, tails []byte) int {
	lengths, tails = lengths[:len(words)], tails[:8*len(words)+TailSlack]
	if useAVX2 && narrow[W]() {
		return joinTails32AVX2(firstAs[uint32](words), first(lengths), first(tails), len(words), &tailWidths[0], &heads[0])
	} else if useAVX2 {
		return joinTails64AVX2(firstAs[uint64](words), first(lengths), first(tails), len(words), &tailWidths[0], &heads[0])
	}
	at := 0
	for i, length := range lengths {
		near := tails[at>>3:][:9]
		all := binary.LittleEndian.Uint64(near)>>(at&7) | binary.LittleEndian.Uint64(near[1:])<<(8-at&7)
		words[i] = W(all&(1<<(tailWidths[length]&63)-1) | heads[length])
		at += int(tailWidths[length])
	}
	return (at + 7) / 8
}
