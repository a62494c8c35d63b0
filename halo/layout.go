package halo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"

	"github.com/skein-hpc/skein"
)

// Layout is one rank's share of a global grid: the cells that it owns, its
// ghosts, and the bricks that hold them. It never changes, needs no closing, and
// none of its methods communicates, except Resized.
type Layout struct {
	shape
	comm *skein.Comm
	grid *skein.Grid
	id   fingerprint // of the shape
	page int         // the largest page size of any rank, in bytes
	// untimed is set where timing the methods would tell nothing: on a single rank, which only copies, and on goroutines
	// that outnumber the processors, where it would measure the scheduler.
	untimed bool
	axes    [MaxDims]axis

	stored  Box
	blocks  []block // in storage order
	groups  []run   // the blocks that come from each side, indexed by signIndex
	blockAt []int32 // a block's index, from its segment on every axis
	bricks  int     // how many there are, the dummy included

	owners     [MaxDims]ownerAxis
	brickTable func() *brickTable // builds the table on its first call
}

// NewLayout divides a grid among the ranks of c. It is collective. If the grid is too small to divide, every rank
// gets an error, which gives a size that would work.
func NewLayout(c *skein.Comm, cfg Config) (*Layout, error) {
	s, err := newShape(&cfg, c.Size())
	if err := agree(c, err, "the Config", s.hash()); err != nil {
		return nil, callError("NewLayout", err)
	}
	l, err := newLayout(c, s)
	return l, callError("NewLayout", err)
}

// Resized is a coarser or finer layout of the same space, whose cuts line up with
// those of l: each new cell belongs to the rank that owns its center in l. So where
// size is a whole multiple of the old, every rank keeps exactly its part of the space.
//
// A rank that would own fewer cells than the depth gives them to a neighbor, and
// owns nothing. It is collective.
func (l *Layout) Resized(size ...int) (*Layout, error) {
	s, err := l.resized(size)
	if err := agree(l.comm, err, "the size or layout", s.hash()); err != nil {
		return nil, callError("Resized", err)
	}
	resized, err := newLayout(l.comm, s)
	return resized, callError("Resized", err)
}

// process tells this process from others, on any host.
var process = rand.Int()

func newLayout(c *skein.Comm, s *shape) (l *Layout, err error) {
	l = &Layout{shape: *s, comm: c, id: s.hash()}
	if l.grid, err = skein.NewGrid(c, l.Ranks(), s.periodic[:s.dims]); err != nil {
		return nil, err
	}
	if s.rankMap != nil {
		if l.grid, err = l.grid.Mapped(s.rankMap); err != nil {
			return nil, fmt.Errorf("the RankMap: %w", err)
		}
	}
	most := []int{os.Getpagesize(), process, -process}
	if err := skein.Allreduce(c, most, most, skein.Max); err != nil {
		return nil, err
	}
	l.page, l.untimed = most[0], c.Size() == 1 || most[1] == -most[2] && c.Size() > runtime.NumCPU()
	position := l.positionOf(c.Rank())
	for k := range l.axes {
		ax := newAxis(s, k, position[k], !l.cellsAt(position).empty())
		l.axes[k], l.owners[k] = ax, newOwnerAxis(s, k)
		l.stored.Lo[k], l.stored.Hi[k] = ax.lo-ax.depth, ax.hi+ax.depth
	}
	l.placeBlocks()
	l.brickTable = sync.OnceValue(l.newBrickTable)
	return l, nil
}

func callError(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("halo: %s: %w", call, err)
}

// Owned is the cells of this rank. If there are none, it has no ghosts either.
func (l *Layout) Owned() Box { return l.Grown(0) }

// Stored is the owned cells and all their ghosts, those beyond a bounded side too.
func (l *Layout) Stored() Box { return l.stored }

// Grown is the owned cells and n layers of the ghosts that an exchange fills, or
// as many as there are. With depth d, one exchange serves d/r steps of a stencil
// of radius r, if step i = 1, 2, ... computes Grown(d - i*r).
func (l *Layout) Grown(n int) Box {
	var b Box
	for k := range l.axes {
		ax := &l.axes[k]
		layers := min(max(n, 0), ax.depth)
		b.Lo[k], b.Hi[k] = ax.lo, ax.hi
		if ax.linked[0] {
			b.Lo[k] -= layers
		}
		if ax.linked[2] {
			b.Hi[k] += layers
		}
	}
	return b
}

// Interior is the owned cells that lie at least the depth from every side. They
// are not sent, and a stencil computes them without ghosts. It may be empty.
func (l *Layout) Interior() Box {
	var b Box
	for k := range l.axes {
		ax := &l.axes[k]
		b.Lo[k] = min(ax.lo+ax.depth, ax.hi)
		b.Hi[k] = max(ax.hi-ax.depth, b.Lo[k])
	}
	return b
}

// Surface is the owned cells outside the interior, as boxes that share no brick. There is always at least one, which
// may be empty.
func (l *Layout) Surface() []Box {
	rest, interior := l.Owned(), l.Interior()
	if interior.empty() {
		return []Box{rest}
	}
	if interior == rest {
		return []Box{{}}
	}
	boxes := make([]Box, 0, 2*l.dims)
	for k := l.dims - 1; k >= 0; k-- {
		if l.depth[k] > 0 {
			below, above := rest, rest
			below.Hi[k], above.Lo[k] = interior.Lo[k], interior.Hi[k]
			boxes = append(boxes, below, above)
			rest.Lo[k], rest.Hi[k] = interior.Lo[k], interior.Hi[k]
		}
	}
	return boxes
}

// Count is the number of cells in b.
func (l *Layout) Count(b Box) int { return l.normal(b).extents().product() }

// Ends gives the brick numbers at which the interior, the surface and the ghosts
// end. Brick 0 is the dummy, so the interior begins at 1.
func (l *Layout) Ends() (interior, surface, ghosts int) {
	interior = 1
	if !l.Interior().empty() {
		interior = l.brickAfter(1)
	}
	return interior, l.brickAfter(l.group(Point{}).hi), l.bricks
}

// normal makes the unused axes of b run from 0 to 1.
func (l *Layout) normal(b Box) Box {
	for k := l.dims; k < MaxDims; k++ {
		b.Lo[k], b.Hi[k] = 0, 1
	}
	return b
}

// checkStored fails if b reaches outside this rank's cells and ghosts. b must have been through [Layout.normal].
func (l *Layout) checkStored(b Box) error {
	if b.empty() || l.stored.covers(b) {
		return nil
	}
	return fmt.Errorf("the box %s reaches outside this rank's cells and ghosts, %s", l.describe(b), l.describe(l.stored))
}

// checkBoxes fails unless there are some boxes, and this rank stores them all.
func (l *Layout) checkBoxes(boxes []Box) error {
	if len(boxes) == 0 {
		return errNoBox
	}
	for _, box := range boxes {
		if err := l.checkStored(l.normal(box)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Layout) describe(b Box) string {
	return fmt.Sprint(append([]int{}, b.Lo[:l.dims]...), " to ", append([]int{}, b.Hi[:l.dims]...))
}
