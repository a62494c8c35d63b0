package kernel

import (
	"iter"
	"math/bits"

	"github.com/skein-hpc/skein/internal/memory"
)

// Mask flags value i of an array in bit i%64 of word i/64. Bits past the last value are zero.
type Mask []uint64

// MaskLen is the length of a mask for n values.
func MaskLen(n int) int { return (n + 63) / 64 }

// Has reports whether value i is flagged.
func (m Mask) Has(i int) bool { return m[i>>6]>>(i&63)&1 != 0 }

// Set flags value i.
func (m Mask) Set(i int) { m[i>>6] |= 1 << (i & 63) }

// Count is the number of flagged values.
func (m Mask) Count() (n int) {
	for _, w := range m {
		n += bits.OnesCount64(w)
	}
	return n
}

// All yields the indices of the flagged values, in order.
func (m Mask) All() iter.Seq[int] {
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

// reset clears the flags of n values and returns their bytes.
func (m Mask) reset(n int) []byte {
	clear(m[:MaskLen(n)])
	return memory.Bytes(m)
}

// Edges lists the indices at which the flag changes, taking it as clear before
// index 0. It may stop once it has found most of them. dst has room for
// most+EdgeSlack, and all may be written.
func (m Mask) Edges(dst []uint32, most int) []uint32 {
	dst = dst[:most+EdgeSlack]
	if active.edges != nil {
		return dst[:active.edges(first(dst), first(m), len(m), most)]
	}
	found, carry := 0, uint64(0)
	for i := 0; i < len(m) && found < most; i++ {
		for changes := m[i] ^ (m[i]<<1 | carry); changes != 0; changes &= changes - 1 {
			dst[found] = uint32(64*i + bits.TrailingZeros64(changes))
			found++
		}
		carry = m[i] >> 63
	}
	return dst[:found]
}

// EdgeSlack is how many places past its limit Edges may write.
const EdgeSlack = 64

// Slack is the spare elements that the dense slice of Compact, Expand, Remove
// and Insert must have.
const Slack = 8

// Compact copies the flagged values of full to the start of dense, or the
// unflagged ones if flagged is false, and returns them. dense has
// len(full)+Slack elements, and all may be written.
func Compact[W Word](dense, full []W, m Mask, flagged bool) []W {
	dense, m = dense[:len(full)+Slack], m[:MaskLen(len(full))]
	done, moved := vectorized(sized[W]().compact != nil, len(full), 8), 0
	if done > 0 {
		moved = sized[W]().compact(first(full), first(dense), firstAs[byte](m), done, inversion(flagged), &movesOf[W]().compact[0][0])
	}
	for i := done; i < len(full); i++ {
		if m.Has(i) == flagged {
			dense[moved] = full[i]
			moved++
		}
	}
	return dense[:moved]
}

// Expand undoes Compact, and leaves the other values of full as they are.
// dense has a capacity of len(full)+Slack.
func Expand[W Word](full, dense []W, m Mask, flagged bool) {
	dense, m = dense[:len(full)+Slack], m[:MaskLen(len(full))]
	done, moved := vectorized(sized[W]().expand != nil, len(full), 8), 0
	if done > 0 {
		moved = sized[W]().expand(first(full), first(dense), firstAs[byte](m), done, inversion(flagged), &movesOf[W]().expand[0][0])
	}
	for i := done; i < len(full); i++ {
		if m.Has(i) == flagged {
			full[i] = dense[moved]
			moved++
		}
	}
}

// Remove flags the elements of full that equal value, and is Compact for the
// others.
func Remove[W Word](dense, full []W, m Mask, value W) []W {
	dense = dense[:len(full)+Slack]
	flags, done, moved := m.reset(len(full)), vectorized(sized[W]().remove != nil, len(full), 32), 0
	if done > 0 {
		moved = sized[W]().remove(first(full), first(dense), first(flags), done, value, &movesOf[W]().compact[0][0])
	}
	for i := done; i < len(full); i++ {
		if full[i] == value {
			m.Set(i)
		} else {
			dense[moved] = full[i]
			moved++
		}
	}
	return dense[:moved]
}

// Insert undoes Remove. dense has a capacity of len(full)+Slack.
func Insert[W Word](full, dense []W, m Mask, value W) {
	dense, m = dense[:len(full)+Slack], m[:MaskLen(len(full))]
	done, moved := vectorized(sized[W]().insert != nil, len(full), 32), 0
	if done > 0 {
		moved = sized[W]().insert(first(full), first(dense), firstAs[byte](m), done, value, &movesOf[W]().expand[0][0])
	}
	for i := done; i < len(full); i++ {
		if full[i] = value; !m.Has(i) {
			full[i] = dense[moved]
			moved++
		}
	}
}

func inversion(flagged bool) uint64 {
	if flagged {
		return 0
	}
	return 0xff
}

// moves holds the shuffles of Compact and Expand. For each pattern of one
// vector's flags, it gives the source of each 32-bit lane, or -1 to leave the
// lane alone.
type moves struct{ compact, expand [256][8]int8 }

var moves32, moves64 = newMoves[uint32](), newMoves[uint64]()

func movesOf[W Word]() *moves {
	if narrow[W]() {
		return moves32
	}
	return moves64
}

func newMoves[W Word]() *moves {
	m, lanes := new(moves), int8(memory.SizeOf[W]()/4)
	for flags := range 1 << (8 / lanes) {
		var next int8
		for lane := range int8(8) {
			m.expand[flags][lane] = -1
			if flags>>(lane/lanes)&1 != 0 {
				m.compact[flags][next], m.expand[flags][lane] = lane, next
				next++
			}
		}
	}
	return m
}
