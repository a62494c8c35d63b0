package history

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
)

const noticeTag = 100

// onRanks gives each goroutine rank a cache, and checks that closing it leaves no batch.
func onRanks(t *testing.T, ranks, limit int, main func(transport.Comm, *Cache) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := local.Run(ctx, ranks, local.Options{}, func(c transport.Comm) error {
		l := New(c, noticeTag, limit, onHeap)
		if err := main(c, l); err != nil {
			return err
		}
		err := l.Close()
		if _, left, _ := c.Probe(transport.AnySource, noticeTag, false); left {
			return errors.New("a batch is left")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// stream is one goroutine's end of a series.
type stream struct {
	coders
	signal
	values, got []float64
	body        []byte
	tally
}

func newStream(s signal) *stream {
	return &stream{signal: s, got: make([]float64, s.count), body: make([]byte, 16*s.count)}
}

func (s *stream) make(l *Cache, to, step int) []byte {
	s.values = s.at(s.values, step)
	body, outcome := s.write(l, s.body, s.values, Address{Peer: to}, 8*s.count)
	if s.plain, s.wire = s.plain+8*s.count, s.wire+len(body); outcome != Written {
		l.Poll()
		s.wire += 8 * s.count
	}
	return body
}

func (s *stream) open(l *Cache, body []byte, step int) error {
	if len(body) == 0 {
		l.Poll()
		return nil
	}
	err := s.read(l, s.got, body)
	if s.values = s.at(s.values, step); err == nil && !slices.Equal(s.got, s.values) {
		err = fmt.Errorf("step %d of %v has wrong values", step, s.signal)
	}
	return err
}

func TestManyGoroutinesShareALedger(t *testing.T) {
	const busy, goroutines, steps = 3, 4, 150
	var plain, wire atomic.Int64
	onRanks(t, busy+1, 2<<20, func(c transport.Comm, l *Cache) error {
		if c.Rank() == busy { // It never uses its cache.
			return nil
		}
		var group sync.WaitGroup
		errs, from, to := make([]error, goroutines), (c.Rank()+busy-1)%busy, (c.Rank()+1)%busy
		for g := range goroutines {
			group.Go(func() {
				s, in, from, to := newStream(signal{g, 512}), make([]byte, 8*512), from, to
				if g == 0 {
					from, to = to, from
				}
				for step := 0; step < steps && errs[g] == nil; step++ {
					status, err := c.Sendrecv(s.make(l, to, step), to, g, in, from, g)
					errs[g] = errors.Join(err, s.open(l, in[:status.Bytes], step))
					runtime.Gosched() // One that yielded in the mailbox might not run again before the others end.
				}
				plain.Add(int64(s.plain))
				wire.Add(int64(s.wire))
			})
		}
		group.Wait()
		return errors.Join(errs...)
	})
	ratio := float64(plain.Load()) / float64(wire.Load())
	if t.Logf("the ratio is %.2f", ratio); ratio < 2 {
		t.Fail()
	}
}

func TestFramesAreReadAfterClose(t *testing.T) {
	var caches [2]*Cache
	var last []byte
	const steps = 20
	onRanks(t, 2, small, func(c transport.Comm, l *Cache) (err error) {
		s, in, peer := newStream(drift), make([]byte, 8*drift.count), 1-c.Rank()
		for step := 0; step < steps && err == nil; step++ {
			status, failed := c.Sendrecv(s.make(l, peer, step), peer, 0, in, peer, 0)
			err = errors.Join(failed, s.open(l, in[:status.Bytes], step))
		}
		if caches[c.Rank()] = l; c.Rank() == 0 {
			last = s.make(l, peer, steps)
		}
		return err
	})
	s := newStream(drift)
	if err := s.open(caches[1], last, steps); err != nil || len(last) == 0 || len(last) > 8*drift.count/gained {
		t.Errorf("a frame of %d bytes gave the error %v", len(last), err)
	}
	if body := s.make(caches[0], 1, steps); len(body) > 0 {
		t.Error("a closed cache wrote a frame")
	}
}

// reentrant uses a cache from within the transport's calls, as MPI's progress hook may.
type reentrant struct {
	transport.Comm
	hook func()
}

func (r reentrant) Isend(buf []byte, to, tag int) (transport.Request, error) {
	r.hook()
	return r.Comm.Isend(buf, to, tag)
}

func (r reentrant) Mprobe(from, tag int, wait bool) (transport.Message, transport.Status, error) {
	r.hook()
	return r.Comm.Mprobe(from, tag, wait)
}

func TestTheTransportMayCallBack(t *testing.T) {
	w, calls := newWorld(t, small, small), 0
	inner, armed := &world{TB: t, ranks: w.ranks}, false
	for _, r := range w.ranks {
		r.cache.mail.world = reentrant{r, func() {
			if armed {
				armed, calls = false, calls+1
				inner.receive(inner.send(r.number, 1-r.number, signal{2, 200}, calls))
			}
		}}
	}
	w.wantRatio(gained, 200, func(step int) {
		armed = true
		w.pass(0, 1, drift, step)
	})
	if calls < 10 || inner.ratio() < 2 {
		t.Errorf("%d nested frames had a ratio of %.2f", calls, inner.ratio())
	}
}

func TestSteadyStreamsDoNotAllocate(t *testing.T) {
	var caches [2]*Cache
	var ready, over sync.WaitGroup
	ready.Add(len(caches))
	over.Add(1)
	onRanks(t, 2, small, func(c transport.Comm, l *Cache) (err error) {
		caches[c.Rank()] = l
		if ready.Done(); c.Rank() == 1 {
			over.Wait()
			return nil
		}
		defer over.Done()
		ready.Wait()
		s, step := newStream(drift), 0
		steps := func() {
			for end := step + 500; step < end && err == nil; step++ {
				err = s.open(caches[1], s.make(l, 1, step), step)
			}
		}
		// Maps are now and then rebuilt, as their keys change.
		if allocations := testing.AllocsPerRun(1, steps); allocations > 10 || s.ratio() < gained {
			t.Errorf("500 frames made %v allocations, at a ratio of %.2f", allocations, s.ratio())
		}
		return err
	})
}
