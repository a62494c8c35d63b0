package structured

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// Lines are records of text, as in JSON or a log, each of which differs from the one before in a few characters. zstd
// takes the chance matches that it finds far back, whose distances cost more than the characters do. This coding looks
// no further back than a byte can say. It makes sequences, each some literals and then a match, and gives the
// literals, their counts, the matches' lengths and their distances a Huffman code each.

const (
	longestStep   = 255 // of the literals, the match or the distance of a sequence
	shortestMatch = 4
	lineHashBits  = 10
)

type sequences struct{ counts, lengths, distances, literals []byte }

func (s *sequences) add(literals []byte, length, distance int) {
	s.literals = append(s.literals, literals...)
	count := len(literals)
	for ; count > longestStep; count -= longestStep {
		s.counts, s.lengths, s.distances = append(s.counts, longestStep), append(s.lengths, 0), append(s.distances, 0)
	}
	s.counts, s.lengths, s.distances = append(s.counts, byte(count)), append(s.lengths, byte(length)), append(s.distances, byte(distance))
}

// matchLength counts the bytes from at on that equal those some distance before. It stops short of src's last word.
func matchLength(src []byte, at, distance int) (length int) {
	for ; length+8 <= longestStep && at+length+8 <= len(src); length += 8 {
		if differ := load(src, at+length) ^ load(src, at+length-distance); differ != 0 {
			return length + bits.TrailingZeros64(differ)/8
		}
	}
	return length
}

func (c *Coder) appendLines(dst, src []byte) []byte {
	s := &c.sequences
	*s = sequences{s.counts[:0], s.lengths[:0], s.distances[:0], s.literals[:0]}
	var lastSeen [1 << lineHashBits]int32
	done, distance := 0, 1
	for at := 1; at+8 <= len(src); {
		next := uint32(load(src, at))
		slot := &lastSeen[next*0x9e3779b1>>(32-lineHashBits)]
		seen := int(*slot)
		*slot = int32(at)
		if next != uint32(load(src, at-distance)) {
			if at-seen > longestStep || next != uint32(load(src, seen)) {
				at++
				continue
			}
			distance = at - seen
		}
		length := max(matchLength(src, at, distance), shortestMatch)
		s.add(src[done:at], length, distance)
		at, done = at+length, at+length
	}
	s.add(src[done:], 0, 0)
	c.streams.Entropy = true
	dst = c.streams.Append(c.streams.Append(c.streams.AppendSized(dst, s.counts), s.lengths), s.distances)
	return c.streams.AppendSized(dst, s.literals)
}

func (r *reader) lines(dst []byte) {
	s := &r.sequences
	r.streams.ReadSized(&s.counts, &r.Reader, len(dst)+1)
	r.streams.Read(wire.Resize(&s.lengths, len(s.counts)), &r.Reader)
	r.streams.Read(wire.Resize(&s.distances, len(s.counts)), &r.Reader)
	literals, at := r.streams.ReadSized(&s.literals, &r.Reader, len(dst)), 0
	for i, count := range s.counts {
		at += copy(dst[at:], literals.Take(int(count)))
		end, from := at+int(s.lengths[i]), at-int(s.distances[i])
		if end > len(dst) || from < 0 || from == at && end > at {
			r.Fail("a match lies outside its piece")
			return
		}
		for at < end { // A match may overlap its source.
			at += copy(dst[at:end], dst[from:at])
		}
	}
	if at != len(dst) || literals.Failed() || len(literals.Rest()) > 0 {
		r.Fail("sequences have the wrong length")
	}
}
