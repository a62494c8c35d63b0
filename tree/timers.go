package tree

import (
	"errors"
	"time"

	"github.com/skein-hpc/skein/gpu"
)

// Timers is the time that one rank has spent on a tree's operations.
type Timers struct {
	// Host is the time inside Run, Start, Finish and ExchangeSizes.
	Host time.Duration
	// Device is the time that streams spent on the work that Queue gave them.
	Device time.Duration
}

// SetTiming starts or stops the timers, which are off at first. It is not collective.
func (t *Tree) SetTiming(on bool) { t.timing.Store(on) }

// TakeTimers returns the times since it was last called, and resets them. It
// waits for timed work that is queued on a device, and is not collective.
func (t *Tree) TakeTimers() (Timers, error) {
	times := Timers{Host: time.Duration(t.hostTime.Swap(0))}
	if t.device == nil {
		return times, nil
	}
	var err error
	times.Device, err = t.device.clock.read()
	return times, failed("TakeTimers", err)
}

func (t *Tree) now() time.Time {
	if !t.timing.Load() {
		return time.Time{}
	}
	return time.Now()
}

func (t *Tree) addHostTime(start time.Time) {
	if !start.IsZero() {
		t.hostTime.Add(int64(time.Since(start)))
	}
}

// deviceClock times queued work with a ring of events. When the ring is full,
// the caller waits for the oldest.
type deviceClock struct {
	laps            [64]struct{ start, end *gpu.Event }
	oldest, pending int
	total           time.Duration
}

// measure times the work that queue gives a stream.
func (c *deviceClock) measure(d *gpu.Device, s *gpu.Stream, queue func() error) (err error) {
	if err := c.collect(len(c.laps) - 1); err != nil {
		return err
	}
	lap := &c.laps[(c.oldest+c.pending)%len(c.laps)]
	for _, event := range []**gpu.Event{&lap.start, &lap.end} {
		if *event == nil {
			if *event, err = gpu.NewEvent(d); err != nil {
				return err
			}
		}
	}
	if err := s.Record(lap.start); err != nil {
		return err
	}
	if err := queue(); err != nil {
		return err
	}
	if err := s.Record(lap.end); err != nil {
		return err
	}
	c.pending++
	return nil
}

// collect adds the oldest laps to the total, waiting for them if need be, until at most pending are left.
func (c *deviceClock) collect(pending int) error {
	for ; c.pending > pending; c.pending-- {
		lap := c.laps[c.oldest]
		elapsed, err := lap.end.Since(lap.start)
		if err != nil {
			return err
		}
		c.total += elapsed
		c.oldest = (c.oldest + 1) % len(c.laps)
	}
	return nil
}

func (c *deviceClock) read() (time.Duration, error) {
	err := c.collect(0)
	total := c.total
	c.total = 0
	return total, err
}

// close frees the events. The total can still be read.
func (c *deviceClock) close() error {
	err := c.collect(0)
	c.pending = 0
	for _, lap := range c.laps {
		for _, event := range []*gpu.Event{lap.start, lap.end} {
			if event != nil {
				err = errors.Join(err, event.Close())
			}
		}
	}
	return err
}
