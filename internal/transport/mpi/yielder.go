//go:build cgo && linux

package mpi

import (
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

// yielder keeps a goroutine that does little but call MPI from looking stuck to Go's monitor thread. After 10 ms in
// which the goroutine has not entered the scheduler, the monitor takes its processor, and then wakes every 20 µs for a
// while on a core that some rank needs. That makes long messages a third slower.
//
// A nil yielder does nothing, which suits threads that belong to a C program.
type yielder struct {
	start time.Time
	due   atomic.Int64 // since start
	work  atomic.Int64 // since the clock was read, in bytes
}

const (
	yieldInterval = 4 * time.Millisecond
	// The clock is read after each bytesPerReading bytes, where every call counts as callBytes more.
	bytesPerReading = 64 << 10
	callBytes       = 1 << 10
)

func newYielder() *yielder {
	// With one processor, the monitor takes it from every call that lasts 20 µs.
	if runtime.GOMAXPROCS(0) == 1 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(2)
	}
	return &yielder{start: time.Now()}
}

// before may yield. It is called where a rank is about to wait for this many bytes anyway, so the yield costs no time.
func (y *yielder) before(bytes int) {
	if y != nil && y.work.Add(int64(bytes)+callBytes) >= bytesPerReading {
		y.yield()
	}
}

func (y *yielder) yield() {
	y.work.Store(0)
	if now := time.Since(y.start); int64(now) >= y.due.Load() {
		y.due.Store(int64(now + yieldInterval))
		runtime.Gosched()
	}
}
