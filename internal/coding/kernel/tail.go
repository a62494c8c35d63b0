package kernel

import (
	"encoding/binary"
	"math/bits"

	"github.com/skein-hpc/skein/internal/memory"
)

// A word's length is the number of its bits up to the highest that is set. Its tail is the bits
// below that one. Tails are stored one after another, lowest bit first.

// TailSlack is how far past the last tail CutTails may write, and JoinTails may read.
const TailSlack = 128

// tailStep is the number of words that the assembly takes at once.
const tailStep = 16

// CutTails writes the length and the tail of each word, and returns the bytes that the tails take.
// tails has room for the words and TailSlack.
func CutTails[W Word](lengths, tails []byte, words []W) int {
	lengths, tails = lengths[:len(words)], tails[:len(words)*memory.SizeOf[W]()+TailSlack]
	var pending uint64
	at, done := 0, vectorized(sized[W]().cutTails != nil, len(words), tailStep)
	if done > 0 {
		at = sized[W]().cutTails(first(lengths), first(tails), first(words), done, &moves64.compact[0][0])
	}
	if done > 0 {
		pending = binary.LittleEndian.Uint64(tails[at>>6*8:])
	}
	for i := done; i < len(words); i++ {
		length := bits.Len64(uint64(words[i]))
		width := max(length-1, 0)
		tail, end := uint64(words[i])&(1<<(width&63)-1), at+width
		if pending |= tail << (at & 63); end>>6 != at>>6 {
			binary.LittleEndian.PutUint64(tails[at>>6*8:], pending)
			pending = tail >> (-at & 63)
		}
		lengths[i], at = uint8(length), end
	}
	binary.LittleEndian.PutUint64(tails[at>>6*8:], pending)
	return (at + 7) / 8
}

// JoinTails undoes CutTails, on lengths that cannot be trusted: one that is too long for a word is
// like zero. tails is at least as long as the words and TailSlack.
func JoinTails[W Word](words []W, lengths, tails []byte) int {
	size := memory.SizeOf[W]()
	lengths, tails = lengths[:len(words)], tails[:len(words)*size+TailSlack]
	at, done := 0, vectorized(sized[W]().joinTails != nil, len(words), tailStep)
	if done > 0 {
		at = sized[W]().joinTails(first(words), first(lengths), first(tails), done)
	}
	for i := done; i < len(words); i++ {
		length, near := int(lengths[i]), tails[at>>3:][:9]
		if length > 8*size {
			length = 0
		}
		width := max(length-1, 0)
		all := binary.LittleEndian.Uint64(near)>>(at&7) | binary.LittleEndian.Uint64(near[1:])<<(8-at&7)
		words[i] = W(all&(1<<(width&63)-1) | uint64(length-width)<<(width&63))
		at += width
	}
	return (at + 7) / 8
}
