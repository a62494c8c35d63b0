package structured

import (
	"encoding/binary"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// Words says where the whole words of an array start, and how wide they are.
type Words struct{ Start, Width int }

// FindWords guesses the layout of bytes that a transport has cut from an array of an unknown type.
// following is the number of bytes of the same write that come after them.
//
// A transport puts its headers in front, so words usually end where the write does. But it also cuts
// long messages anywhere. Floats show where they end by their last byte, which holds most of the
// exponent: that byte is near the middle of its range, and much the same from one value to the next.
func FindWords(array []byte, following int) Words {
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
		if words := array[min(start, len(array)):]; WordWidth(words[:len(words)&^7]) == 8 {
			return Words{start, 8}
		}
		return Words{start % 4, 4}
	case 2*scores[(best+4)%8] >= scores[best]:
		return Words{(best + 1) % 4, 4}
	default:
		return Words{(best + 1) % 8, 8}
	}
}

// exponentScores rates each of the eight places in a word as the last byte of a float, by up to two
// points for each sample. It gives the number of samples, which leaves out words of zeros.
func exponentScores(array []byte) (scores [8]int, samples int) {
	const wanted = 48
	count, lanes := len(array)/8, uint64(0) // There are under 2 × wanted samples, so a lane does not overflow.
	for i, stride := 1, max(count/wanted, 1)|1; i < count; i += stride {
		before, word := binary.LittleEndian.Uint64(array[8*i-8:]), binary.LittleEndian.Uint64(array[8*i:])
		if word == 0 || before == 0 {
			continue
		}
		samples++
		// Each test leaves its result in the top bit of a lane. No sum carries into the next lane.
		const low, top = 0x7f * everyLane, 0x80 * everyLane
		exponents, earlier := word&low, before&low
		within := func(lanes, least, most uint64) uint64 {
			return (lanes + (0x80-least)*everyLane) &^ (lanes + (0x7f-most)*everyLane) & top
		}
		steady := within((((exponents|top)-earlier)&low+2*everyLane)&low, 0, 4)
		likely := within(exponents, 0x38, 0x47) // between 1e-5 and 1e5 in a float32
		lanes += (steady&likely)>>7 + (steady&within(exponents, 0x20, 0x5f))>>7
	}
	for place := range scores {
		scores[place] = int(byte(lanes >> (8 * place)))
	}
	return scores, samples
}

// WordWidth guesses whether aligned bytes of an unknown type are better coded as words of 4 bytes or of 8. For each
// width, it counts the bits in which a sample of words differ from the word before.
func WordWidth(values []byte) int {
	const samples = 48
	long := memory.View[uint64](values)
	if len(values)%8 != 0 || len(long) < 2 {
		return 4
	}
	var asShort, asLong int
	for i, stride := 1, max(len(long)/samples, 1)|1; i < len(long); i += stride {
		before, low, high := long[i-1], uint32(long[i]), uint32(long[i]>>32)
		asShort += bits.Len32(low^uint32(before>>32)) + bits.Len32(high^low)
		asLong += bits.Len32(low^uint32(before)) + bits.Len32(high^uint32(before>>32))
	}
	if asLong < asShort-asShort/16 {
		return 8
	}
	return 4
}

// cut divides bytes into the whole elements of some length from start on, and the bytes before and after those.
func cut(bytes []byte, start, length int) (head, whole, tail []byte) {
	start = min(start, len(bytes))
	end := len(bytes) - (len(bytes)-start)%length
	return bytes[:start], bytes[start:end], bytes[end:]
}

// wideFlag is added to the start of words of 8 bytes.
const wideFlag = 8

// appendWords codes a piece as one array of floats.
func (c *Coder) appendWords(dst []byte, p *piece) []byte {
	start, width := p.words.Start, p.words.Width
	head, words, tail := cut(p.bytes, start, width)
	dst = append(append(append(dst, byte(start|width/8*wideFlag)), head...), tail...)
	c.Floats.Begin(max(c.hints.Total, len(words))/width, c.hints.Level)
	dst, _ = c.Floats.Append(dst, words, width, segment.Precision{})
	return dst
}

func (r *reader) words(dst []byte) {
	shape := r.Varint(0, 2*wideFlag-1)
	width := 4 << (shape / wideFlag)
	words := r.ends(dst, shape%wideFlag, width)
	r.check(r.Floats.Read(words, r.Take(len(r.Rest())), segment.LayoutOf(width, r.level)))
}

// ends reads the bytes that [cut] leaves before and after the whole elements of dst, and returns those elements.
func (r *reader) ends(dst []byte, start, length int) []byte {
	head, whole, tail := cut(dst, start, length)
	copy(head, r.Take(len(head)))
	copy(tail, r.Take(len(tail)))
	return whole
}
