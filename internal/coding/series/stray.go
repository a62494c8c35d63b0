package series

import (
	"bytes"
	"iter"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// A stray is a value that rounding leaves off the lattice, such as a fill value or a NaN. It has
// one of these in the place of its miss's length.
const (
	strayInherited = 65 + iota // the first parent has it in the same place
	strayRepeated              // it is the last that was stored
	strayStored
)

// flagged gives the places that a mask flags, counted from its start.
func flagged(m kernel.Mask) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, flags := range m {
			for ; flags != 0; flags &= flags - 1 {
				if !yield(64*i + bits.TrailingZeros64(flags)) {
					return
				}
			}
		}
	}
}

// strayCheaply reports whether storing the strays would take at most two bits for each of all the values.
func strayCheaply[W kernel.Word](strays kernel.Mask, values []W) bool {
	var last W
	stored := 0
	for i := range flagged(strays) {
		if values[i] != last {
			last, stored = values[i], stored+1
		}
	}
	return 8*stored*memory.SizeOf[W]() <= 2*len(values)
}

// straysIn is the flags of some values, from the start of a page.
func (c *Coder) straysIn(at, n int) kernel.Mask {
	if c.strays == nil {
		return nil
	}
	return c.strays[at/64:][:kernel.MaskLen(n)]
}

// markStrays marks the strays of a page in its lengths, and stores those that need it.
func (p *predictor[W, T]) markStrays(lengths []byte, at int, values []W) {
	inherited := p.parentPage(0, at)
	for i := range flagged(p.straysIn(at, len(values))) {
		switch v := values[i]; v {
		case inherited[i]:
			lengths[i] = strayInherited
		case p.lastStray:
			lengths[i] = strayRepeated
		default:
			lengths[i], p.lastStray, p.stored = strayStored, v, wire.AppendFixed(p.stored, uint64(v), p.Width)
		}
	}
}

// takeStrays takes the stored strays of an array, and reports whether it has any stray at all.
func takeStrays(r *wire.Reader, lengths []byte, width int) (stored wire.Reader, found bool) {
	count := bytes.Count(lengths, []byte{strayStored})
	found = count > 0 || bytes.IndexByte(lengths, strayInherited) >= 0 || bytes.IndexByte(lengths, strayRepeated) >= 0
	return wire.NewReader(r.Take(count * width)), found
}

// restoreStrays undoes markStrays.
func (p *predictor[W, T]) restoreStrays(values []W, at int, lengths []byte, stored *wire.Reader) {
	inherited := p.parentPage(0, at)
	for i, length := range lengths[:len(values)] {
		switch length {
		case strayInherited:
			values[i] = inherited[i]
		case strayStored:
			p.lastStray = W(stored.Fixed(p.Width))
			values[i] = p.lastStray
		case strayRepeated:
			values[i] = p.lastStray
		}
	}
}
