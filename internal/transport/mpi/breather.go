//go:build cgo && linux

package mpi

import (
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

// breather keeps a goroutine that does little but call MPI from looking stuck to
// Go's monitor thread. After 10 ms without a visit to the scheduler, the monitor
// takes the goroutine's processor and then wakes every 20 µs for a while, on a core
// that some rank needs. That made long messages a third slower.
//
// A nil breather does nothing, which suits threads that belong to a C program.
type breather struct {
	start time.Time
	due   atomic.Int64 // since start
	work  atomic.Int64 // since the clock was read, in bytes
}

const (
	breathInterval = 4 * time.Millisecond
	// The clock is read after this many bytes, with a call counting as callBytes more.
	bytesPerReading = 64 << 10
	callBytes       = 1 << 10
)

func newBreather() *breather {
	// With one processor, the monitor takes it from every call that lasts 20 µs.
	if runtime.GOMAXPROCS(0) == 1 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(2)
	}
	return &breather{start: time.Now()}
}

// before comes where a rank is about to wait for some bytes, so that the time is not missed.
func (b *breather) before(bytes int) {
	if b != nil && b.work.Add(int64(bytes)+callBytes) >= bytesPerReading {
		b.breathe()
	}
}

func (b *breather) breathe() {
	b.work.Store(0)
	if now := time.Since(b.start); int64(now) >= b.due.Load() {
		b.due.Store(int64(now + breathInterval))
		runtime.Gosched()
	}
}
