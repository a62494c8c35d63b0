package halo

// block is a region of this rank, or of a neighbor as ghosts: a box of bricks
// that lie together in storage.
type block struct {
	region     Point
	extents    Point
	firstBrick int
}

// origin describes the rank that a group of blocks comes from, by its zones on each axis.
type origin [MaxDims]zones

func (l *Layout) originAt(side Point) (o origin) {
	for k := range o {
		o[k] = l.axes[k].zones[side[k]+1]
	}
	return o
}

// needed reports whether the origin's neighbor in direction toward needs region.
func (o *origin) needed(region, toward Point) bool {
	for k := range o {
		if !o[k].needed(region[k], toward[k]) {
			return false
		}
	}
	return true
}

// appendBlocks appends, in storage order, the origin's non-empty regions that its neighbor in direction toward needs.
// For a zero toward, that is all of them.
func (o *origin) appendBlocks(blocks []block, order []Point, toward Point) []block {
	var lengths [MaxDims][4]int // of the zones that are needed, by sign+1
	for k := range o {
		for zone, length := range &o[k].length {
			if o[k].needed(zone-1, toward[k]) {
				lengths[k][zone] = length
			}
		}
	}
	for i := range order {
		r := &order[i]
		x, y, z, u, v := lengths[0][r[0]+1], lengths[1][r[1]+1], lengths[2][r[2]+1], lengths[3][r[3]+1], lengths[4][r[4]+1]
		if x*y*z*u*v > 0 {
			blocks = append(blocks, block{})
			b := &blocks[len(blocks)-1]
			b.region, b.extents[0], b.extents[1], b.extents[2], b.extents[3], b.extents[4] = *r, x, y, z, u, v
		}
	}
	return blocks
}

// run is the blocks from lo up to, but not including, hi.
type run struct {
	lo, hi int
}

// runsFor finds the longest runs of blocks[within] that the origin's neighbor in direction toward needs.
func (o *origin) runsFor(blocks []block, within run, toward Point) []run {
	var runs []run
	for i := within.lo; i < within.hi; i++ {
		if o.needed(blocks[i].region, toward) {
			runs = appendRun(runs, run{i, i + 1})
		}
	}
	return runs
}

// appendRun adds r, as part of the last run if it follows on from that.
func appendRun(runs []run, r run) []run {
	switch last := len(runs) - 1; {
	case r.lo == r.hi:
		return runs
	case last >= 0 && runs[last].hi == r.lo:
		runs[last].hi = r.hi
		return runs
	}
	return append(runs, r)
}

// shiftAxes is the order of Shift's stages. The axes with several ranks come
// first, so that the largest stages are those that a rank copies to itself.
func (l *Layout) shiftAxes() []int {
	var split, whole []int
	for k := range l.dims {
		if l.cuts[k].split() {
			split = append(split, k)
		} else {
			whole = append(whole, k)
		}
	}
	return append(split, whole...)
}

// sidesOver lists the sides that are -1, 0 or 1 on the given axes and 0 on the others, starting with the zero side,
// which is this rank. Groups of blocks are stored in this order, so what a stage of Shift receives from one side is
// contiguous.
func sidesOver(axes []int) []Point {
	sides := make([]Point, 1, signCount(len(axes)))
	for _, k := range axes {
		earlier := sides
		for _, sign := range []int{-1, 1} {
			for _, side := range earlier {
				side[k] = sign
				sides = append(sides, side)
			}
		}
	}
	return sides
}

// placeBlocks orders the blocks and numbers their bricks.
func (l *Layout) placeBlocks() {
	// parts holds, for each axis, side+1 and sign+1, the segment's part of an index into blockAt, and its bricks.
	var parts [MaxDims][3][3]struct{ entry, bricks int }
	entries := 1
	for k := range l.axes {
		ax := &l.axes[k]
		for i, s := range ax.segments {
			part := &parts[k][s.side+1][s.sign+1]
			part.entry, part.bricks = i*entries, ax.bricksIn(s.length)
		}
		ax.tableStride = entries
		entries *= len(ax.segments)
	}
	l.blocks, l.blockAt = make([]block, 0, entries), make([]int32, entries)
	l.groups = make([]run, signCount(l.dims))
	l.bricks = 1
	for _, side := range sidesOver(l.shiftAxes()) {
		o, first := l.originAt(side), len(l.blocks)
		l.blocks = o.appendBlocks(l.blocks, l.order, side.negated())
		for i := first; i < len(l.blocks); i++ {
			b, entry, bricks := &l.blocks[i], 0, 1
			for k := range l.dims {
				part := &parts[k][side[k]+1][b.region[k]+1]
				entry, bricks = entry+part.entry, bricks*part.bricks
			}
			b.firstBrick, l.blockAt[entry] = l.bricks, int32(i)
			l.bricks += bricks
		}
		l.groups[signIndex(side, l.dims)] = run{first, len(l.blocks)}
	}
}

// group is the blocks that come from the rank at side.
func (l *Layout) group(side Point) run {
	return l.groups[signIndex(side, l.dims)]
}

// brickAfter is the number of the brick that follows the first i blocks.
func (l *Layout) brickAfter(i int) int {
	if i == len(l.blocks) {
		return l.bricks
	}
	return l.blocks[i].firstBrick
}

// runsToward is the runs of the group at from that the neighbor in direction toward needs.
func (l *Layout) runsToward(from, toward Point) []run {
	o := l.originAt(from)
	return o.runsFor(l.blocks, l.group(from), toward)
}

// arrival is a run as its owner stores it, and as this rank does.
type arrival struct {
	there, here run
}

// arrivals gives the blocks that the neighbor at side owns, and the runs of
// them that this rank needs.
func (l *Layout) arrivals(side Point) ([]block, []arrival) {
	o := l.originAt(side)
	owned := o.appendBlocks(make([]block, 0, len(l.order)), l.order, Point{})
	var arrivals []arrival
	next := l.group(side).lo
	for _, r := range o.runsFor(owned, run{0, len(owned)}, side.negated()) {
		arrivals = append(arrivals, arrival{r, run{next, next + r.hi - r.lo}})
		next += r.hi - r.lo
	}
	return owned, arrivals
}
