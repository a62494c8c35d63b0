package vecop

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein"
)

// batch is the tasks of one call, from its start to its finish.
type batch[T Scalar] struct {
	space  *Space[T]
	jobs   []job[T]
	shared []*job[T] // the reductions whose objects are combined across ranks
	coded  bool      // some of those objects hold pointers, and must be encoded
	lo, hi int       // the elements that any job covers
	// These are combineMessages and combineHeaders, bound once so that no call allocates.
	combine, agree func(acc, x []uint64)

	active      bool
	nonblocking bool
	failure     error // this rank's first error
	sent, total []uint64
	firstWords  []uint64 // the first word of each slot
	request     skein.Request
	watch       stopwatch
}

func (b *batch[T]) init(s *Space[T]) {
	b.space, b.combine, b.agree = s, b.combineMessages, b.combineHeaders
}

// start makes the pass over the vectors. A task's error is kept for finish, so that this rank still joins the
// collective.
func (b *batch[T]) start(tasks []Task[T], nonblocking bool) (err error) {
	s := b.space
	switch {
	case s.closed:
		return errClosed
	case b.active:
		return errors.New("the previous call has not finished")
	}
	b.active, b.nonblocking = true, nonblocking
	b.watch.start(s.timing)
	if b.prepare(tasks); len(b.shared) > 0 {
		b.layOut()
	}
	if b.failure == nil {
		b.pass()
	}
	b.watch.charge(&s.timers.Apply)
	if len(b.shared) == 0 {
		return nil
	}
	if b.coded {
		b.encode()
	}
	b.pack()
	if nonblocking {
		b.request, err = skein.IallreduceFunc(s.comm, b.total, b.sent, b.combine, skein.Whole())
		b.watch.charge(&s.timers.Communicate)
		b.active = err == nil
	}
	return err
}

func (b *batch[T]) prepare(tasks []Task[T]) {
	b.jobs, b.shared, b.failure, b.coded = resize(b.jobs, len(tasks)), b.shared[:0], nil, false
	b.lo, b.hi = b.space.extent, 0
	for i := range tasks {
		j := &b.jobs[i]
		j.Task, j.space, j.place, j.alone = tasks[i], b.space, i, len(tasks) == 1
		if err := j.prepare(); err != nil {
			b.fail(j, err)
		}
		b.lo, b.hi = min(b.lo, j.lo), max(b.hi, j.hi)
		if j.isShared() {
			b.shared, b.coded = append(b.shared, j), b.coded || j.coder != nil
		}
	}
}

// fail keeps the first error.
func (b *batch[T]) fail(j *job[T], err error) {
	if b.failure == nil {
		b.failure = b.describe(j, err)
	}
}

func (b *batch[T]) describe(j *job[T], err error) error {
	switch {
	case j.name == "":
		return fmt.Errorf("task %d: %w", j.place, err)
	case len(b.jobs) == 1:
		return fmt.Errorf("%s: %w", j.name, err)
	}
	return fmt.Errorf("task %d, %s: %w", j.place, j.name, err)
}

// pass runs every job on one chunk before it moves to the next.
func (b *batch[T]) pass() {
	if b.space.groups != nil {
		b.passOverRanges()
		return
	}
	jobs, step := b.jobs, chunkLen
	if len(jobs) == 1 && jobs[0].unchunked {
		step = b.space.local
	}
	for lo, end := max(b.lo, 0), min(b.hi, b.space.local); lo < end; lo += step {
		for i := range jobs {
			if err := jobs[i].run(lo, min(lo+step, end)); err != nil {
				b.fail(&jobs[i], err)
				return
			}
		}
	}
}

// finish completes the collective, and updates the caller's objects only once nothing more can fail.
func (b *batch[T]) finish() error {
	b.watch.start(b.space.timing)
	err := b.failure
	if len(b.shared) > 0 {
		err = b.collect()
	}
	b.active = false
	if err != nil {
		return err
	}
	for i := range b.jobs {
		if j := &b.jobs[i]; j.receives() {
			j.deliver()
		}
	}
	b.watch.charge(&b.space.timers.Apply)
	return nil
}

// collect leaves each job with the total of all ranks' objects.
func (b *batch[T]) collect() (err error) {
	s := b.space
	for waiting := b.nonblocking; ; waiting = false {
		if waiting {
			_, err = b.request.Wait()
		} else if root, ok := b.onlyRoot(); ok {
			err = b.reduce(root)
		} else {
			err = skein.AllreduceFunc(s.comm, b.total, b.sent, b.combine, skein.Whole())
		}
		b.watch.charge(&s.timers.Communicate)
		switch flags := b.total[0]; {
		case err != nil:
			return err
		case flags&flagFailed != 0:
			return s.comm.Agree(b.failure)
		case flags&flagDiffer != 0:
			return errors.New("the ranks differ in their reductions, or in their roots, windows or indices")
		case !b.coded || !b.widen():
			return b.unpack()
		}
		b.sent = nil // layOut must make a new message, since the standard objects still live in the old one.
		b.layOut()
		b.pack()
	}
}
