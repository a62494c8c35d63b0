package structured

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// A packed buffer holds several arrays, which differ in type or which headers have shifted against each other. Each
// becomes a span, and is coded as a piece of its own.

// spanBlock is the bytes that findSpans judges at a time.
const spanBlock = 256

// elementEnds has a bit in each lane of a word in which the block's elements end. An element's last byte is similar
// in neighbouring elements, and the byte after it is not. It reports false if all bytes are similar, as zeros are,
// which suits any span.
func elementEnds(block []byte) (ends uint64, telling bool) {
	const samples, wanted = 8, 6
	var similar uint64
	for at := 0; at < spanBlock; at += spanBlock / samples {
		similar += similarLanes(load(block, at), load(block, at+8))
	}
	steady := (similar + (0x80-wanted)*everyLane) >> 7 & everyLane
	return steady &^ bits.RotateLeft64(steady, -8), steady != everyLane
}

// findSpans returns the end of each span of src. A new span starts where several blocks in a row agree on new ends
// for their elements.
func (c *Coder) findSpans(src []byte) []int {
	const agreeing = 3
	var current, candidate uint64
	run, begun := 0, false
	c.spans = c.spans[:0]
	for at := 0; at+spanBlock <= len(src); at += spanBlock {
		ends, telling := elementEnds(src[at : at+spanBlock])
		if !telling || ends != candidate {
			candidate, run = ends, 0
		}
		if !telling {
			continue
		}
		if run++; run == agreeing && (ends != current || !begun) {
			if start := at - (agreeing-1)*spanBlock; begun {
				c.spans = append(c.spans, start)
			}
			current, begun = ends, true
		}
	}
	c.spans = append(c.spans, len(src))
	return c.spans
}

func (c *Coder) appendSpans(dst, src []byte) []byte {
	from := 0
	for _, to := range c.findSpans(src) {
		span := piece{bytes: src[from:to], words: FindWords(src[from:to], 0), nested: true}
		sized, start := beginSized(wire.AppendVarint(dst, to-from))
		dst, from = endSized(c.appendPiece(sized, &span), start), to
	}
	return dst
}

func (r *reader) eachSpan(dst []byte) {
	for len(dst) > 0 && !r.Failed() {
		length := r.Varint(1, len(dst))
		if problem := r.read(dst[:length], r.sized(), 1); problem != "" {
			r.Fail(problem)
		}
		dst = dst[length:]
	}
}
