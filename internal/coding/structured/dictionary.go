package structured

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// mostDistinct is the longest list of distinct words.
const mostDistinct = 4096

// A dictionary numbers the distinct words of a column in the order in which they first occur.
type dictionary struct {
	words []uint64
	slots []uint16 // by hash, with linear probing: 1 + an index into words, or 0
}

// index returns the number of each value in c.dictionary, plus middle. It gives up if over half of the values are
// distinct.
func index[W kernel.Word](c *Coder, values []W) (indices []uint32, found bool) {
	most := min(len(values)/2, mostDistinct)
	slotBits := bits.Len(uint(most)) + 1
	slots, distinct := wire.Resize(&c.dictionary.slots, 1<<slotBits), wire.Resize(&c.dictionary.words, most)[:0]
	clear(slots)
	indices = words[uint32](&c.integers, len(values))
	for i, v := range values {
		slot := int(uint64(v) * 0x9e3779b97f4a7c15 >> (-slotBits & 63))
		for slots[slot] != 0 && distinct[slots[slot]-1] != uint64(v) {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			if len(distinct) == most {
				return nil, false
			}
			distinct = append(distinct, uint64(v))
			slots[slot] = uint16(len(distinct))
		}
		indices[i] = middle - 1 + uint32(slots[slot])
	}
	c.dictionary.words = distinct
	return indices, true
}

func appendIndices[W kernel.Word](c *Coder, dst []byte, indices []uint32) []byte {
	distinct := words[W](&c.corrections, len(c.dictionary.words))
	for i, w := range c.dictionary.words {
		distinct[i] = W(w)
	}
	return appendArray(c, appendArray(c, wire.AppendVarint(dst, len(distinct)), distinct), indices)
}

func readIndices[W kernel.Word](r *reader, values []W) {
	distinct, indices := words[W](&r.corrections, r.Varint(1, mostDistinct)), words[uint32](&r.integers, len(values))
	readArray(r, distinct)
	readArray(r, indices)
	for i, index := range indices {
		if index -= middle; index >= uint32(len(distinct)) {
			r.Fail("an index is outside its list")
			return
		}
		values[i] = distinct[index]
	}
}
