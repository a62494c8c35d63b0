package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

var bounds = []codec.Bound{{}, codec.Abs(1e-3), codec.Rel(1e-4), codec.Pointwise(1e-5)}

// step is one random operation. Every rank can compute all ranks' inputs to it, and so check its results.
type step struct {
	c      *skein.Comm
	random *rand.Rand // the same sequence on all ranks
	key    int
	bound  codec.Bound
}

// hash is a random number that any rank can compute at any time.
func (s *step) hash(a, b int) int {
	var source rand.PCG
	source.Seed(uint64(s.key)<<32+uint64(a), uint64(b))
	return int(source.Uint64() >> 33)
}

// length is the number of values between two ranks: up to 256 Ki, and as often small as large.
func (s *step) length(from, to int) int {
	h := s.hash(from+1000, to)
	return h / 19 % (1 << (h % 19))
}

// maybeDelay sleeps for up to 20 ms, one time in 20, to make this rank a slow one.
func (s *step) maybeDelay(occasion int) {
	if h := s.hash(s.c.Rank()+2000, occasion); h%20 == 0 {
		time.Sleep(time.Duration(h%20011) * time.Microsecond)
	}
}

// value is the i-th value of a numbered stream of test data. It lies in [-1, 1], and the step's key makes the
// stream smooth, noisy or sparse.
func value[T codec.Float](s *step, stream, i int) T {
	x := math.Sin(float64(i)/300 + float64(s.key+stream))
	switch s.key % 4 {
	case 0:
		x *= float64(s.hash(stream, i)) / (1 << 31)
	case 1:
		x = max(x-0.5, 0)
	}
	return T(x)
}

func values[T codec.Float](s *step, stream, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = value[T](s, stream, i)
	}
	return x
}

// allowed is the error that the bound permits on a value, or a sum, of this magnitude.
func (s *step) allowed(magnitude float64) float64 {
	switch s.bound.Kind() {
	case codec.KindRel:
		return 2 * s.bound.Value()
	case codec.KindPointwise:
		return magnitude * s.bound.Value()
	default:
		return s.bound.Value()
	}
}

func (s *step) check(i int, got, want, tolerance float64) error {
	if math.Abs(got-want) <= tolerance {
		return nil
	}
	return fmt.Errorf("value %d is %v, not within %v of %v (bound %v)", i, got, tolerance, want, s.bound)
}

// checkMoved checks that got is the first n values of a stream.
func checkMoved[T codec.Float](s *step, got []T, stream, n int) error {
	if len(got) != n {
		return fmt.Errorf("%d values arrived, not %d", len(got), n)
	}
	for i, x := range got {
		want := float64(value[T](s, stream, i))
		if err := s.check(i, float64(x), want, s.allowed(math.Abs(want))); err != nil {
			return err
		}
	}
	return nil
}
