package skein

import (
	"runtime"
	"time"
)

// patience paces a loop that polls, so that a short wait stays quick and a long one costs little.
type patience struct{ since time.Time }

const brief, longestPause = 200 * time.Microsecond, time.Millisecond

func (p *patience) waited() time.Duration {
	if p.since.IsZero() {
		p.since = time.Now()
	}
	return time.Since(p.since)
}

func (p *patience) pause() {
	if waited := p.waited(); waited < brief {
		runtime.Gosched()
	} else {
		time.Sleep(min(waited/16, longestPause))
	}
}
