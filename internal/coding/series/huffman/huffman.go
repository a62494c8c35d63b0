// Package huffman codes the bit lengths of package series' residuals.
//
// The output is ordered by the nodes (forks) of the Huffman tree, and not by
// symbol: each fork holds one bit for every symbol that reaches it, as in a
// wavelet tree. That takes no more bits, and a whole vector of symbols can pass
// a fork at once.
package huffman

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	// MaxSymbol is the greatest symbol.
	MaxSymbol = 71
	// Slack is the spare capacity that a slice of symbols must have. Read may write
	// there.
	Slack = kernel.SiftSlack

	// runLen is the number of symbols that share a code.
	runLen = 1 << 14
)

// Coder keeps nothing between calls but memory. The zero value is ready to use.
type Coder struct {
	leaves [MaxSymbol + 1]leaf
	forks  [maxDepth]fork
}

// A fork is the scratch memory for partitioning the symbols that reach one node
// of the tree.
type fork struct {
	flags []uint64
	sides []uint64
}

func (f *fork) prepare(n int) (m kernel.Mask, zeros, ones []byte) {
	words := (n+Slack)/8 + 1
	sides := wire.Resize(&f.sides, 2*words)
	return wire.Resize(&f.flags, kernel.MaskLen(n)), memory.Bytes(sides[:words]), memory.Bytes(sides[words:])
}

// Append appends symbols, whose number the reader will know.
func (c *Coder) Append(dst, symbols []byte) []byte {
	for ; len(symbols) > 0; symbols = symbols[min(len(symbols), runLen):] {
		var counts [MaxSymbol + 1]int32
		run := symbols[:min(len(symbols), runLen)]
		kernel.Tally(counts[:], run)
		first, last := slices.IndexFunc(counts[:], func(count int32) bool { return count > 0 }), MaxSymbol
		for counts[last] == 0 {
			last--
		}
		if dst = append(dst, byte(first), byte(last)); first < last {
			d := shortest(counts[:], len(run))
			dst = c.appendForks(d.append(dst, first, last), run, d.tree(&c.leaves, first, last), 0)
		}
	}
	return dst
}

func (c *Coder) appendForks(dst, symbols []byte, t tree, depth int) []byte {
	if len(t) == 1 {
		return dst
	}
	m, zeros, ones := c.forks[depth].prepare(len(symbols))
	low, high := t.fork(depth)
	kernel.Sift(m, zeros, ones, symbols, high.symbols())
	dst = append(dst, memory.Bytes(m)[:(len(symbols)+7)/8]...)
	count := m.Count()
	return c.appendForks(c.appendForks(dst, zeros[:len(symbols)-count], low, depth+1), ones[:count], high, depth+1)
}

// Read fills symbols from bytes that cannot be trusted.
func (c *Coder) Read(symbols []byte, r *wire.Reader) {
	for ; len(symbols) > 0 && !r.Failed(); symbols = symbols[min(len(symbols), runLen):] {
		run, first := symbols[:min(len(symbols), runLen)], r.Varint(0, MaxSymbol)
		if last := r.Varint(first, MaxSymbol); first == last {
			fill(run, byte(first))
		} else if d := readDepths(r, first, last); !r.Failed() {
			c.readForks(run, r, d.tree(&c.leaves, first, last), 0)
		}
	}
}

func (c *Coder) readForks(symbols []byte, r *wire.Reader, t tree, depth int) {
	n := len(symbols)
	if len(t) == 1 || n == 0 {
		fill(symbols, t[0].symbol)
		return
	}
	m, zeros, ones := c.forks[depth].prepare(n)
	if copy(memory.Bytes(m), r.Take((n+7)/8)); r.Failed() {
		return
	}
	m[len(m)-1] &= ^uint64(0) >> (-n & 63)
	low, high := t.fork(depth)
	count := m.Count()
	c.readForks(zeros[:n-count], r, low, depth+1)
	c.readForks(ones[:count], r, high, depth+1)
	kernel.Weave(symbols, zeros, ones, m)
}

// fill sets every symbol to s. It may write into the slack.
func fill(symbols []byte, s byte) {
	all := uint64(s) * 0x0101010101010101
	for words := memory.View[uint64](symbols[:len(symbols)+31]); len(words) >= 4; words = words[4:] {
		words[0], words[1], words[2], words[3] = all, all, all, all
	}
}
