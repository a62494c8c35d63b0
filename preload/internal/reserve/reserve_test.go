// The race detector maps its own memory with raw system calls, which no reserve can serve.

//go:build cgo && linux && !race

package reserve

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/memory/libc"
)

const roleVar = "RESERVE_TEST_ROLE"

// grow lowers the limit on address space to just above what is in use. It then grows Go's heap by more than one
// of its arenas, starts threads, and takes memory from libc.
func grow(t *testing.T) {
	t.Helper()
	statm, err := os.ReadFile("/proc/self/statm")
	var pages uint64
	if _, scanErr := fmt.Sscan(string(statm), &pages); err != nil || scanErr != nil {
		t.Fatal(err, scanErr)
	}
	limit := pages*uint64(os.Getpagesize()) + 1<<20
	if err := unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		t.Fatal(err)
	}
	heap := make([]byte, 70<<20)
	var started sync.WaitGroup
	for range 6 {
		started.Add(1)
		go func() {
			runtime.LockOSThread()
			started.Done()
			select {}
		}()
	}
	started.Wait()
	if libc.Alloc(1<<40) != nil || libc.Alloc(20<<20) == nil {
		t.Error("libc gave more than the reserve holds, or that request used the reserve up")
	}
	runtime.KeepAlive(heap)
}

func TestTheRuntimeGrowsUnderATightLimit(t *testing.T) {
	if role := os.Getenv(roleVar); role != "" {
		if role == "with" {
			Hold(320 << 20)
		}
		grow(t)
		return
	}
	for role, survives := range map[string]bool{"with": true, "without": false} {
		child := exec.Command(os.Args[0], "-test.run="+t.Name())
		child.Env = append(os.Environ(), roleVar+"="+role)
		if out, err := child.CombinedOutput(); (err == nil) != survives || !survives && !strings.Contains(string(out), "out of memory") {
			t.Errorf("%s a reserve: %v\n%.2000s", role, err, out)
		}
	}
}
