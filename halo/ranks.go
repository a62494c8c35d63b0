package halo

import (
	"fmt"
	"slices"

	"github.com/skein-hpc/skein"
)

// Ranks is the number of ranks along each axis. They are numbered as in a
// [skein.Grid], axis 0 first, unless [Config.RankMap] says otherwise.
func (l *Layout) Ranks() []int { return slices.Clone(l.ranks[:l.dims]) }

// Grid maps positions in the grid of ranks to ranks, and back. Ranks that own
// nothing have a position too.
func (l *Layout) Grid() *skein.Grid { return l.grid }

func (l *Layout) positionOf(rank int) (p Point) {
	if l.rankMap != nil || uint(rank) >= uint(l.comm.Size()) {
		coords, err := l.grid.Coords(rank)
		must("OwnedBy", err)
		copy(p[:], coords)
		return p
	}
	for k := range l.dims { // This is what Coords does, without its allocation.
		p[k], rank = rank%l.ranks[k], rank/l.ranks[k]
	}
	return p
}

func (l *Layout) rankAt(position Point) int { return l.mapped(position.dot(l.ranks.strides())) }

// mapped is the rank at a position, given as its number with axis 0 varying fastest.
func (l *Layout) mapped(place int) int {
	if l.rankMap != nil {
		return l.rankMap[place]
	}
	return place
}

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
	if l.dims <= 3 && p[3]|p[4] == 0 {
		x, y, z := l.owners[0], l.owners[1], l.owners[2]
		if uint(p[0]) < uint(len(x)) && uint(p[1]) < uint(len(y)) && uint(p[2]) < uint(len(z)) {
			return l.mapped(int(x[p[0]] + y[p[1]] + z[p[2]]))
		}
	}
	return l.anyOwner(&p)
}

// anyOwner serves the cells that the tables of the first three axes do not.
func (l *Layout) anyOwner(p *Point) int {
	place, stride := 0, 1
	for k, x := range p {
		if size := l.size[k]; uint(x) >= uint(size) {
			if !l.periodic[k] {
				return skein.NoRank
			}
			x = (x%size + size) % size
		}
		if table := l.owners[k]; table != nil {
			place += int(table[x])
		} else {
			place += stride * l.cuts[k].owner(x)
		}
		stride *= l.ranks[k]
	}
	return l.mapped(place)
}

// ownerAxis holds, for each cell along an axis, that axis's part of the number of its owner's position. It is nil for
// a long axis.
type ownerAxis []int32

func newOwnerAxis(s *shape, k int) ownerAxis {
	if s.size[k] > maxAxisEntries {
		return nil
	}
	table, d, stride := make(ownerAxis, s.size[k]), s.cuts[k], s.ranks.strides()[k]
	for position := range s.ranks[k] {
		for x := d[position]; x < d[position+1]; x++ {
			table[x] = int32(position * stride)
		}
	}
	return table
}

// Neighbor is the rank whose cells touch this rank's at side, which has -1, 0 or 1
// for each axis. It may be this rank. Ranks that own nothing neither are neighbors
// nor have any: for them, and beyond a bounded side, it is [skein.NoRank].
func (l *Layout) Neighbor(side Point) int {
	place, linked := 0, true
	for k := MaxDims - 1; k >= 0; k-- {
		ax, i := &l.axes[k], uint(side[k]+1)
		if i > 2 {
			must("Neighbor", fmt.Errorf("the side %v must have -1, 0 or 1 for each axis", side))
		}
		place, linked = place*l.ranks[k]+ax.positions[i], linked && ax.linked[i]
	}
	if !linked {
		return skein.NoRank
	}
	return l.mapped(place)
}

// part is the cells that a rank owns of some box.
type part struct {
	rank int
	box  Box
}

// partsOf divides a box of the grid's cells among their owners.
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
