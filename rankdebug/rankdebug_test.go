package rankdebug

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestLog(t *testing.T) {
	dir := t.TempDir()
	Everywhere(t, []int{3}, []Case{{Name: "written at once, and kept", Run: func(c *skein.Comm) error {
		l := Must(Open(c, dir))
		l.Printf("step %d\n", c.Rank())
		Check(l.Close())
		l.Printf("dropped")
		(*Log)(nil).Printf("dropped")

		l = Must(Open(c, dir))
		l.Logger().Debug("again", "n", 2)
		text := string(Must(os.ReadFile(filepath.Join(dir, []string{"debug0.txt", "debug1.txt", "debug2.txt"}[c.Rank()]))))
		Assert(strings.HasPrefix(text, "step ") && strings.HasSuffix(text, "msg=again n=2\n") && !strings.Contains(text, "dropped"), "the file has %q", text)

		Refused(ErrorOf(Open(c, []string{dir, os.DevNull, dir}[c.Rank()])), "Open", "rank 1", os.DevNull)
		return l.Close()
	}}})
}

func TestLargeJobsGetDirectories(*testing.T) {
	Equal(logPath("", 2047, 2048), "debug2047.txt")
	Equal(logPath(".", 5000, 6000), "debug/2/debug5000.txt")
}

func TestMemoryMiB(t *testing.T) {
	debug.FreeOSMemory() // or the heap could serve this from pages that it already holds
	before := MemoryMiB()
	used := slices.Repeat([]byte{1}, 64<<20)
	if grown := MemoryMiB() - before; grown < 48 {
		t.Errorf("64 MiB more in use read as %.1f", grown)
	}
	runtime.KeepAlive(used)
}

func TestTraceSignals(t *testing.T) {
	const variable = "SKEIN_TEST_SIGNAL"
	signals := map[string]syscall.Signal{"interrupt": syscall.SIGINT, "SIGABRT": syscall.SIGABRT, "SIGSEGV": syscall.SIGSEGV, "SIGFPE": syscall.SIGFPE}
	if name := os.Getenv(variable); name != "" {
		TraceSignals()
		TraceSignals()
		Check(syscall.Kill(os.Getpid(), signals[name]))
		time.Sleep(time.Minute)
	}
	for name := range signals {
		got := testenv.Run(t, testenv.Job{Env: []string{variable + "=" + name}}, Must(os.Executable()), "-test.run=^TestTraceSignals$")
		if got.Status == 0 || strings.Count(got.Stderr, name) != 1 || !strings.Contains(got.Stderr, "TestTraceSignals(") {
			t.Errorf("%s: status %d\n%s", name, got.Status, got.Output())
		}
	}
}
