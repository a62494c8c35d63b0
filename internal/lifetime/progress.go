package lifetime

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// The timer of a [Progress] fires after a sixteenth of the time for which nothing has moved, within these limits.
	shortestInterval, longestInterval = 500 * time.Microsecond, 16 * time.Millisecond
	// A burst of polls ends once nothing has moved for quietTime, and after longestBurst in any case.
	quietTime, longestBurst = 30 * time.Microsecond, 2 * time.Millisecond
)

// Progress moves transfers on while the program works, on a transport that moves data only inside its calls, as MPI
// does. A timer polls the transport in short bursts, so no core is spent on waiting. The methods of a nil Progress do
// nothing.
type Progress struct {
	comm      *Comm
	poll      func()
	transfers atomic.Int32
	quickest  atomic.Int64 // the shortest time that a poll has taken, which is that of one with nothing to do

	mu       sync.Mutex
	timer    *time.Timer
	interval time.Duration // that the timer was last set to, or 0 if it is not running
	moved    time.Time     // when a transfer last began, or a poll last moved data
}

// NewProgress makes a Progress for c, whose transport poll enters without waiting. It returns nil if no second
// goroutine may do that.
func NewProgress(c *Comm, poll func()) *Progress {
	if !c.concurrent {
		return nil
	}
	p := &Progress{comm: c, poll: poll}
	p.quickest.Store(int64(quietTime))
	for range 3 { // Later polls may all have work to do.
		start := time.Now()
		poll()
		p.quickest.Store(min(p.quickest.Load(), int64(time.Since(start))))
	}
	return p
}

// Begin has the transport polled in the background, until the matching End or until the communicator is closed.
func (p *Progress) Begin() {
	if p == nil {
		return
	}
	p.transfers.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.moved = time.Now(); p.interval == shortestInterval {
		return
	}
	if p.interval = shortestInterval; p.timer == nil {
		p.timer = time.AfterFunc(p.interval, p.tick)
	} else {
		p.timer.Reset(p.interval)
	}
}

// End follows a Begin.
func (p *Progress) End() {
	if p != nil {
		p.transfers.Add(-1)
	}
}

func (p *Progress) tick() {
	moved := p.transfers.Load() > 0 && p.Burst()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transfers.Load() == 0 || p.comm.Closed() {
		p.interval = 0
		return
	}
	if moved {
		p.moved = time.Now()
	}
	p.interval = min(max(time.Since(p.moved)/16, shortestInterval), longestInterval)
	p.timer.Reset(p.interval)
}

// Burst polls for as long as that moves data, and reports whether it did. MPI does not say so, but such a poll takes
// several times as long as one with nothing to do. Burst gives way to any call that is in the transport already.
func (p *Progress) Burst() (moved bool) {
	if p == nil || !p.comm.Acquire() {
		return false
	}
	defer p.comm.Release()
	start := time.Now()
	var before, busy time.Duration // since start: when this poll began, and when the last slow one ended
	for polls := 0; before-busy < quietTime && before < longestBurst && p.alone(); polls++ {
		p.poll()
		after := time.Since(start)
		took, quickest := after-before, time.Duration(p.quickest.Load())
		if took < quickest {
			p.quickest.Store(int64(took))
		} else if took > 4*quickest+time.Microsecond {
			busy = after
			moved = moved || polls > 0 || took > quietTime // The first poll may be slow only because the caches are cold.
		}
		before = after
	}
	return moved
}

// alone reports whether the communicator is open, and the caller's is the only call on it.
func (p *Progress) alone() bool {
	c := p.comm
	return c.inFlight.Load() == 1 && c.outsideCollective() && c.Queue.Idle() && !c.Closed()
}
