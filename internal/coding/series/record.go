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
// arrays of one shape can predict each other.
type Shape struct{ Bytes, Width int }

// Record is a kept copy of an array that has been written or read.
type Record struct {
	// ID is not zero, and is unique among the records of one shape.
	ID uint64
	// Pages holds the values. The caller allocates enough of them before
	// [Coder.Keep].
	Pages []*Page

	Summary
}

// Summary is what is known of an array without reading it.
type Summary struct {
	Shape
	Checksum uint32

	previous uint64  // the ID of the most similar earlier record
	alone    float64 // the bits a value that this series last took without history, or 0 if unknown
	unfitted int     // the steps of this series since a fit last gained
	sketch   sketch
}

// Previous is the ID of the earlier record that was most similar to this one when it was written, or zero.
func (s *Summary) Previous() uint64 { return s.previous }

// A sketch is a sample of an array, from places that depend only on the array's
// length. Infinities and NaNs are replaced by zero.
type sketch [samples]float64

const samples = 64

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func summarize(values []byte, width int) Summary {
	s := Summary{Shape: Shape{len(values), width}, Checksum: crc32.Checksum(values, castagnoli)}
	s.sketch.take(values, width, 0)
	return s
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
		if s[j] = float64(values[max(plane.Scatter(j, len(values))-back, 0)]); !(math.Abs(s[j]) <= math.MaxFloat64) {
			s[j] = 0
		}
	}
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

func (r *Record) copyTo(values []byte) {
	for i := range PagesFor(r.Bytes) {
		copy(values[i*PageBytes:], r.page(i))
	}
}
