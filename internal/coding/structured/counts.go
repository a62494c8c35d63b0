package structured

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// Counts are integers of which most are small and a few are far larger, such as the degrees of a graph. A width for
// each group of values suits them badly. Each is coded as its number of bits, in a Huffman code, and those bits.

func (c *Coder) tailRoom(bytes int) []byte { return wire.Resize(&c.tails, bytes+kernel.TailSlack) }

// appendCounts takes the words of fields that are shifted left by shift bits.
func appendCounts[W kernel.Word](c *Coder, dst []byte, values []W, shift int) []byte {
	least, counts := slices.Min(values), words[W](&c.integers, len(values))
	for i, v := range values {
		counts[i] = (v - least) >> (shift & 31)
	}
	lengths, tails := c.symbolRoom(len(values)), c.tailRoom(len(memory.Bytes(values)))
	tails = tails[:kernel.CutTails(lengths, tails, counts)]
	dst = c.huffman.Append(wire.AppendFixed(dst, uint64(least), memory.SizeOf[W]()), lengths)
	return append(wire.AppendVarint(dst, len(tails)), tails...)
}

func readCounts[W kernel.Word](r *reader, values []W, shift int) {
	bytes := len(memory.Bytes(values))
	least, lengths, tails := W(r.Fixed(memory.SizeOf[W]())), r.symbolRoom(len(values)), r.tailRoom(bytes)
	r.huffman.Read(lengths, &r.Reader)
	if given := copy(tails, r.Take(r.Varint(0, bytes))); kernel.JoinTails(values, lengths, tails) != given {
		r.Fail("counts have other lengths than their bits")
	}
	for i, count := range values {
		values[i] = count<<(shift&31) + least
	}
}
