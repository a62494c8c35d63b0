package history

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/series"
)

const (
	small = 512 << 10
	// Without history a series shrinks by a fifth.
	gained = 3
)

var drift = signal{1, 1024}

func TestNothingIsTakenUntilItIsUsed(t *testing.T) {
	w := newWorld(t, 64<<20, 64<<20, 64<<20)
	w.wantRatio(gained, 20, func(step int) { w.pass(0, 1, drift, step) })
	idle := w.ranks[2]
	for range 1000 {
		idle.cache.Poll()
	}
	if idle.cache.Memory() > 0 || idle.allocated > 0 || idle.probed {
		t.Errorf("an idle rank counts %d bytes, allocated %d, and probed: %t", idle.cache.Memory(), idle.allocated, idle.probed)
	}
	if taken := w.ranks[0].cache.Memory(); taken > 1<<20 {
		t.Errorf("20 short frames took %d bytes", taken)
	}
}

func TestOneWayStreamsWrap(t *testing.T) {
	for _, limits := range [][]int{{small, small}, {small, 64 << 20}, {64 << 20, small}} {
		w := newWorld(t, limits...)
		w.wantRatio(10, 600, func(step int) { w.pass(0, 1, drift, step) })
		if left := w.wind(); left > 0 {
			t.Errorf("with limits of %v, %d entries are left", limits, left)
		}
	}
}

func TestAStreamThatIsWellPredictedTakesLittleMemory(t *testing.T) {
	w := newWorld(t, 64<<20, 64<<20)
	w.wantRatio(10, 6000, func(step int) { w.pass(0, 1, drift, step) })
	for _, r := range w.ranks {
		if s := &r.cache.store; s.reuse.now*series.PageBytes < 16<<20 || s.pages.made*series.PageBytes > 5<<20 {
			t.Errorf("%d pages were made for %d that passed", s.pages.made, s.reuse.now)
		}
	}
}

func TestWholeRepeatsTakeNoMoreMemory(t *testing.T) {
	w := newWorld(t, 64<<20, 64<<20)
	w.send(0, 1, drift, 0) // One that is never read must not stand for those that are.
	w.wantRatio(300, 400, func(int) { w.pass(0, 1, drift, 0) })
	if pages := w.ranks[0].cache.store.pages.used; pages > 10 {
		t.Errorf("%d pages are in use", pages)
	}
}

func TestWhatComesBackIsARepeat(t *testing.T) {
	w := newWorld(t, small, small)
	for key := range 200 {
		w.pass(0, 1, signal{key, 1024}, 0)
		back := w.send(1, 0, signal{key, 1024}, 0)
		if w.receive(back); len(back.body) == 0 || len(back.body) > 100 {
			t.Fatalf("echo %d has %d bytes", key, len(back.body))
		}
	}
}

func TestFramesOnAConnectionDoNotWaitForAcks(t *testing.T) {
	const burst = 4
	for name, w := range map[string]*world{"ample memory": newWorld(t, 8<<20, 8<<20), "memory that wraps": newWorld(t, 2<<20, 2<<20)} {
		w.connect()
		lone := 0
		w.wantRatio(gained, 200, func(round int) { // Only the first frame of a burst has a parent that has been read.
			var frames []frame
			for step := range burst {
				frames = append(frames, w.send(0, 1, signal{round, 1024}, step))
			}
			for _, f := range frames {
				w.receive(f)
			}
			w.receive(w.send(1, 0, drift, round))
			lone += len(w.batches)
			w.deliverAll()
		})
		if lone > 20 && name == "ample memory" {
			t.Errorf("%s: notices travelled alone %d times", name, lone)
		}
	}
}

func TestValuesThatMoveAreStillPredicted(t *testing.T) {
	for _, count := range []int{100, 1000, 8000} {
		w := newWorld(t, 8<<20, 8<<20)
		w.wantRatio(gained, 100, func(step int) {
			w.pass(0, 1, signal{churning, count}, step)
			w.pass(0, 1, signal{churning + 1, count}, step)
		})
	}
}

// Frames that cross cannot carry each other's acks in time, and moved values have no older parents to fall back on.
func TestValuesThatMoveArePredictedInAnExchange(t *testing.T) {
	w := newWorld(t, 8<<20, 8<<20)
	w.wantRatio(3*gained, 100, func(step int) {
		there, back := w.send(0, 1, signal{churning, 1000}, step), w.send(1, 0, signal{churning + 1, 1000}, step)
		w.receive(there)
		w.receive(back)
		w.deliverAll()
	})
}

// The writer then sends only frames without history, until the reader answers.
func TestHistoryResumesAfterABurstHasFilledIt(t *testing.T) {
	for burst := 30; burst < 100; burst += 7 {
		w := newWorld(t, small, small)
		for round := range 4 {
			var frames []frame
			for key := range burst {
				frames = append(frames, w.send(0, 1, signal{100*round + key, 1024}, 0))
			}
			for _, f := range frames {
				w.receive(f)
			}
			w.deliverAll()
		}
		w.wantRatio(gained, 300, func(step int) { w.pass(0, 1, signal{1, 4000}, step) })
	}
}

func TestAPeerThatFallsSilentKeepsOnlyItsShare(t *testing.T) {
	w := newWorld(t, small, small, small)
	for key := range 20 {
		w.pass(0, 2, signal{key, 1024}, 0)
	}
	w.wantRatio(gained, 600, func(step int) { w.pass(0, 1, signal{step / 30, 1024}, step) })
}

func TestAPeerThatNeverReadsLeavesRoomForOthers(t *testing.T) {
	w := newWorld(t, small, small, small)
	var late []frame
	for step := range 200 {
		late = append(late, w.send(0, 2, drift, step))
	}
	w.wantRatio(gained, 200, func(step int) { w.pass(0, 1, drift, step) })
	for _, f := range slices.Backward(late) {
		w.receive(f)
	}
	w.wantRatio(gained, 200, func(step int) { w.pass(0, 2, drift, step) })
}

func TestHistoryDoesWithTheMemoryThatItGets(t *testing.T) {
	w, slabs := newWorld(t, 64<<20, 64<<20), 0
	w.ranks[0].cache.store.allocate = func(bytes int) []byte {
		if slabs++; slabs > 2 {
			return nil
		}
		return onHeap(bytes)
	}
	w.wantRatio(gained, 400, func(step int) { w.pass(0, 1, drift, step) })
	if slabs != 3 {
		t.Errorf("it asked for %d slabs", slabs)
	}
}

func liveHeap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestAThousandPeersShareTheLimit(t *testing.T) {
	const peers, limit = 1000, 64 << 20
	for name, twoWay := range map[string]bool{"one way": false, "both ways": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, append([]int{limit}, slices.Repeat([]int{256 << 10}, peers)...)...)
			w.wantRatio(10, 10, func(step int) {
				for peer := 1; peer <= peers; peer++ {
					if w.pass(0, peer, signal{peer, 1024}, step); twoWay {
						w.pass(peer, 0, signal{-peer, 1024}, step)
					}
				}
			})
			root := w.ranks[0].cache
			counted, with := root.Memory(), liveHeap()
			*root, w.coders = Cache{}, coders{}
			heap := with - liveHeap()
			if t.Logf("the ratio is %.2f, with %d bytes counted and %d of the heap", w.ratio(), counted, heap); heap > counted || heap < limit*3/4 {
				t.Error("the heap should be under the count, and near the limit")
			}
			runtime.KeepAlive(w)
		})
	}
}

// Entries keep their lists of pages, so the most memory is taken once each has been a long one.
func TestAnEntryTakesNoMoreThanItCountsFor(t *testing.T) {
	const longestPiece = 186 << 10
	l, before := New(&rank{world: &world{}}, 0, 64<<20, onHeap), liveHeap()
	l.store.grow()
	for i := 0; l.store.entries.left() > 0; i++ {
		p := l.peer(i % 1000)
		for _, bytes := range []int{longestPiece / 2, longestPiece - series.PageBytes, longestPiece} {
			e := l.store.take(p, id(i), series.PagesFor(bytes))
			l.store.withdraw(e)
			l.store.free(e)
		}
		e := l.store.take(p, id(i), 1)
		e.Bytes = i
		l.store.publish(e)
		p.notify(ack(e.id()), 1)
	}
	if heap := liveHeap() - before; heap > l.Memory() {
		t.Errorf("%d entries take %d bytes, and count for %d", l.store.entries.made, heap, l.Memory())
	}
}

func TestDisagreementIsAnError(t *testing.T) {
	spoil := func(s *store) {
		for _, e := range s.names.all() {
			for _, page := range e.Pages {
				page[7] ^= 1 << 30
			}
		}
	}
	for name, c := range map[string]struct {
		stride, rank int
		fault        func(*store)
	}{
		"the reader's parents differ":   {1, 1, spoil},
		"the writer's parents differ":   {1, 0, spoil},
		"the reader's original differs": {0, 1, spoil},
		"the reader has no parents":     {1, 1, func(s *store) { clear(s.names.slots) }},
	} {
		w := newWorld(t, small, small)
		w.wantRatio(gained, 20, func(step int) { w.pass(0, 1, drift, c.stride*step) })
		c.fault(&w.ranks[c.rank].cache.store)
		if err := w.tryReceive(w.send(0, 1, drift, c.stride*20)); err == nil || !strings.Contains(err.Error(), "disagree") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func TestAFrameIsReadOnce(t *testing.T) {
	w := newWorld(t, small, small)
	f := w.send(0, 1, drift, 0)
	if w.receive(f); !errors.Is(w.tryReceive(f), errHead) {
		t.Error("it was read again")
	}
}

// Damage that is not refused has missed the values, which the world checks.
func TestDamagedFramesNeverGiveWrongValues(t *testing.T) {
	const trials = 300
	rng, refused := rand.New(rand.NewPCG(1, 6)), 0
	for range trials {
		w, s := newWorld(t, small, small), signal{1, 128}
		steps := rng.IntN(6)
		for step := range steps {
			w.pass(0, 1, s, step)
			w.pass(1, 0, s, -step)
		}
		f := w.send(0, 1, s, steps)
		if rng.IntN(4) == 0 {
			f.body = f.body[:rng.IntN(len(f.body))]
		} else {
			f.body[rng.IntN(min(4<<rng.IntN(9), len(f.body)))] ^= 1 << rng.IntN(8)
		}
		if w.tryReceive(f) != nil {
			refused++
		}
		w.audit()
	}
	if refused < trials/2 {
		t.Errorf("only %d of %d were refused", refused, trials)
	}
}
