package engine

import (
	"math"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Inherit takes over the measurements of an earlier job, if there is one, so that [Job.Measure] need not repeat them.
// Only rank 0's call matters.
func (j *Job) Inherit(earlier *Job) {
	if earlier != nil && earlier.measured {
		j.selector.SetGuess(earlier.selector.Guess(), 1)
		j.measured = true
	}
}

// Measure gives the selector its first guess of the link: rank 0 times a few short messages to the last host, and tells
// the other ranks. It is collective, and comes before any call. It does nothing unless the selector needs the guess, in
// mode Auto, or the report does, in mode Always.
func (j *Job) Measure(world transport.Comm) error {
	hosts, selects := world.Hosts(), j.settings.Mode == config.Auto
	if !selects && (j.settings.Mode != config.Always || j.counters == nil) || hosts.Count() == 1 {
		return nil
	}
	block := j.pool.Take(longestProbe)
	guess := j.selector.Guess()
	switch p := (probe{world, hosts.Members[hosts.Count()-1][0], block.Bytes, j.counters}); world.Rank() {
	case 0:
		if !j.measured {
			if err := timeLink(&guess, p.best); err != nil {
				return err
			}
		}
		if err := world.Send(nil, p.peer, probeTag); err != nil {
			return err
		}
	case p.peer:
		if err := p.answer(); err != nil {
			return err
		}
	}
	shared := memory.View[selector.Guess](block.Bytes)[:1]
	guess.Workers = float64(j.Workers())
	shared[0] = guess
	if err := plain.New(world).Bcast(memory.Bytes(shared), 0); err != nil {
		return err
	}
	if j.link = shared[0].Link; selects {
		j.selector.SetGuess(shared[0], hosts.Most)
		j.measured = true
	}
	block.Release()
	return nil
}

const (
	probeTag = 0
	// Probes grow until they are longestProbe bytes long, or take enoughTime seconds.
	shortestProbe, longestProbe = 16 << 10, 256 << 10
	enoughTime                  = 0.5e-3
	// Twice the bytes should take less than this many times as long.
	steepest = 4
)

// probe times round trips, in which some bytes go one way and one byte comes back. An empty message ends them.
type probe struct {
	t        transport.Comm
	peer     int
	buf      []byte
	counters *report.Counters
}

func (p probe) answer() error {
	for {
		status, err := p.t.Recv(p.buf, 0, probeTag)
		if err != nil || status.Bytes == 0 {
			return err
		}
		if err := p.t.Send(p.buf[:1], 0, probeTag); err != nil {
			return err
		}
	}
}

// best is the least time of several round trips.
func (p probe) best(bytes, trips int) (float64, error) {
	least := math.Inf(1)
	for range trips {
		start := time.Now()
		if err := p.t.Send(p.buf[:bytes], p.peer, probeTag); err != nil {
			return 0, err
		}
		if _, err := p.t.Recv(p.buf, p.peer, probeTag); err != nil {
			return 0, err
		}
		least = min(least, time.Since(start).Seconds())
		p.counters.AddProbes(int64(bytes))
	}
	return least, nil
}

// timeLink takes the rate from the difference between two lengths, which leaves out the latency, and whatever a
// shaped link lets through at once. best is as [probe.best].
func timeLink(m *selector.Guess, best func(bytes, trips int) (float64, error)) error {
	short, err := best(1, 6)
	bytes, before, last := shortestProbe/2, short, short
	for err == nil && bytes < longestProbe {
		trips := 2
		if last >= short+enoughTime && bytes > shortestProbe {
			if last < steepest*before {
				break
			}
			trips = 1 // The link's burst has just run out, or a rank lost its core. A longer trip tells which.
		}
		bytes, before = 2*bytes, last
		last, err = best(bytes, trips)
	}
	mean := max(last-short, last/8) / float64(bytes)
	m.Latency, m.Link = short/2, min(max((last-before)/float64(bytes/2), mean), 1.25*mean)
	return err
}
