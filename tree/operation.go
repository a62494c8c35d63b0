package tree

import (
	"errors"
	"fmt"
	"math"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/pattern"
)

// Scope says which cells neighbours exchange.
type Scope int

const (
	// WholeBlocks is every cell of each neighbour's block.
	WholeBlocks Scope = iota
	// ListedCells is only those cells of a neighbour that the own block lists as
	// near or far. The other copies are neither read nor written.
	ListedCells
)

type kind int

const (
	broadcast kind = iota
	reduce
	merge
	share
	sizeExchange
	kinds
)

var kindNames = [kinds]string{"broadcast", "reduce", "merge", "share", "size exchange"}

// taggedLevels is how many levels there are tags for. Deeper ones reuse them.
const taggedLevels = (skein.MaxTag + 1) / int(kinds)

// Operation is a planned exchange on one level, for arrays that hold seg values
// for each local cell, or a multiple of seg on a view from [Level.Sized]. Making one does not communicate.
//
// Running it is collective over the ranks that take part, which each constructor names. They run operations of the
// same kind, type, seg, scope and bound, and start and finish them in the same order. Any other rank does nothing,
// and need not call at all.
type Operation[T any] struct {
	level  *Level
	kind   kind
	length int // the values that rounds is planned for
	seg    int
	rounds []round
	add    func(dst, src []T)
	closed bool

	exchange *skein.Exchange[T]
	started  bool
	data     []T // from Start to Finish
	scratch  []T
	messages []skein.Transfer[T]

	onDevice *deviceOperation[T] // made by the first Queue
}

// NewBroadcast plans a neighbour broadcast: each leader's block overwrites the
// copies that other leaders hold. With [skein.Within], the copies may differ
// from the block by the bound.
func NewBroadcast[T any](l *Level, seg int, scope Scope, opts ...skein.CallOption) (*Operation[T], error) {
	o, err := newOperation[T](l, broadcast, seg, scope, nil, opts)
	return o, failed("NewBroadcast", err)
}

// NewReduce plans a neighbour reduce: the copies that other leaders hold are
// added into their owner's block, in ascending order of rank, and stay as they
// are. With [skein.Within], the bound holds for the sums.
func NewReduce[T skein.Number](l *Level, seg int, scope Scope, opts ...skein.CallOption) (*Operation[T], error) {
	o, err := newOperation(l, reduce, seg, scope, pattern.Add[T], pattern.PerTerm(opts, l.mostReaders))
	return o, failed("NewReduce", err)
}

// NewMerge plans a merge: the arrays of the [Level.MergeGroup] are summed, and all its ranks get the same bits, as
// in every other run.
//
// It sums whole arrays, which must have the same length on all those ranks. That is at least seg values for each
// local cell, so a seg of 0 allows any length. A run whose length differs from the last one's plans anew, which
// allocates.
func NewMerge[T skein.Number](l *Level, seg int) (*Operation[T], error) {
	o, err := newOperation(l, merge, seg, WholeBlocks, pattern.Add[T], nil)
	return o, failed("NewMerge", err)
}

// NewShare plans a share: the leader's array overwrites those of the rest of the [Level.ShareGroup]. It moves whole
// arrays, whose length is as in [NewMerge].
func NewShare[T any](l *Level, seg int) (*Operation[T], error) {
	o, err := newOperation[T](l, share, seg, WholeBlocks, nil, nil)
	return o, failed("NewShare", err)
}

func newOperation[T any](l *Level, k kind, seg int, scope Scope, add func(dst, src []T), opts []skein.CallOption) (*Operation[T], error) {
	// Scratch space is at most one array for each rank.
	mostSeg := math.MaxInt / max(l.all.len(), l.start(l.total)) / l.tree.ranks(0).len() / max(1, memory.SizeOf[T]())
	switch {
	case l.tree.closed.Load():
		return nil, errTreeClosed
	case seg < 0 || seg > mostSeg:
		return nil, fmt.Errorf("seg %d is outside 0 to %d", seg, mostSeg)
	case scope != WholeBlocks && scope != ListedCells:
		return nil, fmt.Errorf("scope %d is neither WholeBlocks nor ListedCells", scope)
	}
	exchange, err := skein.NewExchange[T](l.tree.comm, opts...)
	if err != nil {
		return nil, err
	}
	return &Operation[T]{level: l, kind: k, seg: seg, length: l.start(l.total) * seg, rounds: l.plan(k, seg, scope), add: add, exchange: exchange}, nil
}

var errTreeClosed = fmt.Errorf("the tree: %w", skein.ErrClosed)

// usable checks that the operation can run on an array of the given length.
func (o *Operation[T]) usable(length int) error {
	switch needed := o.level.start(o.level.total) * o.seg; {
	case o.level.tree.closed.Load():
		return errTreeClosed
	case o.closed:
		return fmt.Errorf("the operation: %w", skein.ErrClosed)
	case length >= needed:
		return nil
	case o.level.starts != nil:
		return fmt.Errorf("the array is too short: it holds %d values, and the sizes of level %d with seg %d need %d", length, o.level.index, o.seg, needed)
	default:
		return fmt.Errorf("the array is too short: it holds %d values, and level %d has %d local cells of %d",
			length, o.level.index, o.level.total, o.seg)
	}
}

// fit plans a merge or a share anew if the array's length has changed, since those two move all of it.
func (o *Operation[T]) fit(length int) error {
	if length == o.length || o.kind != merge && o.kind != share {
		return nil
	}
	if o.started {
		return errStarted
	}
	if d := o.onDevice; d != nil {
		o.onDevice = nil
		if err := errors.Join(d.done.Synchronize(), d.close()); err != nil {
			return err
		}
	}
	if o.length, o.scratch = length, nil; o.kind == merge {
		o.rounds = o.level.mergeRounds(length)
	} else {
		o.rounds = o.level.shareRounds(length)
	}
	return nil
}

// Close releases the operation's memory before the tree's Close would. It is not
// collective, and may be repeated. It fails, as that does, while the operation is in progress.
func (o *Operation[T]) Close() error {
	if o.started {
		return failed("Close", errStarted)
	}
	if o.onDevice != nil && o.onDevice.pending() {
		return failed("Close", errQueued)
	}
	o.closed, o.scratch = true, nil
	if o.onDevice == nil {
		return nil
	}
	return failed("Close", o.onDevice.close())
}
