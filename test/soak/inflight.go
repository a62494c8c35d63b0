package main

import (
	"fmt"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

// pending is a sum that has been started.
type pending[T codec.Float] struct {
	step    step
	result  []T
	request skein.Request
}

// inFlight starts several non-blocking sums, and then makes a blocking call. Each rank completes the sums in an
// order of its own. Some ranks do so before the blocking call, and so depend on progress in the ranks that are
// blocked in it.
func inFlight[T codec.Float](s *step) error {
	sums := make([]pending[T], 1+s.random.IntN(6))
	for i := range sums {
		p := &sums[i]
		p.step = *s
		p.step.key, p.step.bound = s.key+1+i, bounds[s.random.IntN(len(bounds))]
		src := values[T](&p.step, s.c.Rank(), p.step.length(0, 0))
		if p.result = src; s.random.IntN(2) == 0 {
			p.result = make([]T, len(src))
		}
		p.step.maybeDelay(0)
		var err error
		if p.request, err = skein.Iallreduce(s.c, p.result, src, skein.Sum, skein.Within(p.step.bound)); err != nil {
			return err
		}
	}
	barrier := func(s *step) error { return s.c.Barrier() }
	first, second := []func(*step) error{barrier, sum[T], move[T]}[s.random.IntN(3)], func(s *step) error { return complete(s, sums) }
	if s.hash(s.c.Rank(), 2)%2 == 0 {
		first, second = second, first
	}
	if err := first(s); err != nil {
		return err
	}
	return second(s)
}

func complete[T codec.Float](s *step, sums []pending[T]) error {
	for k := range sums {
		i := (k + s.hash(s.c.Rank(), 3)) % len(sums)
		p := &sums[i]
		for polls := s.hash(s.c.Rank(), 4+i)%2 == 0; polls; {
			_, done, _ := p.request.Test() // Wait repeats the error.
			polls = !done
		}
		_, err := p.request.Wait()
		if err == nil {
			err = checkSum(&p.step, p.result, 0)
		}
		if err != nil {
			return fmt.Errorf("sum %d of %d in flight: %w", i, len(sums), err)
		}
	}
	return nil
}
