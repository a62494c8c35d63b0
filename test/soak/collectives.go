package main

import (
	"fmt"
	"math"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
)

func sum[T codec.Float](s *step) error {
	c, within := s.c, skein.Within(s.bound)
	n, root, first := s.length(0, 0), s.random.IntN(c.Size()), 0
	src, dst := values[T](s, c.Rank(), n), make([]T, n)
	s.maybeDelay(0)
	var err error
	switch s.random.IntN(4) {
	case 0:
		err = skein.Allreduce(c, dst, src, skein.Sum, within)
	case 1:
		dst, err = src, skein.Allreduce(c, src, src, skein.Sum, within)
	case 2:
		if c.Rank() != root {
			dst = nil
		}
		err = skein.Reduce(c, dst, src, skein.Sum, root, within)
	default:
		first = n * c.Rank() / c.Size()
		dst = dst[first : n*(c.Rank()+1)/c.Size()]
		err = skein.ReduceScatter(c, dst, src, skein.Sum, within)
	}
	if err != nil {
		return err
	}
	return checkSum(s, dst, first)
}

// checkSum checks that got is the sum of the ranks' streams, from the given value on.
func checkSum[T codec.Float](s *step, got []T, first int) error {
	roundoff := map[int]float64{4: 0x1p-24, 8: 0x1p-53}[memory.SizeOf[T]()]
	for i := range got {
		var exact, size float64
		for rank := range s.c.Size() {
			x := float64(value[T](s, rank, first+i))
			exact, size = exact+x, size+math.Abs(x)
		}
		// The reference sum rounds too.
		if err := s.check(i, float64(got[i]), exact, s.allowed(size)+float64(s.c.Size())*(roundoff+0x1p-53)*size); err != nil {
			return err
		}
	}
	return nil
}

func move[T codec.Float](s *step) error {
	c, me, within := s.c, s.c.Rank(), skein.Within(s.bound)
	root, call := s.random.IntN(c.Size()), s.random.IntN(5)
	var src, dst skein.Parts[T]
	for to := range c.Size() {
		src.Counts = append(src.Counts, s.length(me, to))
		src.Values = append(src.Values, values[T](s, me*c.Size()+to, s.length(me, to))...)
	}
	// Gatherv and Allgatherv send a single part, the one made for rank 0.
	own, addressee := src.Values[:src.Counts[0]], 0
	s.maybeDelay(0)
	var err error
	switch call {
	case 0:
		buf := values[T](s, me, s.length(0, 0))
		if err := skein.Bcast(c, buf, root, within); err != nil {
			return err
		}
		return checkMoved(s, buf, root, len(buf))
	case 1:
		got, err := skein.Scatterv(c, nil, src, root, within)
		if err != nil {
			return err
		}
		return checkMoved(s, got, root*c.Size()+me, s.length(root, me))
	case 2:
		if err = skein.Gatherv(c, &dst, own, root, within); me != root {
			return err
		}
	case 3:
		err = skein.Allgatherv(c, &dst, own, within)
	default:
		addressee, err = me, skein.Alltoallv(c, &dst, src, within)
	}
	if err != nil {
		return err
	}
	if len(dst.Counts) != c.Size() {
		return fmt.Errorf("%d parts arrived from %d ranks", len(dst.Counts), c.Size())
	}
	for from, got := range dst.All() {
		if err := checkMoved(s, got, from*c.Size()+addressee, s.length(from, addressee)); err != nil {
			return fmt.Errorf("from rank %d: %w", from, err)
		}
	}
	return nil
}
