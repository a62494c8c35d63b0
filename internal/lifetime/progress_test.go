package lifetime

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The test's clock is synctest's, which moves only by the sleeps here.
func TestProgressPollsOnlyWhileItIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Comm{concurrent: true}
		var polls, pieces atomic.Int64
		p := NewProgress(c, func() {
			if polls.Add(1); pieces.Add(-1) >= 0 {
				time.Sleep(50 * time.Microsecond)
			} else {
				time.Sleep(time.Microsecond)
			}
		})
		expect := func(when string, wait time.Duration, least, most int64) {
			t.Helper()
			polls.Store(0)
			if time.Sleep(wait); polls.Load() < least || polls.Load() > most {
				t.Errorf("%s: %d polls, want %d to %d", when, polls.Load(), least, most)
			}
		}
		p.Begin()
		expect("with nothing to move", time.Second, 100, 5000)
		pieces.Store(1000)
		if time.Sleep(100 * time.Millisecond); pieces.Load() > 0 {
			t.Errorf("%d of 1000 pieces have not moved in twice their time", pieces.Load())
		}
		c.Acquire()
		expect("during another call", time.Second, 0, 1)
		c.Release()
		p.End()
		expect("after End", time.Second, 0, 1)
		p.Begin()
		expect("after another Begin", time.Millisecond, 1, 100)
		c.closed.Store(true)
		expect("after Close", time.Second, 0, 1)
	})
}
