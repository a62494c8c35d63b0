package halo

import (
	"errors"
	"math"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
)

// A method's trial ends after trialRounds exchanges, or once it has had both
// leastRounds of them and trialTime. It also ends after leastRounds if the method
// has taken over twice as long as an earlier one.
const (
	leastRounds = 3
	trialRounds = 12
	trialTime   = 30 * time.Millisecond
)

// likelyMethod chooses between two methods that map no memory, by figures that are the same on all ranks. Runs copies
// each ghost once where Pack copies it three times, but Runs sends more messages, and the padding between regions.
func (a *Array[T]) likelyMethod(s *setup) Method {
	const bytesPerRegion = 2048 // Runs is the quicker once the mean surface region is this long
	l := a.layout
	var owned, interior Point
	for k := range owned {
		owned[k] = max(l.size[k]/l.ranks[k], 1)
		interior[k] = max(owned[k]-2*l.depth[k], 0)
	}
	surface := (owned.product() - interior.product()) * a.fields * memory.SizeOf[T]()
	if surface < bytesPerRegion*signCount(l.dims) && l.comm.Size() > 1 || s.bound.Kind() == codec.KindRel && a.fields > 1 {
		return Pack
	}
	return Runs
}

// quickest times each method that can be built, and keeps the best. It compares the slowest rank's times, so that
// all ranks choose alike.
func quickest(s *setup, build builder) (exchanger, Method, error) {
	var (
		best     exchanger
		chosen   Method
		bestTime = time.Duration(math.MaxInt64)
		refusal  error
	)
	for _, m := range []Method{OneSided, Shift, Runs, Views, Pack} { // The likely best come first, to cut the others' trials short.
		if m == OneSided && spansHosts(s.comm) {
			continue // A trial cannot see that it overlaps no work there, and never compresses.
		}
		x, err := build(s, m)
		if err != nil {
			refusal = err
			continue
		}
		took, err := trial(s.comm, x, bestTime)
		if err == nil && took < bestTime {
			best, x, chosen, bestTime = x, best, m, took
		}
		if err = errors.Join(err, closeIfAny(x)); err != nil {
			return nil, Auto, errors.Join(err, closeIfAny(best))
		}
	}
	if best == nil {
		return nil, Auto, refusal
	}
	return best, chosen, nil
}

func spansHosts(c *skein.Comm) bool {
	for rank := range c.Size() {
		if c.Host(rank) != c.Host(0) {
			return true
		}
	}
	return false
}

func closeIfAny(x exchanger) error {
	if x == nil {
		return nil
	}
	return x.close()
}

// trial returns the shortest time of several exchanges. The first few are slow: they touch new pages, and may try
// compression that does not pay.
func trial(c *skein.Comm, x exchanger, best time.Duration) (time.Duration, error) {
	var w stopwatch
	least, total := time.Duration(math.MaxInt64), time.Duration(0)
	for round := 0; round < trialRounds && (round < leastRounds || total < trialTime && least/2 < best); round++ {
		began := time.Now()
		if err := x.start(&w); err != nil {
			return 0, err
		}
		if err := x.finish(&w); err != nil {
			return 0, err
		}
		took, err := skein.AllreduceValue(c, time.Since(began), skein.Max)
		if err != nil {
			return 0, err
		}
		least, total = min(least, took), total+took
	}
	return least, nil
}
