package vecop

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/skein-hpc/skein"
)

// Space is one way of cutting vectors over ranks, with the buffers and the
// communicator that applying operators to them needs. Each rank holds a run of
// consecutive elements, in rank order, or else any ranges: see [NewSpaceInRanges].
// One goroutine uses a Space at a time.
type Space[T Scalar] struct {
	comm *skein.Comm // nil if serial
	*layout
	rank, ranks int
	offset      int // the global index of the element that is stored first
	// groups is this rank's elements in ascending order, if they are in several ranges. Otherwise it is nil.
	groups [][]ownRange
	// A job numbers elements from 0 up to extent, and its 0 is the global index origin. With groups that is the whole
	// vector, and without it is this rank's part.
	origin, extent int

	blocking, started batch[T]
	work              workspace
	// rooms holds, for each operator's name, the words that its encoded object has been found to need. It grows
	// only on results that all ranks have seen, so it is the same on all.
	rooms  map[string]int
	timers Timers
	timing bool
	closed bool
}

// layout is this rank's view of how a vector is cut.
type layout struct {
	local, global int
	cuts          hash // of every rank's ranges, so that if two spaces differ, all ranks notice
}

// Timers is the wall time that a Space has spent on this rank.
type Timers struct {
	Apply       time.Duration // checking tasks, running them on chunks and updating the caller's objects
	Encode      time.Duration // putting objects into the message and taking them out
	Communicate time.Duration // in the collective, where the ranks' objects are combined
}

var errClosed = fmt.Errorf("the space: %w", skein.ErrClosed)

// NewSpace makes the space of vectors of which this rank holds local elements,
// possibly none. It is collective. With a nil c the space is serial: it holds
// whole vectors, and needs neither [skein.Run] nor MPI.
func NewSpace[T Scalar](c *skein.Comm, local int) (*Space[T], error) {
	s, err := newSpace(c, func(s *Space[T]) error { return s.cutInOrder(c, local) })
	return s, wrap("NewSpace", err)
}

// newSpace makes a space, whose layout is set by cut.
func newSpace[T Scalar](c *skein.Comm, cut func(*Space[T]) error) (*Space[T], error) {
	s := &Space[T]{layout: new(layout), rooms: map[string]int{}, ranks: 1}
	if c != nil {
		s.rank, s.ranks = c.Rank(), c.Size()
	}
	err := cut(s)
	if err == nil && s.ranks > 1 {
		s.comm, err = c.Dup()
	}
	if err != nil {
		return nil, err
	}
	if s.origin, s.extent = s.offset, s.local; s.groups != nil {
		s.origin, s.extent = 0, s.global
	}
	s.blocking.init(s)
	s.started.init(s)
	return s, nil
}

func (s *Space[T]) cutInOrder(c *skein.Comm, local int) (err error) {
	counts := []int{local}
	if c != nil {
		if counts, err = skein.AllgatherValue(c, local); err != nil {
			return err
		}
	}
	s.local = local
	for rank, n := range counts {
		if n < 0 || n > math.MaxInt-s.global {
			return fmt.Errorf("rank %d's length %d is outside 0 to %d", rank, n, math.MaxInt-s.global)
		}
		if rank == s.rank {
			s.offset = s.global
		}
		if n > 0 {
			s.cuts += ownRange{span: span{s.global, n}}.digest(rank)
		}
		s.global += n
	}
	return nil
}

// Len is the number of elements in a whole vector. It is not collective.
func (s *Space[T]) Len() int { return s.global }

// LocalLen is the number of elements on this rank. It is not collective.
func (s *Space[T]) LocalLen() int { return s.local }

// Offset is the global index of the element that this rank stores first. It is not collective.
func (s *Space[T]) Offset() int { return s.offset }

// SetTiming starts or stops the timers, which are off at first because they cost
// as much as a short operation. It is not collective.
func (s *Space[T]) SetTiming(on bool) { s.timing = on }

// Timers gives the totals so far. It is not collective.
func (s *Space[T]) Timers() Timers { return s.timers }

// ResetTimers sets the totals to zero. It is not collective.
func (s *Space[T]) ResetTimers() { s.timers = Timers{} }

// Apply runs the tasks in one pass: on each chunk of the vectors, one task after
// another, so a task sees what those before it wrote. Vectors of different tasks
// must be the same or share no element, if one is written. It allocates nothing
// in a steady loop.
//
// Apply is collective if a task reduces and is not [Task.Local]: all ranks then pass
// the same reductions, which travel in one collective, and if any task fails on
// any rank, all return that error. Otherwise it does not communicate.
//
// After an error every object is unchanged. So is every vector, unless the error
// came from an operator that was already running, or from another rank.
func (s *Space[T]) Apply(tasks ...Task[T]) error {
	b := &s.blocking
	err := b.start(tasks, false)
	if err == nil {
		err = b.finish()
	}
	return wrap("Apply", err)
}

// Start is the first half of [Space.Apply], and is collective when that is. It
// makes the pass over the vectors, which are then the caller's again, and starts
// the collective. The objects must be left alone until [Space.Finish], which also
// reports any task's error. Apply may be called in between, but not Start.
func (s *Space[T]) Start(tasks ...Task[T]) error {
	return wrap("Start", s.started.start(tasks, true))
}

// Finish waits for the tasks given to [Space.Start] and updates their objects.
// It is collective if Start was.
func (s *Space[T]) Finish() error {
	if !s.started.active {
		return wrap("Finish", errors.New("nothing was started"))
	}
	return wrap("Finish", s.started.finish())
}

// Close releases the space's communicator; the vectors keep their data. It is
// collective, but does not wait for the other ranks, and does nothing the second
// time. Between Start and Finish it is an error, and the space stays open.
func (s *Space[T]) Close() error {
	if s.closed {
		return nil
	}
	if s.started.active {
		return wrap("Close", errors.New("what was started has not been finished"))
	}
	s.closed = true
	s.blocking, s.started = batch[T]{space: s}, batch[T]{space: s}
	if s.comm == nil {
		return nil
	}
	return wrap("Close", s.comm.Close())
}

func wrap(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("vecop: %s: %w", call, err)
}

// stopwatch adds the time since it was last read to one of the Timers.
type stopwatch struct {
	on   bool
	last time.Time
}

func (w *stopwatch) start(on bool) {
	if w.on = on; on {
		w.last = time.Now()
	}
}

func (w *stopwatch) charge(total *time.Duration) {
	if w.on {
		w.lap(total)
	}
}

func (w *stopwatch) lap(total *time.Duration) {
	now := time.Now()
	*total += now.Sub(w.last)
	w.last = now
}

// hash is a cheap digest, for noticing that ranks disagree.
type hash uint64

func (h hash) add(n int) hash {
	h = (h + hash(n) + 1) * 0x9e3779b97f4a7c15
	return h ^ h>>32
}
