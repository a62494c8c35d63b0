package byhost

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
)

// Fill sets every float of a vector of the class's.
func (c Class) Fill(vector []byte, value float64) {
	for at := 0; at < len(vector); at += int(c.Width) {
		if c.Width == 4 {
			memory.View[float32](vector[at:])[0] = float32(value)
		} else {
			memory.View[float64](vector[at:])[0] = value
		}
	}
}

// AllEqual reports whether every float of a vector of the class's has a value.
func (c Class) AllEqual(vector []byte, value float64) bool {
	if c.Width == 4 {
		return !slices.ContainsFunc(memory.View[float32](vector), func(x float32) bool { return float64(x) != value })
	}
	return !slices.ContainsFunc(memory.View[float64](vector), func(x float64) bool { return x != value })
}

// probes yields, for each of a few sums, a rank's term and the sum that recursive doubling gives. If all the sums come
// right, whatever made them adds in that order. The terms are exact as float32, and so is every step of that order, in
// any rounding mode.
//
// The probes go up the tree of sums. Once the nodes below some level are known to be summed by themselves, one rank can
// stand for each. In a probe, some nodes of the level have two huge halves that cancel, and all other halves are 1.
// A 1 that is added to one huge half before the other is lost. For any two nodes, some probe has the first huge and
// the second not. So no 1 is lost only if the halves of every node are added to each other first.
func probes(ranks, rank int) iter.Seq2[float64, float64] {
	c := cubeOf(ranks)
	return func(yield func(term, sum float64) bool) {
		for half := 1; half < c.places; half *= 2 {
			if half == 1 && c.extra == 0 {
				continue
			}
			for i := range 2 * bits.Len(uint(c.places/half-1)) {
				p := probe{c, half, i / 2, i % 2}
				ones := 0
				for r := range ranks {
					if p.term(r) == 1 {
						ones++
					}
				}
				if !yield(p.term(rank), float64(ones)) {
					return
				}
			}
		}
	}
}

// probe is a sum in which the huge nodes are those of 2×half leaves whose index has a bit set to a value.
type probe struct {
	cube
	half, bit, value int
}

func (p probe) term(rank int) float64 {
	leaves := p.cube.term(rank)
	leaf := int(leaves.from)
	node, whole := leaf/(2*p.half), int(leaves.to)-leaf > p.half
	// Sizes differ, so that a half cancels only its own counterpart.
	huge := float64(1<<22|uint32(node+1)*0x9e3779b1>>10) * (1 << 60)
	switch {
	case leaf%p.half != 0:
		return 0
	case whole || node>>p.bit&1 != p.value:
		return 1
	case leaf/p.half%2 == 0:
		return huge
	}
	return -huge
}
