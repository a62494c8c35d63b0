package halo

import (
	"errors"
	"math"
	"time"

	"github.com/skein-hpc/skein"
)

// A method's trial ends after trialRounds exchanges, or once it has had both
// leastRounds of them and trialTime.
const (
	leastRounds = 3
	trialRounds = 12
	trialTime   = 30 * time.Millisecond
)

// quickest times each method that can be built, and keeps the best. It compares the slowest rank's times, so that
// all ranks choose alike.
func quickest(s *setup, build builder) (exchanger, Method, error) {
	var (
		best     exchanger
		chosen   Method
		bestTime time.Duration
		refusal  error
	)
	for m := Runs; m <= Pack; m++ {
		x, err := build(s, m)
		if err != nil {
			refusal = err
			continue
		}
		took, err := trial(s.comm, x)
		if err == nil && (best == nil || took < bestTime) {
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

func closeIfAny(x exchanger) error {
	if x == nil {
		return nil
	}
	return x.close()
}

// trial returns the shortest time of several exchanges. The first few are slow: they touch new pages, and may try
// compression that does not pay.
func trial(c *skein.Comm, x exchanger) (time.Duration, error) {
	var w stopwatch
	least, total := time.Duration(math.MaxInt64), time.Duration(0)
	for round := 0; round < trialRounds && (round < leastRounds || total < trialTime); round++ {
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
