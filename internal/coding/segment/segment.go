// Package segment turns floats into the body of a frame, and back. Package
// codec puts a frame's header on it. The collectives put their own, and use two
// things that package codec does not offer: they keep what the coder learns of
// the data from piece to piece, and they add while they decode.
//
// Floats are passed as their bytes. docs/frame-format.md describes the body.
package segment

import (
	"errors"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// Level is codec.Level, with the same numbers.
type Level int

// The levels.
const (
	Fast Level = iota
	Dense
	Fastest
)

// A segment has 2^FastBits values at Fast and Fastest, so that it stays in the
// processor's cache. At Dense it has 2^DenseBits, to predict from further back.
// No frame may have longer segments.
const (
	FastBits  = 14
	DenseBits = 18
)

// Layout is what a reader must know of a body, beside the number of its values.
type Layout struct {
	Width int // bytes in a float, 4 or 8
	Bits  int // log2 of the values in a segment, at most DenseBits
}

// LayoutOf is the layout that a level writes.
func LayoutOf(width int, l Level) Layout {
	if l == Dense {
		return Layout{width, DenseBits}
	}
	return Layout{width, FastBits}
}

// MaxLen is the most bytes in a body that a level writes for count values.
func MaxLen(count, width int) int { return count*width + count>>FastBits + 1 }

// NoRows is a count for [Coder.Begin], which says that the array is no grid. That saves the search for rows.
const NoRows = plane.NoRows

// Begin starts an array of count values, which Append takes whole or in pieces.
// What Append writes depends on nothing before this call.
func (c *Coder) Begin(count int, l Level) {
	c.level, c.coder.Entropy, c.coder.SparseEdges = l, l == Dense, l == Fastest
	c.planes[0].Begin(count)
	c.planes[1].Begin(count)
}

// Append appends a body that holds src. It writes nothing past the body. The
// result says what the reader will get.
func (c *Coder) Append(dst, src []byte, width int, p Precision) ([]byte, Rounding) {
	if width == 4 {
		return appendSegments[uint32](c, dst, src, p)
	}
	return appendSegments[uint64](c, dst, src, p)
}

// Read fills dst from a body, which cannot be trusted.
func (c *Coder) Read(dst, body []byte, l Layout) error {
	if l.Width == 4 {
		return read(c, memory.View[uint32](dst), body, l)
	}
	return read(c, memory.View[uint64](dst), body, l)
}

func read[W kernel.Word](c *Coder, dst []W, body []byte, l Layout) error {
	return c.eachSegment(body, len(dst), l, func(from, to int) {
		c.coder.Ahead = memory.Bytes(dst[from:to])
		decoder[W]{c}.node(dst[from:to], 0)
	})
}

// eachSegment calls take with the range of values of each segment in a body.
// take must read the segment's node from c.r.
func (c *Coder) eachSegment(body []byte, count int, l Layout, take func(from, to int)) error {
	c.r = wire.NewReader(body)
	for from := 0; from < count && !c.r.Failed(); from += 1 << l.Bits {
		take(from, min(from+1<<l.Bits, count))
	}
	if len(c.r.Rest()) > 0 {
		c.r.Fail("bytes are left after the last value")
	}
	problem := c.r.Problem()
	c.r, c.coder.Ahead = wire.Reader{}, nil // so as not to keep the caller's memory alive
	if problem != "" {
		return errors.New(problem)
	}
	return nil
}
