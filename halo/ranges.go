package halo

import "github.com/skein-hpc/skein"

// Range is consecutive bricks that pass between this rank and a neighbor.
type Range[T skein.Number] struct {
	Side   Point // where the neighbor lies; see [Layout.Neighbor]
	Rank   int   // the neighbor, which may be this rank
	Lo, Hi int   // the bricks from number Lo up to, but not including, Hi
	Data   []T   // their storage, with all fields and any padding between regions
}

// Ranges gives the messages of [Runs], for a caller that moves ghosts by its own means. The n-th surface range for
// a side fills the neighbor's n-th ghost range for the opposite side.
func (a *Array[T]) Ranges() (surface, ghosts []Range[T]) {
	must("Ranges", a.checkField(0))
	l := a.layout
	for _, to := range l.links(false) {
		rangeOf := func(r run) Range[T] {
			data := a.slice(r)
			return Range[T]{to.side, to.rank, l.brickAfter(r.lo), l.brickAfter(r.hi), data[:len(data):len(data)]}
		}
		for _, r := range l.runsToward(Point{}, to.side) {
			surface = append(surface, rangeOf(r))
		}
		_, arrivals := l.arrivals(to.side)
		for _, r := range arrivals {
			ghosts = append(ghosts, rangeOf(r.here))
		}
	}
	return surface, ghosts
}

// Pieces is the storage of a field's owned cells, each once, as vecop's WrapPieces
// takes it. All the fields of all the arrays of a layout have their cells in the
// same order, though they may be in different numbers of pieces.
func (a *Array[T]) Pieces(field int) [][]T {
	must("Pieces", a.checkField(field))
	l := a.layout
	var whole Point // a brick's extents
	for k := range whole {
		whole[k] = l.axes[k].brick
	}
	var pieces [][]T
	start, end := 0, 0
	for i, b := range l.blocks[:l.group(Point{}).hi] {
		at, region := a.offsets[i], Box{Hi: b.extents}
		for p := range region.points(whole) {
			n := region.within(Box{p, p.plus(whole)}).extents().product()
			if first := at + field*n; first != end {
				pieces, start = append(pieces, nil), first
			}
			end = at + (field+1)*n
			pieces[len(pieces)-1] = a.data[start:end:end]
			at += a.fields * n
		}
	}
	return pieces
}
