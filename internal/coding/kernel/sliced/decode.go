package sliced

import (
	"encoding/binary"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// Term is the caller's own floats, to which decoded ones are added. The sums
// may overwrite them. With the zero value, decoded values are only stored.
type Term struct {
	Operation Operation
	Values    []byte
	// Step and PerStep are the bits of floats, for AddRounded.
	Step, PerStep uint64
}

// ReadIntegers fills dst from the record at the start of b, which cannot be trusted, and returns the
// record's length. If there is a term, the integers are taken as the bits of float32s, and its operation
// must not be AddRounded.
func (c *Coder) ReadIntegers(dst []int32, b []byte, t *Term) (read int, ok bool) {
	out := memory.Bytes(dst)
	switch {
	case len(b) == 0 || b[0] > verbatim || b[0] == verbatim && len(b) <= len(out):
		return 0, false
	case b[0] >= AllZeros:
		return 1 + c.readUnsliced(out, b[1:], b[0] == AllZeros, t), true
	}
	read, ok = c.readBlocks(out, b[1:], 4, 2*topBit, t, func(dst, heads, slices, term []byte, stride int) int {
		return active.join(dst, heads, slices, &c.last, stride, int(b[0]), t.Operation, term)
	})
	return 1 + read, ok
}

func (c *Coder) readUnsliced(dst, b []byte, zeros bool, t *Term) (read int) {
	if t.Operation == Store && zeros {
		clear(dst)
		return 0
	} else if t.Operation == Store {
		return copy(dst, b)
	}
	aligned := memory.Bytes(c.tail[:])
	clear(aligned)
	for at := 0; at < len(dst); at += len(aligned) {
		end := min(at+len(aligned), len(dst))
		if !zeros {
			read += copy(aligned, b[at:end])
		}
		first, second := t.Values[at:end], aligned
		if t.Operation == AddLast {
			first, second = second, first
		}
		kernel.Add(memory.View[float32](dst[at:end]), memory.View[float32](first), memory.View[float32](second))
	}
	return read
}

// ReadMultiples is ReadIntegers for a record of AppendMultiples. dst holds
// floats of width bytes, and step is the bits of such a float.
func (c *Coder) ReadMultiples(dst, b []byte, width int, step uint64, t *Term) (read int, ok bool) {
	scale := active.scale32
	if width == 8 {
		scale = active.scale64
	}
	return c.readBlocks(dst, b, width, topBit, t, func(dst, heads, slices, term []byte, stride int) int {
		return scale(dst, heads, slices, &c.last, stride, step, t.Operation, term, t.Step, t.PerStep)
	})
}

// readBlocks undoes appendBlocks. It keeps the loop from reading past b, and from writing past dst.
func (c *Coder) readBlocks(dst, b []byte, width int, headLimit byte, t *Term, loop func(dst, heads, slices, term []byte, stride int) int) (read int, ok bool) {
	n := len(dst) / width
	if len(b) <= blocksOf(n) || b[0] > maxStride {
		return 0, false
	}
	stride, heads, slices := int(b[0]), b[1:][:blocksOf(n)], b[1+blocksOf(n):]
	total, ok := bytesOf(heads, headLimit)
	if !ok || total > len(slices) {
		return 0, false
	}
	// A loop may read past a block's slices, so the blocks from index near on,
	// which are too close to the end of b, are read from a copy.
	near, whole := len(heads), n/block
	for start := total; near > 0; near-- {
		if start -= sliceBytes * int(heads[near-1]%topBit+heads[near-1]/topBit); start+reach <= len(slices) {
			break
		}
	}
	term := dst // unused
	if t.Operation != Store {
		term = t.Values[:len(dst)]
	}
	c.last = carry{}
	for from := 0; from < len(heads); {
		if from == near {
			copy(c.end[:], slices)
			slices = c.end[:]
		}
		to, at := whole, from*block*width
		if from < near {
			to = min(near, whole)
		}
		if from < whole {
			slices, from = slices[loop(dst[at:], heads[from:to], slices, term[at:], stride):], to
			continue
		}
		tail, tailTerm := memory.Bytes(c.tail[:]), memory.Bytes(c.term[:])
		copy(tailTerm, term[at:])
		loop(tail, heads[from:], slices, tailTerm, stride)
		copy(dst[at:], tail)
		break
	}
	return 1 + len(heads) + total, true
}

// bytesOf returns the total length of the blocks' slices, and whether all heads
// are below limit, a power of two.
func bytesOf(heads []byte, limit byte) (bytes int, ok bool) {
	const ones = 0x0101010101010101
	var union uint64
	for ; len(heads) >= 8; heads = heads[8:] {
		eight := binary.LittleEndian.Uint64(heads)
		union |= eight
		bytes += int(eight&((topBit-1)*ones)*ones>>56 + eight/topBit&ones*ones>>56)
	}
	for _, head := range heads {
		union |= uint64(head)
		bytes += int(head%topBit + head/topBit)
	}
	return bytes * sliceBytes, union&^(uint64(limit-1)*ones) == 0
}
