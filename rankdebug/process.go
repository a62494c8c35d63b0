package rankdebug

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"sync"
	"syscall"
)

const mebibyte = 1 << 20

// MemoryMiB is the resident memory of this process, which goroutine ranks share.
// Where there is no /proc, it is the memory that Go holds.
func MemoryMiB() float64 {
	var size, resident int
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(statm), &size, &resident); err == nil {
			return float64(resident*os.Getpagesize()) / mebibyte
		}
	}
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(held)
	return float64(held[0].Value.Uint64()-held[1].Value.Uint64()) / mebibyte
}

// TraceSignals makes SIGINT and SIGTERM print the signal and every goroutine's stack on stderr, once, before the
// process ends. That shows where a job hung when its launcher stops it. On an abort, a segmentation fault or an
// arithmetic fault, Go prints one goroutine's stack itself, and TraceSignals adds the others'. Call it inside
// [skein.Run], after MPI has started.
func TraceSignals() { traceOnce() }

var traceOnce = sync.OnceFunc(func() {
	debug.SetTraceback("all")
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		s := <-signals
		fmt.Fprintf(os.Stderr, "signal: %v\n\n", s)
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 2)
		number, _ := s.(syscall.Signal)
		os.Exit(128 + int(number)) // as a shell reports death by a signal
	}()
})
