package huffman

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// maxDepth is the most bits in a code.
const maxDepth = 15

// depths has the bits in the code of each symbol, or zero if it has none.
type depths [MaxSymbol + 1]uint8

// shortest builds the Huffman code for n symbols with the given counts. At
// least two counts are not zero.
func shortest(counts []int32, n int) (d depths) {
	// Raising the counts to least keeps codes within maxDepth: a leaf is 16 deep
	// only if it weighs less than 1/2584 of the whole.
	least := int32(n/2048 + 1)
	var (
		room    [len(d)]int32
		weights [2 * len(d)]int32
		above   [len(weights)]uint8 // a node's parent, and then its depth
	)
	leaves := room[:0]
	for s, count := range counts {
		if count > 0 {
			leaves = append(leaves, max(count, least)<<8|int32(s))
		}
	}
	sortLeaves(leaves)
	for i, leaf := range leaves {
		weights[i] = leaf >> 8
	}
	root := 2*len(leaves) - 2
	for made, leaf, fork := len(leaves), 0, len(leaves); made <= root; made++ {
		for range 2 {
			lightest := fork
			if leaf < len(leaves) && (fork == made || weights[leaf] <= weights[fork]) {
				lightest, leaf = leaf, leaf+1
			} else {
				fork++
			}
			weights[made] += weights[lightest]
			above[lightest] = uint8(made)
		}
	}
	for i := root - 1; i >= 0; i-- {
		above[i] = above[above[i]] + 1
	}
	for i, leaf := range leaves {
		d[leaf&0xff] = above[i]
	}
	return d
}

// sortLeaves sorts distinct numbers by counting the lesser ones. There are few, and a sort with branches mispredicts
// half of them.
func sortLeaves(leaves []int32) {
	var sorted [len(depths{})]int32
	for _, leaf := range leaves {
		var lesser uint32
		for _, other := range leaves {
			lesser += uint32(other-leaf) >> 31
		}
		sorted[lesser] = leaf
	}
	copy(leaves, sorted[:])
}

// append writes the depths from the symbol first to last, two in a byte.
func (d *depths) append(dst []byte, first, last int) []byte {
	for s := first; s <= last; s += 2 {
		pair := d[s]
		if s < last {
			pair |= d[s+1] << 4
		}
		dst = append(dst, pair)
	}
	return dst
}

// readDepths reads what append wrote. It fails unless the code is complete:
// every string of bits starts with exactly one code.
func readDepths(r *wire.Reader, first, last int) (d depths) {
	pairs, covered := r.Take((last-first)/2+1), 0
	for s := first; s <= last && pairs != nil; s++ {
		if d[s] = pairs[(s-first)/2] >> ((s - first) % 2 * 4) & 15; d[s] > 0 {
			covered += 1 << (maxDepth - d[s])
		}
	}
	if covered != 1<<maxDepth {
		r.Fail("a Huffman code is invalid")
	}
	return d
}

// A leaf is a symbol and its code, which starts at bit maxDepth−1.
type leaf struct {
	symbol byte
	code   uint16
}

// A tree is leaves whose codes share a prefix, sorted by code.
type tree []leaf

// tree assigns the canonical codes: shorter codes come first, and of equally
// long ones those of lower symbols. Only the symbols from first to last have codes.
func (d *depths) tree(room *[len(depths{})]leaf, first, last int) tree {
	var counts, places, codes [maxDepth + 2]uint16
	for _, depth := range d[first : last+1] {
		counts[depth]++
	}
	for depth := 1; depth <= maxDepth; depth++ {
		places[depth+1], codes[depth+1] = places[depth]+counts[depth], codes[depth]+counts[depth]<<(maxDepth-depth)
	}
	for i, depth := range d[first : last+1] {
		if depth > 0 {
			room[places[depth]] = leaf{byte(first + i), codes[depth]}
			places[depth]++
			codes[depth] += 1 << (maxDepth - depth)
		}
	}
	return room[:places[maxDepth+1]]
}

// fork splits a tree whose codes share their first depth bits, by the next bit.
func (t tree) fork(depth int) (zeros, ones tree) {
	at := slices.IndexFunc(t, func(l leaf) bool { return l.code>>(maxDepth-1-depth)&1 != 0 })
	return t[:at], t[at:]
}

func (t tree) symbols() (set kernel.Symbols) {
	for _, l := range t {
		kernel.Mask(set[:]).Set(int(l.symbol))
	}
	return set
}
