package structured

import (
	"bytes"
	"encoding/binary"
	"math/bits"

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
	// Symbols are numbered down from a top, starting at 1. Numbers beyond window are rare, and too large for package
	// huffman. They are stored apart, and 0 takes their place.
	window = 64
)

// addLanes adds each lane of b to that of a, modulo 256.
func addLanes(a, b uint64) uint64 {
	const top = 0x80 * everyLane
	return (a&^top + b&^top) ^ (a^b)&top
}

// symbolRoom returns room for n symbols, with the spare capacity that package huffman needs.
func (c *Coder) symbolRoom(n int) []byte { return wire.Resize(&c.symbols, n+huffman.Slack)[:n] }

// appendHalves writes the halves after the last whole group, the top, the other bits, the symbols' numbers, and
// those that are stored apart.
func (c *Coder) appendHalves(dst, src []byte) []byte {
	_, src, tail := cut(src, 0, groupBytes)
	var largest byte
	for j := range min(len(src), 32) {
		largest = max(largest, byte(binary.LittleEndian.Uint16(src[2*plane.Scatter(j, len(src)/2):])>>7))
	}
	top := largest + 6
	dst = append(append(dst, tail...), top)
	start, symbols := len(dst), c.symbolRoom(len(src)/2)
	dst = append(dst, symbols...) // The loop overwrites these bytes.
	others, aboveTop, apart := dst[start:], uint64(top+1)*everyLane, c.tails[:0]
	for at := 0; len(src) >= groupBytes; src, at = src[groupBytes:], at+8 {
		a, b := load(src, 0), load(src, 8)
		a, b = a<<1&^signs|a>>15&signs, b<<1&^signs|b>>15&signs
		group := addLanes(^(a>>8&lowBytes | b&^lowBytes), aboveTop) // top minus each symbol
		var beyond uint64
		for outside := group &^ ((window - 1) * everyLane); outside != 0; outside &^= beyond {
			lane := bits.TrailingZeros64(outside) &^ 7
			apart, beyond = append(apart, byte(group>>lane)+1), beyond|0xff<<lane
		}
		binary.LittleEndian.PutUint64(symbols[at:at+8], (group&^beyond+everyLane)&^beyond)
		binary.LittleEndian.PutUint64(others[at:at+8], a&lowBytes|b&lowBytes<<8)
	}
	c.tails = apart
	return append(c.huffman.Append(dst, symbols), apart...)
}

func (r *reader) halves(dst []byte) {
	dst = r.ends(dst, 0, groupBytes)
	aboveTop, others, symbols := uint64(r.Byte()+2)*everyLane, r.Take(len(dst)/2), r.symbolRoom(len(dst)/2)
	r.huffman.Read(symbols, &r.Reader)
	for rest := symbols; !r.Failed(); {
		at := bytes.IndexByte(rest, 0)
		if at < 0 {
			break
		}
		rest[at] = r.Byte()
		rest = rest[at+1:]
	}
	if r.Failed() {
		return
	}
	for at := 0; len(dst) >= groupBytes; dst, at = dst[groupBytes:], at+8 {
		high, low := addLanes(^load(symbols, at), aboveTop), load(others, at)
		a, b := high&lowBytes<<8|low&lowBytes, high&^lowBytes|low>>8&lowBytes
		binary.LittleEndian.PutUint64(dst, a&^signs>>1|a&signs<<15)
		binary.LittleEndian.PutUint64(dst[8:], b&^signs>>1|b&signs<<15)
	}
}
