// Package wire holds the smallest parts of a frame: numbers, byte streams and masks.
package wire

import (
	"encoding/binary"
	"slices"
)

// Reader takes fields from bytes that cannot be trusted. After its first
// failure it gives only zeros, so callers check Failed before they use a result
// as a length or an index, and at the end.
type Reader struct {
	rest    []byte
	problem string
}

// NewReader reads from b.
func NewReader(b []byte) Reader { return Reader{rest: b} }

// Short is the Problem of a Reader that ran out of bytes.
const Short = "a field runs past the end"

// Fail records a problem, unless there is one already.
func (r *Reader) Fail(problem string) {
	if r.problem == "" {
		*r = Reader{problem: problem}
	}
}

// Failed reports whether there has been a problem.
func (r *Reader) Failed() bool { return r.problem != "" }

// Problem is the first problem.
func (r *Reader) Problem() string { return r.problem }

// Rest is the bytes not yet taken.
func (r *Reader) Rest() []byte { return r.rest }

// Take consumes and returns the next n bytes. If there are fewer, it fails and
// returns nil.
func (r *Reader) Take(n int) []byte {
	if n > len(r.rest) {
		r.Fail(Short)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// Advance takes the result of a function that parsed [Reader.Rest]: it consumes
// read bytes, or fails if ok is false.
func (r *Reader) Advance(read int, ok bool) {
	if !ok {
		r.Fail("packed values are invalid or run past the end")
		return
	}
	r.Take(read)
}

// Fixed takes a little-endian number of size bytes.
func (r *Reader) Fixed(size int) (v uint64) {
	for i, b := range r.Take(size) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

// Byte takes a byte.
func (r *Reader) Byte() byte { return byte(r.Fixed(1)) }

// Varint takes an unsigned varint. It fails, and returns low, unless that is from low to high.
func (r *Reader) Varint(low, high int) int {
	v, size := binary.Uvarint(r.rest)
	switch {
	case size == 0:
		r.Fail(Short)
	case size < 0 || v < uint64(low) || v > uint64(high):
		r.Fail("a number is outside its range")
	default:
		r.rest = r.rest[size:]
		return int(v)
	}
	return low
}

// AppendFixed undoes Reader.Fixed.
func AppendFixed(dst []byte, v uint64, size int) []byte {
	for i := range size {
		dst = append(dst, byte(v>>(8*i)))
	}
	return dst
}

// AppendVarint undoes Reader.Varint.
func AppendVarint(dst []byte, v int) []byte { return binary.AppendUvarint(dst, uint64(v)) }

// Resize gives a reusable buffer the length n. Its contents are unspecified.
func Resize[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}
