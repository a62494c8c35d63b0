package lifetime

import (
	"runtime"
	"time"
)

// SpinTime is how long a [Backoff] only yields the processor, before it starts to sleep.
const SpinTime = 200 * time.Microsecond

const longestSleep = time.Millisecond

// Backoff paces a loop that polls, so that a short wait stays quick and a long one costs little.
// Its clock starts at its first use. The zero value is ready to use.
type Backoff struct{ since time.Time }

// Waited is the time since b's first use.
func (b *Backoff) Waited() time.Duration {
	if b.since.IsZero() {
		b.since = time.Now()
	}
	return time.Since(b.since)
}

// Pause yields, or after [SpinTime] sleeps for a sixteenth of the time waited, up to a millisecond.
func (b *Backoff) Pause() {
	if waited := b.Waited(); waited < SpinTime {
		runtime.Gosched()
	} else {
		time.Sleep(min(waited/16, longestSleep))
	}
}
