package halo

// zones is how one rank's cells along an axis divide into three zones, named by the signs -, 0 and +. The rank
// below needs zone -, and the rank above needs zone +.
type zones struct {
	length [3]int
	// thin is set where the rank has fewer cells than twice the depth. Both neighbors then need zone 0. Otherwise
	// neither does.
	thin bool
}

func cutZones(extent, depth int) zones {
	if extent >= 2*depth {
		return zones{length: [3]int{depth, extent - 2*depth, depth}}
	}
	edge := max(extent-depth, 0)
	return zones{length: [3]int{edge, extent - 2*edge, edge}, thin: true}
}

// needed reports whether the neighbor in direction toward needs the zone with that sign. Direction 0 needs all.
func (z zones) needed(sign, toward int) bool {
	return toward == 0 || sign == toward || sign == 0 && z.thin
}

// segment is a zone as this rank stores it: its own, or a neighbor's as ghosts.
// Bricks are cut from its start, so both ranks cut a zone alike.
type segment struct {
	side, sign int
	lo, length int
}

// axis is one rank's share of one axis. Its arrays of three are indexed by side+1: the rank below, this one and the
// rank above.
type axis struct {
	depth, brick int
	lo, hi       int // the cells owned
	linked       [3]bool
	positions    [3]int // in the grid of ranks, where linked
	zones        [3]zones
	segments     []segment // ascending, none empty
	tableStride  int       // what a segment's index is multiplied by in Layout.blockAt
}

// newAxis describes axis k for the rank at position. A rank that owns nothing gets no ghosts and no neighbors.
func newAxis(s *shape, k, position int, owns bool) axis {
	cuts := s.cuts[k]
	// No brick is longer than the grid, so that rounding up cannot overflow.
	ax := axis{brick: min(s.brick[k], max(s.size[k], s.depth[k])), lo: cuts[position], hi: cuts[position+1]}
	if !owns {
		return ax
	}
	ax.depth = s.depth[k]
	at := ax.lo - ax.depth
	ax.segments = make([]segment, 0, 7)
	for side := -1; side <= 1; side++ {
		other, linked := cuts.beside(position, side, s.periodic[k])
		z := cutZones(2*ax.depth, ax.depth)
		if linked {
			z = cutZones(cuts.extent(other), ax.depth)
		}
		ax.positions[side+1], ax.linked[side+1], ax.zones[side+1] = other, linked, z
		for sign := -1; sign <= 1; sign++ {
			if n := z.length[sign+1]; n > 0 && z.needed(sign, -side) {
				ax.segments = append(ax.segments, segment{side, sign, at, n})
				at += n
			}
		}
	}
	return ax
}

// bricksIn is how many bricks cover length cells.
func (ax *axis) bricksIn(length int) int {
	return (length + ax.brick - 1) / ax.brick
}

// slot is a position along an axis, in terms of the brick that holds it.
type slot struct {
	segment int // the index of the segment
	length  int // of the segment
	start   int // of the brick within the segment
	extent  int // of the brick
	skip    int // of the position within the brick
}

// slotAt locates x, which must be stored.
func (ax *axis) slotAt(x int) slot {
	i := len(ax.segments) - 1
	for x < ax.segments[i].lo {
		i--
	}
	s := &ax.segments[i]
	skip := (x - s.lo) % ax.brick
	start := x - s.lo - skip
	return slot{i, s.length, start, min(ax.brick, s.length-start), skip}
}

// step moves s to the start of the next brick, if there is one.
func (ax *axis) step(s *slot) {
	s.skip = 0
	s.start += s.extent
	if s.start == s.length && s.segment+1 < len(ax.segments) {
		s.segment++
		s.start, s.length = 0, ax.segments[s.segment].length
	}
	s.extent = min(ax.brick, s.length-s.start)
}

// address is a cell's place in storage, built up from the last axis to the first.
type address struct {
	table  int // index into Layout.blockAt
	before int // cells in the block's earlier bricks
	volume int // cells in the brick
	within int // cells before it in the brick
}

// descend extends an address by the position s along this axis.
func (ax *axis) descend(a address, s *slot) address {
	return address{
		table:  a.table + s.segment*ax.tableStride,
		before: s.start*a.volume + s.length*a.before,
		volume: s.extent * a.volume,
		within: s.skip + s.extent*a.within,
	}
}
