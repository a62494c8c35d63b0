// Package structured compresses, exactly, bytes whose type is not known. It looks for their layout:
// an array of floats, records of numeric fields, several arrays with headers between them, or none of
// those. Numbers go to package segment, one field at a time, and other bytes go to zstd or S2.
//
// A search for the layout takes several times as long as coding does, so a [Coder] remembers what it
// has found. A body describes its own layout, and a reader needs no earlier body.
// docs/frame-format.md describes the bytes.
package structured

import (
	"errors"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series/huffman"
)

// A form is a way to code a piece. It is the low bits of a body's first byte.
type form byte

const (
	formRaw form = iota
	formWords
	formRecords
	formSpans
	formZstd
	formS2
	formLines

	formBits  = 3
	denseFlag = 1 << formBits // the body's segments are those of the level Dense
)

// Hints is what the caller knows of a piece. Hints affect only the ratio and the speed.
type Hints struct {
	Level segment.Level
	// Peer names the connection. Layouts that were found for it, in pieces of a similar length, are tried first.
	Peer int
	// Width is 4 or 8 if the caller has used [FindWords] and cut the piece to whole words, and otherwise 0.
	Width int
	// Total is the length of the data that the piece was cut from.
	Total int
}

// Coder holds scratch memory and the layouts of recent pieces. The zero value is ready to use.
type Coder struct {
	// Floats codes all numbers. The owner may use it too, between calls.
	Floats segment.Coder

	hints     Hints
	layouts   layoutCache
	general   generalCoder
	out       []byte
	sequences sequences
	readers   [2]reader // of a piece, and of its span; as local variables they would be allocated
	spans     []int
	rows      int // see column.rows

	column, integers, corrections, narrowed []uint64
	symbols, tails                          []byte
	dictionary                              dictionary
	huffman                                 huffman.Coder
	streams                                 wire.Streams
}

// Append appends a body that holds src, which is shorter than 16 MiB. The body is at most one byte longer than src.
func (c *Coder) Append(dst, src []byte, h Hints) []byte {
	c.hints = h
	c.layouts.earn(len(src))
	p := piece{bytes: src, words: Words{Width: h.Width}}
	if h.Width == 0 {
		p.words = FindWords(src, 0)
	}
	c.out = c.appendPiece(c.out[:0], &p)
	return append(dst, c.out...)
}

// A piece is some bytes to code, with a first guess at their words.
type piece struct {
	bytes  []byte
	words  Words
	nested bool // it is a span of a longer piece
}

// appendAs appends a body of the given layout, or a raw one if that is shorter.
func (c *Coder) appendAs(dst []byte, p *piece, l *layout) []byte {
	start, first := len(dst), byte(l.form)
	if c.hints.Level == segment.Dense {
		first |= denseFlag
	}
	switch dst = append(dst, first); l.form {
	case formWords:
		dst = c.appendWords(dst, p)
	case formRecords:
		dst = c.appendRecords(dst, p.bytes, &l.record)
	case formSpans:
		dst = c.appendSpans(dst, p.bytes)
	case formZstd:
		dst = c.general.appendZstd(dst, p.bytes, c.hints.Level)
	case formLines:
		dst = c.appendLines(dst, p.bytes)
	case formS2:
		dst = appendS2(dst, p.bytes)
	}
	if len(dst)-start > len(p.bytes) {
		return append(append(dst[:start], byte(formRaw)), p.bytes...)
	}
	return dst
}

// Read fills dst from a body, which cannot be trusted.
func (c *Coder) Read(dst, body []byte) error {
	if problem := c.read(dst, body, 0); problem != "" {
		return errors.New(problem)
	}
	return nil
}

// read reads a piece at depth 0, or a span at depth 1.
func (c *Coder) read(dst, body []byte, depth int) (problem string) {
	r := &c.readers[depth]
	*r = reader{Coder: c, Reader: wire.NewReader(body)}
	r.piece(dst, depth > 0)
	problem, *r = r.Problem(), reader{} // so as not to keep the caller's memory alive
	return problem
}

// A reader reads one body.
type reader struct {
	*Coder
	wire.Reader
	level segment.Level
}

// piece fills dst from all the bytes that are left.
func (r *reader) piece(dst []byte, nested bool) {
	first := r.Byte()
	if first&denseFlag != 0 {
		r.level = segment.Dense
	}
	switch f := form(first &^ denseFlag); {
	case f == formRaw:
		copy(dst, r.Take(len(dst)))
	case f == formWords:
		r.words(dst)
	case f == formRecords:
		r.records(dst)
	case f == formSpans && !nested:
		r.eachSpan(dst)
	case f == formLines:
		r.lines(dst)
	case f == formZstd:
		r.check(r.general.readZstd(dst, r.Take(len(r.Rest()))))
	case f == formS2:
		r.check(readS2(dst, r.Take(len(r.Rest()))))
	default:
		r.Fail("a piece has an unknown form")
	}
	if len(r.Rest()) > 0 {
		r.Fail("bytes are left after the last value")
	}
}

func (r *reader) check(err error) {
	if err != nil {
		r.Fail(err.Error())
	}
}

// A sized part of a body starts with its length, in sizeBytes bytes.
const sizeBytes = 3

// beginSized leaves room for a length, and gives the place at which the part starts.
func beginSized(dst []byte) (_ []byte, start int) {
	return append(dst, 0, 0, 0), len(dst) + sizeBytes
}

// endSized writes the length of the part that began at start.
func endSized(dst []byte, start int) []byte {
	wire.AppendFixed(dst[:start-sizeBytes], uint64(len(dst)-start), sizeBytes)
	return dst
}

func (r *reader) sized() []byte { return r.Take(int(r.Fixed(sizeBytes))) }
