package ranktest

import (
	"runtime"
	"slices"
	"strings"
	"time"
)

// Goroutine lets a test wait until another goroutine is inside a call, where a sleep would only make that likely.
type Goroutine struct{ header string }

// ThisGoroutine is the calling goroutine.
func ThisGoroutine() Goroutine {
	buf := make([]byte, 64)
	header, _, _ := strings.Cut(string(buf[:runtime.Stack(buf, false)]), "[")
	return Goroutine{header + "["}
}

// AwaitIn returns once g's stack trace holds one of the texts, or g has ended.
func (g Goroutine) AwaitIn(texts ...string) {
	for buf := make([]byte, 64<<10); ; {
		runtime.Gosched()
		n := runtime.Stack(buf, true)
		if n == len(buf) {
			buf = make([]byte, 4*n)
			continue
		}
		_, trace, alive := strings.Cut(string(buf[:n]), "\n\n"+g.header)
		trace, _, _ = strings.Cut(trace, "\n\n")
		if !alive || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(trace, text) }) {
			return
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// AwaitBlocked returns once g is in a transport, between two polls of one, or waiting on a channel, or has ended.
func (g Goroutine) AwaitBlocked() {
	g.AwaitIn("/internal/transport/local.", "/internal/transport/mpi.", "lifetime.(*Backoff)", "chan receive")
}
