package halo

import (
	"fmt"
	"slices"

	"github.com/skein-hpc/skein"
)

// Ranks is the number of ranks along each axis. They are numbered as in a
// [skein.Grid], axis 0 first.
func (l *Layout) Ranks() []int { return slices.Clone(l.ranks[:l.dims]) }

// Grid maps positions in the grid of ranks to ranks, and back. Ranks that own
// nothing have a position too.
func (l *Layout) Grid() *skein.Grid { return l.grid }

func (l *Layout) positionOf(rank int) (p Point) {
	coords, err := l.grid.Coords(rank)
	must("OwnedBy", err)
	copy(p[:], coords)
	return p
}

func (l *Layout) rankAt(position Point) int { return position.dot(l.ranks.strides()) }

// OwnedBy is the cells of a rank, which must be one of the communicator's.
func (l *Layout) OwnedBy(rank int) Box { return l.cellsAt(l.positionOf(rank)) }

func (l *Layout) cellsAt(position Point) (b Box) {
	for k, i := range position {
		b.Lo[k], b.Hi[k] = l.cuts[k][i], l.cuts[k][i+1]
	}
	return b
}

// Owner is the rank that owns a cell. Periodic axes wrap round, and beyond a
// bounded side it is [skein.NoRank].
func (l *Layout) Owner(p Point) int {
	var position Point
	for k, x := range p {
		size := l.size[k]
		if !l.periodic[k] && (x < 0 || x >= size) {
			return skein.NoRank
		}
		position[k] = l.cuts[k].owner((x%size + size) % size)
	}
	return l.rankAt(position)
}

// Neighbor is the rank whose cells touch this rank's at side, which has -1, 0 or 1
// for each axis. It may be this rank. Ranks that own nothing neither are neighbors
// nor have any: for them, and beyond a bounded side, it is [skein.NoRank].
func (l *Layout) Neighbor(side Point) int {
	if !side.isSigns() {
		must("Neighbor", fmt.Errorf("the side %v must have -1, 0 or 1 for each axis", side))
	}
	var position Point
	for k, sign := range side {
		ax := &l.axes[k]
		if !ax.linked[sign+1] {
			return skein.NoRank
		}
		position[k] = ax.positions[sign+1]
	}
	return l.rankAt(position)
}

// part is the cells that a rank owns of some box.
type part struct {
	rank int
	box  Box
}

// partsOf divides a box of the grid's cells among their owners, in rank order.
func (l *Layout) partsOf(box Box) []part {
	if box.empty() {
		return nil
	}
	var positions Box
	for k, d := range l.cuts {
		positions.Lo[k], positions.Hi[k] = d.owner(box.Lo[k]), d.owner(box.Hi[k]-1)+1
	}
	var parts []part
	for position := range positions.points(everyCell) {
		if common := box.within(l.cellsAt(position)); !common.empty() {
			parts = append(parts, part{l.rankAt(position), common})
		}
	}
	return parts
}
