package tree

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
)

// Tree is one rank's view of a tree that is spread over a communicator.
// Different goroutines may run different operations on host memory.
type Tree struct {
	*shape
	rank   int
	levels []Level
	comm   *skein.Comm   // the one communicator that all groups of all levels use
	busy   []atomic.Bool // for each tag, whether an operation in progress uses it
	closed atomic.Bool

	timing   atomic.Bool
	hostTime atomic.Int64
	device   *device // nil without WithGroup
}

// Option is a setting of [New].
type Option func(*settings)

type settings struct {
	group *gpu.Group
	ranks func(cell int) (leader, end int)
}

// WithGroup lets operations run on device memory, through a group that was made
// from the same communicator. Close the tree before the group.
func WithGroup(g *gpu.Group) Option { return func(s *settings) { s.group = g } }

// WithRanks lets the caller choose each cell's ranks, as [Tree.Ranks] will give them. The cells' weights are then unused.
//
// The root has all ranks, and any other cell has one or more of its parent's. A cell's ranks equal or follow those
// of the cell before it on its level. Among the children of cells with equal ranks, the first has the same leader as
// they have, so that a merge reaches that leader.
func WithRanks(ranks func(cell int) (leader, end int)) Option {
	return func(s *settings) { s.ranks = ranks }
}

// New spreads a tree over the ranks of c. It is collective: all ranks pass the
// same cells, and if they differ or are malformed, all get an error.
//
// Each rank works out its part alone, in time proportional to the cells and the
// lists' entries. The tree duplicates c once, and keeps no reference to cells.
func New(c *skein.Comm, cells Cells, opts ...Option) (*Tree, error) {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	t, mine, err := newTree(cells, s.ranks, c.Rank(), c.Size())
	if g := s.group; err == nil && g != nil && (g.Rank() != c.Rank() || g.Size() != c.Size()) {
		err = fmt.Errorf("this is rank %d of %d in the communicator, but %d of %d in the GPU group", c.Rank(), c.Size(), g.Rank(), g.Size())
	}
	if err = mine.agree(c, err); err == nil {
		err = t.connect(c)
	}
	if err != nil {
		return nil, failed("New", err)
	}
	if s.group != nil {
		t.device = newDevice(s.group)
	}
	return t, nil
}

func (t *Tree) connect(c *skein.Comm) (err error) {
	readers := make([]int, len(t.levels))
	for i := range readers {
		readers[i] = len(t.levels[i].readers)
	}
	if err := skein.Allreduce(c, readers, readers, skein.Max); err != nil {
		return err
	}
	for i, most := range readers {
		t.levels[i].mostReaders = most
	}
	t.busy = make([]atomic.Bool, min(len(t.levels), taggedLevels)*int(kinds))
	t.comm, err = c.Dup()
	return err
}

// Levels is the number of levels. The root is level 0.
func (t *Tree) Levels() int { return len(t.levels) }

// Level is a level from 0 to Levels()-1. It is empty on a rank without a cell there.
func (t *Tree) Level(i int) *Level { return &t.levels[i] }

// Ranks gives the ranks of any cell of the tree: from its leader up to, but
// without, end.
func (t *Tree) Ranks(cell int) (leader, end int) {
	ranks := t.ranks(cell)
	return ranks.first, ranks.end
}

// Close releases the tree and its operations. It is collective, but does not wait
// for other ranks, and may be repeated. It fails, and releases nothing, while an
// operation is started and not finished, or queued and not complete.
func (t *Tree) Close() error {
	if t.closed.Load() {
		return nil
	}
	if err := t.idle(); err != nil {
		return failed("Close", err)
	}
	t.closed.Store(true)
	var err error
	if t.device != nil {
		err = t.device.close()
	}
	return failed("Close", errors.Join(err, t.comm.Close()))
}

var (
	errStarted = errors.New("an operation has been started and not finished")
	errQueued  = errors.New("an operation has been queued, and its stream has not completed it")
)

func (t *Tree) idle() error {
	for tag := range t.busy {
		if t.busy[tag].Load() {
			return errStarted
		}
	}
	if t.device != nil {
		for o := range t.device.operations {
			if o.pending() {
				return errQueued
			}
		}
	}
	return nil
}

// failed puts the name of a call before its error, if there is one.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("tree: %s: %w", call, err)
}
