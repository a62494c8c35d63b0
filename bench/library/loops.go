//go:build cgo && linux

package main

import (
	"slices"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/phase"
)

// rank holds the communicator and the buffers of one of the two ranks.
type rank struct {
	comm     *skein.Comm
	phases   *phase.Messenger
	dst, src []float64
}

func newRank(c *skein.Comm, n int) (*rank, error) {
	x, err := phase.New(c)
	return &rank{c, x, slices.Repeat([]float64{1}, n), slices.Repeat([]float64{1}, n)}, err
}

// loop makes a number of calls on n values.
type loop func(r *rank, n, calls int) error

// time is the seconds that one call takes, once warm.
func (r *rank) time(l loop, n, calls int) (float64, error) {
	if err := l(r, n, calls/8+1); err != nil {
		return 0, err
	}
	start := time.Now()
	err := l(r, n, calls)
	return time.Since(start).Seconds() / float64(calls), err
}

func pingPong(r *rank, n, calls int) (err error) {
	c := r.comm
	for i := 0; i < 2*calls && err == nil; i++ {
		if i%2 == c.Rank() {
			err = skein.Send(c, r.src[:n], 1-c.Rank(), 0)
		} else {
			_, err = skein.Recv(c, r.dst[:n], 1-c.Rank(), 0)
		}
	}
	return err
}

func allreduce(r *rank, n, calls int) (err error) {
	for i := 0; i < calls && err == nil; i++ {
		err = skein.Allreduce(r.comm, r.dst[:n], r.src[:n], skein.Sum)
	}
	return err
}

func orderedPhase(r *rank, n, calls int) (err error) {
	for i := 0; i < calls && err == nil; i++ {
		err = r.onePhase(n)
	}
	return err
}

func (r *rank) onePhase(n int) error {
	if err := r.phases.Begin(); err != nil {
		return err
	}
	if err := phase.Append(r.phases.To(1-r.comm.Rank()), r.src[:n]...); err != nil {
		return err
	}
	if err := r.phases.Send(); err != nil {
		return err
	}
	for m, err := range r.phases.Messages() {
		if err == nil {
			err = phase.ReadInto(r.dst[:n], m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
