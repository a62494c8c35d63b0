package structured

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series/huffman"
)

// Halves are floats of 2 bytes. In noisy ones, such as a neural network's weights, only the exponent can be
// compressed. [kernel.SplitHalves] numbers the exponents, and the numbers get a Huffman code. Those that are too large
// for it are rare, and are stored apart.

const groupBytes = 2 * kernel.Group

// symbolRoom returns room for n symbols, with the spare capacity that package huffman needs.
func (c *Coder) symbolRoom(n int) []byte { return wire.Resize(&c.symbols, n+huffman.Slack)[:n] }

// nextZero is the index of the first 0 in numbers after the index i, or -1.
func nextZero(numbers []byte, i int) int {
	if at := bytes.IndexByte(numbers[i+1:], 0); at >= 0 {
		return i + 1 + at
	}
	return -1
}

// appendHalves writes the halves after the last whole group, the top, the rests, the numbers, and the numbers that
// are stored apart.
func (c *Coder) appendHalves(dst, src []byte) []byte {
	_, src, tail := cut(src, 0, groupBytes)
	var largest byte
	for j := range min(len(src), 32) {
		largest = max(largest, byte(binary.LittleEndian.Uint16(src[2*plane.Scatter(j, len(src)/2):])>>7))
	}
	top, numbers := largest+6, c.symbolRoom(len(src)/2) // The sample may have missed larger ones.
	dst = slices.Grow(append(append(dst, tail...), top), len(numbers))
	kernel.SplitHalves(numbers, dst[len(dst):], src, top)
	dst = c.huffman.Append(dst[:len(dst)+len(numbers)], numbers)
	for i := nextZero(numbers, -1); i >= 0; i = nextZero(numbers, i) {
		dst = append(dst, kernel.HalfNumber(src, i, top))
	}
	return dst
}

func (r *reader) halves(dst []byte) {
	dst = r.ends(dst, 0, groupBytes)
	top, rests, numbers := r.Byte(), r.Take(len(dst)/2), r.symbolRoom(len(dst)/2)
	r.huffman.Read(numbers, &r.Reader)
	for i := nextZero(numbers, -1); i >= 0; i = nextZero(numbers, i) {
		numbers[i] = r.Byte()
	}
	if !r.Failed() {
		kernel.JoinHalves(dst, numbers, rests, top)
	}
}
