package engine

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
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
		j.selector.SetMachine(earlier.selector.Machine(), 1)
		j.measured = true
	}
}

// Measure has rank 0 time its link to the last host, and its codec, and tell the other ranks. It is collective, and
// comes before any call. It does nothing unless the selector needs the times, in mode Auto, or the report needs the
// link's, in mode Always.
func (j *Job) Measure(world transport.Comm) error {
	hosts, selects := world.Hosts(), j.settings.Mode == config.Auto
	if !selects && (j.settings.Mode != config.Always || j.counters == nil) || hosts.Count() == 1 {
		return nil
	}
	block := j.pool.Take(longestProbe)
	machine := j.selector.Machine()
	switch p := (probe{world, hosts.Members[hosts.Count()-1][0], block.Bytes, j.counters}); world.Rank() {
	case 0:
		if !j.measured && selects {
			machine.Exact, machine.Lossy = timeLevel(codec.Fast)
			machine.FastestExact, machine.FastestLossy = timeLevel(codec.Fastest)
		}
		if !j.measured {
			if err := p.timeLink(&machine); err != nil {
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
	shared := memory.View[selector.Machine](block.Bytes)[:1]
	machine.Workers = float64(j.Workers())
	shared[0] = machine
	if err := plain.New(world).Bcast(memory.Bytes(shared), 0); err != nil {
		return err
	}
	if j.link = shared[0].Link; selects {
		j.selector.SetMachine(shared[0], hosts.Most)
		j.measured = true
	}
	block.Release()
	return nil
}

const (
	probeTag = 0
	// Probes grow until they are longestProbe bytes long, or take enoughTime seconds.
	shortestProbe, longestProbe = 16 << 10, 2 << 20
	enoughTime                  = 2e-3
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

// best is the least time of several round trips. It makes fewer if they are slow.
func (p probe) best(bytes, trips int) (float64, error) {
	least := math.Inf(1)
	for trip := 0; trip < trips && (trip < 2 || float64(trip)*least < 3*enoughTime); trip++ {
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

// timeLink takes the rate from the difference between two lengths, which leaves out
// the latency, and whatever a shaped link lets through at once.
func (p probe) timeLink(m *selector.Machine) error {
	short, err := p.best(1, 16)
	bytes, before, last := shortestProbe/2, short, short
	for err == nil && bytes < longestProbe && (last < short+enoughTime || bytes < 2*shortestProbe) {
		bytes, before = 2*bytes, last
		last, err = p.best(bytes, 3)
	}
	mean := max(last-short, last/8) / float64(bytes)
	m.Latency, m.Link = short/2, min(max((last-before)/float64(bytes/2), mean), 1.25*mean)
	return err
}

// timeLevel times the codec at one level, on a smooth field with some noise.
func timeLevel(l codec.Level) (exact, lossy selector.Codec) {
	const count = 32 << 10
	values, rng := make([]float32, count), rand.New(rand.NewPCG(1, 1))
	for i := range values {
		values[i] = float32(i%512*(512-i%512))/4096 + rng.Float32()/8
	}
	src := memory.Bytes(values)
	return timeCodec(src, l, segment.Precision{}), timeCodec(src, l, segment.Precision{Tolerance: 1e-3})
}

func timeCodec(src []byte, l codec.Level, p segment.Precision) selector.Codec {
	dst, room := make([]byte, len(src)), make([]byte, 0, len(src)*5/4)
	e, best := executor.Executor{Width: 4, Level: l}, selector.Codec{Encode: math.Inf(1), Decode: math.Inf(1)}
	defer e.Release()
	for range 4 {
		start := time.Now()
		frames, _ := e.Encode(room, src, len(src), p)
		middle := time.Now()
		_ = e.Decode(dst, frames) // They were just written.
		best.Encode = min(best.Encode, cmp.Or(middle.Sub(start), 1).Seconds()/float64(len(src)))
		best.Decode = min(best.Decode, cmp.Or(time.Since(middle), 1).Seconds()/float64(len(src)))
	}
	return best
}
