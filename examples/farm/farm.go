package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skein-hpc/skein"
)

// farmer is rank 0's view of the work.
type farmer struct {
	comm    *skein.Comm
	numbers []uint64
	timeout time.Duration
	next    int     // the first number that has not been handed out
	task    []int   // for each rank, the index of the number that it was last given
	timers  []timer // of the tasks that have not been stopped, the earliest first
}

type timer struct {
	rank int
	due  time.Time
}

// farm gives the numbers' results, in their order.
func farm(c *skein.Comm, numbers []uint64, timeout time.Duration) ([]result, error) {
	f := &farmer{comm: c, numbers: numbers, timeout: timeout, task: make([]int, c.Size())}
	for rank := range c.Size() {
		if err := f.assign(rank); err != nil {
			return nil, err
		}
	}
	results := make([]result, len(numbers))
	for range numbers {
		r, rank, err := f.collect()
		if err != nil {
			return nil, err
		}
		results[f.task[rank]] = r
		if err := errors.Join(f.stop(rank), f.assign(rank)); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// assign sends a rank the next task, or an empty message if none is left.
func (f *farmer) assign(rank int) error {
	if f.next == len(f.numbers) {
		return skein.Send[uint64](f.comm, nil, rank, taskTag)
	}
	f.task[rank] = f.next
	f.next++
	f.timers = append(f.timers, timer{rank, time.Now().Add(f.timeout)})
	return skein.Send(f.comm, f.numbers[f.next-1:f.next], rank, taskTag)
}

// stop tells a rank that its task is over, unless it has been told already.
func (f *farmer) stop(rank int) error {
	i := slices.IndexFunc(f.timers, func(t timer) bool { return t.rank == rank })
	if i < 0 {
		return nil
	}
	f.timers = slices.Delete(f.timers, i, i+1)
	return skein.Send[byte](f.comm, nil, rank, stopTag)
}

// collect waits for a result, and meanwhile stops the tasks whose time is up.
func (f *farmer) collect() (result, int, error) {
	for len(f.timers) > 0 {
		ctx, cancel := context.WithDeadline(context.Background(), f.timers[0].due)
		r, s, err := skein.RecvEncoded[result](f.comm, skein.AnySource, resultTag, skein.Deadline(ctx))
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return r, s.Source, err
		}
		if err := f.stop(f.timers[0].rank); err != nil {
			return result{}, 0, err
		}
	}
	r, s, err := skein.RecvEncoded[result](f.comm, skein.AnySource, resultTag)
	return r, s.Source, err
}
