package structured

import (
	"encoding/binary"

	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series/huffman"
)

// Halves are floats of 2 bytes. In noisy ones, such as a neural network's weights, only the exponent can be
// compressed. Each is split into a symbol, which is the 8 bits after its sign, and a byte of its other bits. The
// symbols get a Huffman code. Eight halves, a group, are split at once.

const (
	groupBytes = 16
	lowBytes   = 0x00ff00ff00ff00ff
	signs      = 0x0001000100010001 // once they have been rotated to the bottom
	// A window is a range of symbols that package huffman can take. Its code is several times quicker than huff0's.
	window = 64
)

// addLanes adds each lane of b to that of a, modulo 256.
func addLanes(a, b uint64) uint64 {
	const top = 0x80 * everyLane
	return (a&^top + b&^top) ^ (a^b)&top
}

// symbolRoom returns room for n symbols, with the spare capacity that package huffman needs.
func (c *Coder) symbolRoom(n int) []byte { return wire.Resize(&c.symbols, n+huffman.Slack)[:n] }

// appendHalves writes the halves after the last whole group, the first symbol of the window, the other bits, whether
// all symbols lie in the window, and the symbols.
func (c *Coder) appendHalves(dst, src []byte) []byte {
	_, src, tail := cut(src, 0, groupBytes)
	var largest byte
	for j := range min(len(src), 32) {
		largest = max(largest, byte(binary.LittleEndian.Uint16(src[2*plane.Scatter(j, len(src)/2):])>>7))
	}
	first := largest + 8 - window
	dst = append(append(dst, tail...), first)
	start, symbols := len(dst), c.symbolRoom(len(src)/2)
	dst = append(dst, symbols...) // The loop overwrites these bytes.
	others, minusFirst := dst[start:], uint64(-first)*everyLane
	var all uint64
	for at := 0; len(src) >= groupBytes; src, at = src[groupBytes:], at+8 {
		a, b := load(src, 0), load(src, 8)
		a, b = a<<1&^signs|a>>15&signs, b<<1&^signs|b>>15&signs
		group := addLanes(a>>8&lowBytes|b&^lowBytes, minusFirst)
		binary.LittleEndian.PutUint64(symbols[at:at+8], group)
		binary.LittleEndian.PutUint64(others[at:at+8], a&lowBytes|b&lowBytes<<8)
		all |= group
	}
	if all&^((window-1)*everyLane) == 0 {
		return c.huffman.Append(append(dst, 1), symbols)
	}
	c.streams.Entropy = true
	return c.streams.Append(append(dst, 0), symbols)
}

func (r *reader) halves(dst []byte) {
	dst = r.ends(dst, 0, groupBytes)
	first, others, symbols := uint64(r.Byte())*everyLane, r.Take(len(dst)/2), r.symbolRoom(len(dst)/2)
	if r.Varint(0, 1) == 1 {
		r.huffman.Read(symbols, &r.Reader)
	} else {
		r.streams.Read(symbols, &r.Reader)
	}
	if r.Failed() {
		return
	}
	for at := 0; len(dst) >= groupBytes; dst, at = dst[groupBytes:], at+8 {
		high, low := addLanes(load(symbols, at), first), load(others, at)
		a, b := high&lowBytes<<8|low&lowBytes, high&^lowBytes|low>>8&lowBytes
		binary.LittleEndian.PutUint64(dst, a&^signs>>1|a&signs<<15)
		binary.LittleEndian.PutUint64(dst[8:], b&^signs>>1|b&signs<<15)
	}
}
