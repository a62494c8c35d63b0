// Package plane compresses arrays of 32-bit integers without loss. The codec
// turns every float into one or two of them.
package plane

import (
	"bytes"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// The forms of a plane.
const (
	formConstant = iota
	formRaw
	formPacked   // predicted, then bit-packed
	formCoded    // predicted, then entropy-coded
	formFiltered // predicted, filtered, then entropy-coded
)

const (
	maxLag = 1 << 16                       // the furthest that a row or a filter looks back
	margin = maxLag + kernel.MaxStride + 9 // the zeros before the values, so that the first values need no special case
)

// Plane is an array of integers with the margins that the kernels need.
type Plane struct {
	data []int32 // margin zeros, the values, and padding to whole blocks
	n    int
	row  rowCache
}

// Resize sets the plane's length to n, and returns its values, which are
// unspecified.
func (p *Plane) Resize(n int) []int32 {
	p.n = n
	if size := p.end() + kernel.Block; size > len(p.data) {
		p.data = make([]int32, max(size, 2*len(p.data)-margin))
	}
	return p.Values()
}

// NoRows is a length for [Plane.Begin] with which no row is searched for.
const NoRows = -1

// Begin forgets the row length found in earlier values, so that what is coded
// next does not depend on them. values is the length of the whole array to
// come, which sets how hard to search for a row.
func (p *Plane) Begin(values int) { p.row = rowCache{values: values} }

// Values is the integers that Resize made room for.
func (p *Plane) Values() []int32 { return p.data[margin : margin+p.n] }

func (p *Plane) blocks() int { return (p.n + kernel.Block - 1) / kernel.Block }

func (p *Plane) groups() int { return (p.n + kernel.Group - 1) / kernel.Group }

// end is the index in data after the last block.
func (p *Plane) end() int { return margin + p.blocks()*kernel.Block }

func (p *Plane) padding() []int32 { return p.data[margin+p.n : p.end()] }

// Coder holds the scratch memory for coding planes. Its Entropy field selects
// the entropy-coded forms, for the level Dense. The zero value is ready to use.
type Coder struct {
	wire.Streams

	// Ahead is memory that the caller will need next. Each pass over a plane
	// prefetches a part of it.
	Ahead kernel.Ahead

	residuals, filtered   Plane
	predictors            []kernel.Predictor
	widths                []uint8
	costs                 []uint32
	classes, small, bytes []byte
}

// Uniform reports whether all values are the same.
func Uniform[T int32 | kernel.Word](values []T) bool {
	return bytes.Equal(memory.Bytes(values[1:]), memory.Bytes(values[:len(values)-1]))
}

// AppendConstant appends a plane whose values are all v.
func AppendConstant(dst []byte, v int32) []byte {
	return wire.AppendVarint(append(dst, formConstant), zigzag(v))
}

// SkipZeros consumes the next plane if it is what AppendConstant writes for
// zeros, and reports whether it did.
func SkipZeros(r *wire.Reader) bool {
	return bytes.HasPrefix(r.Rest(), []byte{formConstant, 0}) && r.Take(2) != nil
}

// AppendPlane appends p, which is not empty.
func (c *Coder) AppendPlane(dst []byte, p *Plane) []byte {
	values := p.Values()
	if Uniform(values) {
		return AppendConstant(dst, values[0])
	}
	stride, length := findStride(p)
	if length >= noiseLength {
		return append(append(dst, formRaw), memory.Bytes(values)...)
	}
	shape := kernel.Shape{Stride: stride, Row: c.findRow(p, stride, length)}
	c.predict(p, shape)
	if !c.Entropy {
		return c.appendPacked(c.appendPredictors(append(dst, formPacked), shape))
	}
	if f, pays := c.tryFilter(p, shape); pays {
		dst = c.appendPredictors(append(dst, formFiltered), shape)
		return c.appendCoded(f.append(dst), &c.filtered)
	}
	return c.appendCoded(c.appendPredictors(append(dst, formCoded), shape), &c.residuals)
}

// ReadPlane fills p, which has its size already.
func (c *Coder) ReadPlane(p *Plane, r *wire.Reader) {
	switch form := r.Byte(); form {
	case formConstant:
		wire.Fill(p.Values(), unzigzag(r.Varint(0, 1<<32-1)))
	case formRaw:
		copy(memory.Bytes(p.Values()), r.Take(4*p.n))
	case formPacked, formCoded, formFiltered:
		shape := c.readPredictors(p, r)
		switch form {
		case formPacked:
			c.readPacked(p, r)
		case formCoded:
			c.readCoded(p, r)
		default:
			f := readFilter(r, shape.Stride)
			c.readCoded(p, r)
			f.undo(p)
		}
		if !r.Failed() {
			c.restore(p, shape)
		}
	default:
		r.Fail("a plane has an unknown form")
	}
}

func zigzag(v int32) int { return int(uint32(v<<1 ^ v>>31)) }

func unzigzag(v int) int32 { return int32(v>>1) ^ -int32(v&1) }
