package skein

import (
	"fmt"
	"slices"
)

// Grid arranges the ranks of a communicator in a Cartesian grid, in which axis
// 0 varies fastest. None of its methods communicates. For a communicator per
// row or column, pass a coordinate to [Comm.Split].
type Grid struct {
	dims     []int
	periodic []bool
	own      int // this rank's place: its position, numbered with axis 0 varying fastest
	size     int
	// ranks holds the rank at each place, and places is its inverse. Both are nil if each rank is at its own number.
	ranks, places []int
}

// NewGrid makes a grid with dims[axis] ranks along each axis. An entry of 0 is chosen by NewGrid, to make the grid
// as square as can be, longer axes first. An axis wraps round if periodic says so; nil means that none does. It is
// not collective.
func NewGrid(c *Comm, dims []int, periodic []bool) (*Grid, error) {
	if c == nil {
		return nil, failed("NewGrid", errNilComm)
	}
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	g := &Grid{dims: slices.Clone(dims), periodic: slices.Clone(periodic), own: c.rank, size: c.size}
	if len(dims) == 0 || len(periodic) != len(dims) {
		return nil, fmt.Errorf("skein: NewGrid: dims has %d axes and periodic %d; both need the same number, at least 1", len(dims), len(periodic))
	}
	left := c.size
	var free []int
	for axis, n := range dims {
		switch {
		case n == 0:
			free = append(free, axis)
		case n < 0 || left%n != 0:
			left = 0
		default:
			left /= n
		}
	}
	factors := balancedFactors(left, len(free), left)
	if factors == nil {
		return nil, fmt.Errorf("skein: NewGrid: a grid of %v cannot hold exactly %d ranks", dims, c.size)
	}
	for i, axis := range free {
		g.dims[axis] = factors[i]
	}
	return g, nil
}

// balancedFactors writes n as count descending factors of at most limit, each
// as small as the ones before it allow. It is nil if that cannot be done.
func balancedFactors(n, count, limit int) []int {
	if n == 1 {
		return slices.Repeat([]int{1}, count)
	}
	for f := 2; f <= min(n, limit) && count > 0; f++ {
		if n%f != 0 {
			continue
		}
		if rest := balancedFactors(n/f, count-1, f); rest != nil {
			return append([]int{f}, rest...)
		}
	}
	return nil
}

// Mapped is a grid of the same shape in which the i-th position, counted with axis 0 varying fastest, holds ranks[i].
// The list names every rank once.
func (g *Grid) Mapped(ranks []int) (*Grid, error) {
	if len(ranks) != g.size {
		return nil, fmt.Errorf("skein: Mapped: the map has %d entries, and the grid has %d ranks", len(ranks), g.size)
	}
	m := *g
	m.ranks, m.places = slices.Clone(ranks), slices.Repeat([]int{-1}, g.size)
	for place, rank := range ranks {
		if rank < 0 || rank >= g.size {
			return nil, fmt.Errorf("skein: Mapped: entry %d is %d, which is outside the grid's ranks 0 to %d", place, rank, g.size-1)
		}
		if m.places[rank] >= 0 {
			return nil, fmt.Errorf("skein: Mapped: entries %d and %d are both rank %d", m.places[rank], place, rank)
		}
		m.places[rank] = place
	}
	m.own = m.places[g.rankAt(g.own)]
	return &m, nil
}

func (g *Grid) rankAt(place int) int {
	if g.ranks == nil || place == NoRank {
		return place
	}
	return g.ranks[place]
}

// Dims is the number of ranks along each axis.
func (g *Grid) Dims() []int { return slices.Clone(g.dims) }

// Periodic tells which axes wrap round.
func (g *Grid) Periodic() []bool { return slices.Clone(g.periodic) }

// Coords is the position of a rank.
func (g *Grid) Coords(rank int) ([]int, error) {
	if rank < 0 || rank >= g.size {
		return nil, fmt.Errorf("skein: Coords: rank %d is outside the grid's ranks 0 to %d", rank, g.size-1)
	}
	coords, place := make([]int, len(g.dims)), rank
	if g.places != nil {
		place = g.places[rank]
	}
	for axis, n := range g.dims {
		coords[axis], place = place%n, place/n
	}
	return coords, nil
}

// Rank is the rank at a position, or [NoRank] beyond the end of an axis that is not periodic.
func (g *Grid) Rank(coords []int) (int, error) {
	if len(coords) != len(g.dims) {
		return NoRank, fmt.Errorf("skein: Rank: %v is not a position in a grid of %d axes", coords, len(g.dims))
	}
	place := 0
	for axis := 0; axis < len(coords) && place != NoRank; axis++ {
		place = g.move(place, axis, coords[axis])
	}
	return g.rankAt(place), nil
}

// Shift gives the ranks that lie steps behind and steps ahead of this one along
// an axis: those to receive from and to send to. Either may be [NoRank].
func (g *Grid) Shift(axis, steps int) (from, to int, err error) {
	if axis < 0 || axis >= len(g.dims) {
		return NoRank, NoRank, fmt.Errorf("skein: Shift: axis %d is outside the grid's axes 0 to %d", axis, len(g.dims)-1)
	}
	return g.rankAt(g.move(g.own, axis, -steps)), g.rankAt(g.move(g.own, axis, steps)), nil
}

func (g *Grid) move(place, axis, steps int) int {
	stride, n := 1, g.dims[axis]
	for _, lower := range g.dims[:axis] {
		stride *= lower
	}
	at := place / stride % n
	if !g.periodic[axis] && (steps < -at || steps >= n-at) {
		return NoRank
	}
	return place + ((at+steps%n+n)%n-at)*stride
}
