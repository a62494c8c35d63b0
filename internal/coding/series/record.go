// Package series codes an array of floats as its difference from what earlier arrays predict.
// Prediction changes no value: an array is rounded as package segment rounds it, and then coded
// exactly.
//
// The caller keeps the earlier arrays, as records, and tells the reader which of them a body needs.
// docs/frame-format.md describes the body. Both ends must have the default floating-point mode.
package series

import (
	"bytes"
	"hash/crc32"
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/memory"
)

// PageBytes is the unit in which arrays are kept and predicted.
const PageBytes = 4 << 10

// Page holds PageBytes of a record's values.
type Page [PageBytes / 8]uint64

// PagesFor is the number of pages that an array of the given length needs.
func PagesFor(bytes int) int { return (bytes + PageBytes - 1) / PageBytes }

// Shape is an array's length and the width of its floats, both in bytes. Only
// arrays of one shape can predict each other, unless they are aligned.
type Shape struct{ Bytes, Width int }

// Record is a kept copy of an array that has been written or read.
type Record struct {
	// ID is not zero, and is unique among the records of one shape.
	ID uint64
	// Pages holds the values, and after them any runs. The caller allocates
	// enough for [Coder.KeptBytes] before [Coder.Keep].
	Pages []*Page

	Summary
}

// Summary is what is known of an array without reading it.
type Summary struct {
	Shape
	Checksum uint32
	sketched bool // A reader takes no sketch until one is needed.

	lineage
	sketch sketch
}

// A lineage is what an array has to do with the earlier steps of its series.
type lineage struct {
	previous  uint64  // the ID of the most similar earlier record
	runs      int     // the number of runs that align the array with that record, or 0 if it needs none
	nearness  float64 // the bits a value that its first chainSamples samples differ from that record's by
	alone     float64 // the bits a value that this series last took without history, or 0 if unknown
	steps     int     // of this series so far
	unfitted  int     // the choices for this series since a fit last gained
	predicted bool    // it has parents
	twin      bool    // see [Summary.IsTwin]
	strays    bool    // see [Coder.Strays]
	mixed     bool    // it has a parent from another series
	plan      plan
	weights   [MaxParents]float64 // of its parents, if they were fitted
}

// Previous is the ID of the earlier record that was most similar to this one when it was written, or zero.
func (s *Summary) Previous() uint64 { return s.previous }

func (s Shape) count() int { return s.Bytes / s.Width }

// A sketch is a sample of an array, from places that depend only on the array's
// length. Infinities and NaNs are replaced by zero.
type sketch [samples]float64

const samples = 64

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum continues a CRC-32C.
func Checksum(sum uint32, b []byte) uint32 {
	// From 504 bytes on, package crc32 uses tables. In a running program those are seldom in the cache, and
	// fetching them takes longer than a short array does without them.
	const withoutTables, short = 496, 8 << 10
	for ; len(b) > withoutTables && len(b) <= short; b = b[withoutTables:] {
		sum = crc32.Update(sum, castagnoli, b[:withoutTables])
	}
	return crc32.Update(sum, castagnoli, b)
}

// take fills the sketch from values, at back places before each usual place.
func (s *sketch) take(values []byte, width, back int) {
	if width == 4 {
		sample(s, memory.View[float32](values), back)
	} else {
		sample(s, memory.View[float64](values), back)
	}
}

func sample[T kernel.Float](s *sketch, values []T, back int) {
	for j := range s {
		s[j] = finite(float64(values[max(plane.Scatter(j, len(values))-back, 0)]))
	}
}

func finite(v float64) float64 {
	if math.Abs(v) <= math.MaxFloat64 {
		return v
	}
	return 0
}

// takeSketch gives a record that was read the sketch that its writer has.
func (r *Record) takeSketch() {
	if r.sketched {
		return
	}
	for j := range r.sketch {
		at := plane.Scatter(j, r.count()) * r.Width
		if word := *r.word(at / 8); r.Width == 4 {
			r.sketch[j] = finite(float64(math.Float32frombits(uint32(word >> (at & 4 * 8)))))
		} else {
			r.sketch[j] = finite(math.Float64frombits(word))
		}
	}
	r.sketched = true
}

// word is one of the 8-byte words of the record's pages.
func (r *Record) word(i int) *uint64 {
	const perPage = uint(len(Page{}))
	return &r.Pages[uint(i)/perPage][uint(i)%perPage]
}

func (r *Record) page(i int) []byte {
	return memory.Bytes(r.Pages[i][:])[:min(PageBytes, r.Bytes-i*PageBytes)]
}

func (r *Record) holds(values []byte) bool {
	for i := range PagesFor(r.Bytes) {
		if page := r.page(i); !bytes.Equal(page, values[i*PageBytes:][:len(page)]) {
			return false
		}
	}
	return true
}

// copyTo fills dst with the record's values from the byte at on.
func (r *Record) copyTo(dst []byte, at int) {
	for len(dst) > 0 {
		n := copy(dst, r.page(at / PageBytes)[at%PageBytes:])
		dst, at = dst[n:], at+n
	}
}
