package engine

import (
	"encoding/binary"

	"github.com/skein-hpc/skein/internal/engine/executor"
)

// wordLayout says where the whole words of an array start, and how wide they are.
type wordLayout struct{ start, width int }

// findWords guesses the layout of bytes that a transport has cut from an array of an unknown type.
// following is the number of bytes of the same write that come after them.
//
// A transport puts its headers in front, so words usually end where the write does. But it also cuts
// long messages anywhere. Floats show where they end by their last byte, which holds most of the
// exponent: that byte is near the middle of its range, and much the same from one value to the next.
func findWords(array []byte, following int) wordLayout {
	scores, samples := exponentScores(array)
	usual, best := (len(array)+following+7)%8, 0
	for place, score := range scores {
		if score > scores[best] {
			best = place
		}
	}
	if 4*scores[usual] >= 3*scores[best] {
		best = usual
	}
	switch {
	case 2*scores[best] < samples || samples == 0: // integers, or hardly anything but zeros
		start := (usual + 1) % 8
		if words := array[min(start, len(array)):]; executor.WordWidth(words[:len(words)&^7]) == 8 {
			return wordLayout{start, 8}
		}
		return wordLayout{start % 4, 4}
	case 2*scores[(best+4)%8] >= scores[best]:
		return wordLayout{(best + 1) % 4, 4}
	default:
		return wordLayout{(best + 1) % 8, 8}
	}
}

// exponentScores rates each of the eight places in a word as the last byte of a float, by up to two
// points for each sample. It gives the number of samples, which leaves out words of zeros.
func exponentScores(array []byte) (scores [8]int, samples int) {
	const wanted = 48
	count := len(array) / 8
	for i, stride := 1, max(count/wanted, 1)|1; i < count; i += stride {
		before, word := binary.LittleEndian.Uint64(array[8*i-8:]), binary.LittleEndian.Uint64(array[8*i:])
		if word == 0 || before == 0 {
			continue
		}
		samples++
		for place := range scores {
			exponent, earlier := byte(word>>(8*place))&0x7f, byte(before>>(8*place))&0x7f
			switch {
			case exponent-0x38 < 0x10 && exponent-earlier+2 <= 4: // between 1e-5 and 1e5 in a float32
				scores[place] += 2
			case exponent-0x20 < 0x40 && exponent-earlier+2 <= 4:
				scores[place]++
			}
		}
	}
	return scores, samples
}
