package vecop

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein"
)

// A message is a header and then each travelling object's slot.
const (
	digestWord = iota // of the reductions, to notice ranks that apply different ones
	flagsWord
	headerWords
)

const (
	flagFailed = 1 << iota
	flagDiffer
)

// batch is the tasks of one call, from its start to its finish.
type batch[T Scalar] struct {
	space *Space[T]
	jobs  []job[T]
	// combine is the method combineMessages, bound once so that no call allocates.
	combine func(acc, x []uint64)

	active      bool
	collective  bool
	nonblocking bool
	failure     error // this rank's
	sent, total []uint64
	request     skein.Request
	watch       stopwatch
}

func (b *batch[T]) init(s *Space[T]) { b.space, b.combine = s, b.combineMessages }

// start makes the pass over the vectors. A task's error waits for finish, so that
// its rank still joins the collective.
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
	if b.prepare(tasks); b.failure == nil {
		b.pass()
	}
	b.watch.charge(&s.timers.Apply)
	if !b.collective {
		return nil
	}
	b.encode()
	b.pack()
	if nonblocking {
		b.request, err = skein.IallreduceFunc(s.comm, b.total, b.sent, b.combine, skein.Whole())
		b.watch.charge(&s.timers.Communicate)
		b.active = err == nil
	}
	return err
}

func (b *batch[T]) prepare(tasks []Task[T]) {
	b.jobs, b.failure, b.collective = resize(b.jobs, len(tasks)), nil, false
	for i := range tasks {
		j := &b.jobs[i]
		j.Task, j.space = tasks[i], b.space
		if err := j.prepare(); err != nil {
			b.fail(i, err)
		}
		b.collective = b.collective || j.travels()
	}
}

// fail keeps the first error, which is from task i.
func (b *batch[T]) fail(i int, err error) {
	if b.failure == nil {
		b.failure = b.blame(i, err)
	}
}

func (b *batch[T]) blame(i int, err error) error {
	switch name := b.jobs[i].name; {
	case name == "":
		return fmt.Errorf("task %d: %w", i, err)
	case len(b.jobs) == 1:
		return fmt.Errorf("%s: %w", name, err)
	default:
		return fmt.Errorf("task %d, %s: %w", i, name, err)
	}
}

// pass runs every job on one chunk before it moves to the next.
func (b *batch[T]) pass() {
	first, end := b.space.local, 0
	for i := range b.jobs {
		first, end = min(first, b.jobs[i].lo), max(end, b.jobs[i].hi)
	}
	for lo, end := max(first, 0), min(end, b.space.local); lo < end; lo += chunkLen {
		for i := range b.jobs {
			if err := b.jobs[i].run(lo, min(lo+chunkLen, end)); err != nil {
				b.fail(i, err)
				return
			}
		}
	}
}

func (b *batch[T]) encode() {
	for i := range b.jobs {
		if j := &b.jobs[i]; j.coder != nil && j.travels() && b.failure == nil {
			if err := j.coder.encode(j); err != nil {
				b.fail(i, err)
			}
		}
	}
}

// pack builds this rank's message. Its length follows from what all ranks know.
func (b *batch[T]) pack() {
	var digest hash
	words := headerWords
	for i := range b.jobs {
		j := &b.jobs[i]
		if j.size = 0; !j.travels() {
			continue
		}
		j.at, j.size = words, len(j.image)
		if j.coder != nil {
			j.size = max(j.coder.room(j), b.space.rooms[j.name])
		}
		words += j.size
		digest = digest.add(j.digest())
	}
	b.sent, b.total = resize(b.sent, words), resize(b.total, words)
	b.sent[digestWord], b.sent[flagsWord] = uint64(digest), 0
	if b.failure != nil {
		b.sent[flagsWord] = flagFailed
	}
	for i := range b.jobs {
		if j := &b.jobs[i]; j.size > 0 {
			copy(j.slot(b.sent), j.image)
		}
	}
	b.watch.charge(&b.space.timers.Encode)
}

func (j *job[T]) slot(message []uint64) []uint64 { return message[j.at:][:j.size] }

// digest sums up what ranks must agree on about a reduction.
func (j *job[T]) digest() int {
	d := j.size
	for i := range len(j.name) {
		d = d*31 + int(j.name[i])
	}
	if j.rooted || j.windowed || j.ranged {
		w := j.window
		d = int(hash(d).add(j.root).add(w.first).add(w.n).add(w.index).add(j.span.first).add(j.span.n))
	}
	return d
}

func (b *batch[T]) combineMessages(acc, x []uint64) {
	acc[flagsWord] |= x[flagsWord]
	if acc[digestWord] != x[digestWord] || acc[digestWord] != b.sent[digestWord] {
		acc[flagsWord] |= flagDiffer
	}
	if acc[flagsWord] != 0 {
		return
	}
	for i := range b.jobs {
		if j := &b.jobs[i]; j.size > 0 {
			j.object.combine(j, j.slot(acc), j.slot(x))
		}
	}
}

// finish changes the caller's objects only once nothing more can fail.
func (b *batch[T]) finish() error {
	b.watch.start(b.space.timing)
	err := b.failure
	if b.collective {
		err = b.collect()
	}
	b.active = false
	if err != nil {
		return err
	}
	for i := range b.jobs {
		if j := &b.jobs[i]; j.receives() {
			j.object.deliver(j)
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
		} else {
			err = skein.AllreduceFunc(s.comm, b.total, b.sent, b.combine, skein.Whole())
		}
		b.watch.charge(&s.timers.Communicate)
		switch flags := b.total[flagsWord]; {
		case err != nil:
			return err
		case flags&flagFailed != 0:
			return s.comm.Agree(b.failure)
		case flags&flagDiffer != 0:
			return errors.New("the ranks differ in their reductions, or in their roots, windows or indices")
		case !b.widen():
			return b.unpack()
		}
		b.pack()
	}
}

// widen makes room for encoded objects that outgrew their slots, and reports whether any did.
func (b *batch[T]) widen() (again bool) {
	for i := range b.jobs {
		if j := &b.jobs[i]; j.coder != nil && j.size > 0 {
			if need := wordsNeeded(j.slot(b.total)); need > j.size {
				b.space.rooms[j.name], again = max(2*need, b.space.rooms[j.name]), true
			}
		}
	}
	return again
}

func (b *batch[T]) unpack() error {
	for i := range b.jobs {
		switch j := &b.jobs[i]; {
		case j.size == 0:
		case j.coder == nil:
			copy(j.image, j.slot(b.total))
		default:
			if err := j.coder.decode(j, j.slot(b.total)); err != nil {
				return b.blame(i, err)
			}
		}
	}
	b.watch.charge(&b.space.timers.Encode)
	return nil
}
