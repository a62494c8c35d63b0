package halo

import (
	"fmt"
	"math/bits"
	"slices"
)

// division is how an axis is shared: the ranks at position i own the cells from
// entry i up to entry i+1, which may be none.
type division []int

// evenDivision divides size cells evenly among positions, and gives the remainder to the lower ones. If there are
// too few cells for each position to get least, the last ones stay empty.
func evenDivision(size, positions, least int) division {
	owners := min(positions, max(size/least, 1))
	d := make(division, positions+1)
	for i := range d {
		d[i] = min(i, owners)*(size/owners) + min(i, size%owners)
	}
	return d
}

func (d division) size() int { return d[len(d)-1] }

func (d division) extent(position int) int { return d[position+1] - d[position] }

// split reports whether several positions own cells.
func (d division) split() bool { return d.extent(d.owner(0)) < d.size() }

// owner is the position that owns cell x, which must exist.
func (d division) owner(x int) int {
	after, _ := slices.BinarySearch(d, x+1)
	return after - 1
}

// beside returns the position that owns the cell just below (side -1) or above (side 1) the cells of position,
// which must own some. It reports false beyond a bounded side.
func (d division) beside(position, side int, periodic bool) (int, bool) {
	x := [...]int{d[position] - 1, d[position], d[position+1]}[side+1]
	if !periodic && (x < 0 || x == d.size()) {
		return 0, false
	}
	return d.owner((x + d.size()) % d.size()), true
}

// resized scales d to an axis of size cells. Each new cell goes to the position that owns its center in d. A
// position that would get fewer than least cells gets none.
func (d division) resized(size, least int) division {
	scaled, old := make(division, len(d)), uint64(d.size())
	for i := 1; i < len(d); i++ {
		hi, lo := bits.Mul64(uint64(d[i]), uint64(size))
		whole, rest := bits.Div64(hi, lo, old)
		cut := int(whole)
		if 2*rest > old {
			cut++
		}
		switch {
		case cut < size && cut-scaled[i-1] < least:
			cut = scaled[i-1]
		case size-cut < least:
			cut = size
		}
		scaled[i] = cut
	}
	return scaled
}

func (d division) check(size, depth int, periodic bool) error {
	if len(d) < 2 || d[0] != 0 || d.size() != size || !slices.IsSorted(d) {
		return fmt.Errorf("they must rise from 0 to the size, %d", size)
	}
	for i := range len(d) - 1 {
		if n := d.extent(i); n > 0 && n < depth && (periodic || n < size) {
			return fmt.Errorf("the part from %d to %d is thinner than the depth, %d, without being empty", d[i], d[i+1], depth)
		}
	}
	return nil
}
