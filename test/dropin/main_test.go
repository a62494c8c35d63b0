//go:build linux

// Package dropin tests the preloaded library from outside, as its users meet
// it: through ordinary MPI programs, the settings, and the report.
package dropin

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

const (
	always   = "SKEIN_MODE=always"
	allLossy = "SKEIN_LOSSY_CALLS=all"
	minBytes = "SKEIN_MIN_BYTES=1KiB"

	everythingLossy = "SKEIN_LOSSY_CALLS=everything"

	anyOrder = "SKEIN_SUM_ORDER=any"
	mpiOrder = "SKEIN_SUM_ORDER=mpi"
	// finest is a bound that changes no value, since no type has such digits. The engine takes
	// non-blocking calls only under a bound, so their exact coding is tested under this one.
	finest = "pointwise:1e-30"
)

var (
	prefix    string // holds bin and lib, as an installation does
	buildOnce sync.Once
	built     bool

	// sanitized has the shim built with AddressSanitizer and UBSan, as "make test-sanitized" asks.
	sanitized      = os.Getenv("SKEIN_TEST_SANITIZE") != ""
	preloadedFirst string // AddressSanitizer's library, if it is needed
)

// The collectives, by their names in the settings and the report.
var (
	blocking    = callNames(config.Allreduce, config.Scatterv)
	nonBlocking = callNames(config.Iallreduce, config.Iscatterv)
)

func callNames(first, last config.Call) (names []string) {
	for call := first; call <= last; call++ {
		names = append(names, call.String())
	}
	return names
}

func TestMain(m *testing.M) {
	var err error
	if prefix, err = os.MkdirTemp("", "dropin"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(prefix)
	if sanitized { // MPI's own leaks are many, and the programs handle their own signals.
		os.Setenv("ASAN_OPTIONS", "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0:allocator_may_return_null=1")
	}
	m.Run()
}

// installed is the path of a file in a fresh build of the project.
func installed(t *testing.T, name string) string {
	t.Helper()
	testenv.Tool(t, "cc")
	buildOnce.Do(func() {
		job := testenv.Job{Dir: testenv.Root(t), Env: []string{"CGO_ENABLED=1"}, Limit: 8 * time.Minute}
		testenv.Run(t, job, "go", "build", "-o", filepath.Join(prefix, "bin", "skein"), "./cmd/skein").OK(t)
		if sanitized {
			job.Env = append(job.Env, "CFLAGS=-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all")
			preloadedFirst = strings.TrimSpace(testenv.Run(t, job, "cc", "-print-file-name=libasan.so").OK(t).Stdout) + ":"
		}
		testenv.Run(t, job, "sh", "preload/build.sh", filepath.Join(prefix, "lib")).OK(t)
		built = true
	})
	if !built {
		t.Fatal("the build failed in an earlier test")
	}
	return filepath.Join(prefix, name)
}

func preload(t *testing.T) string {
	t.Helper()
	library := installed(t, "lib/libskein.so")
	return "LD_PRELOAD=" + preloadedFirst + library
}

// compile builds a C program from testdata.
func compile(t *testing.T, m testenv.MPI, name string, options ...string) string {
	t.Helper()
	return m.Compile(t, append([]string{"testdata/" + name + ".c", "-O1", "-Wall", "-Werror", "-pthread", "-lm", "-ldl"}, options...)...)
}

// outcome is what a job left that succeeded.
type outcome struct {
	testenv.Result
	report report.Document
}

// run runs a program that must succeed, with the library preloaded and its report on.
func run(t *testing.T, m testenv.MPI, job testenv.Job, program string, args ...string) *outcome {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	job.Env = slices.Concat([]string{preload(t), "SKEIN_REPORT=" + path}, job.Env)
	o := &outcome{Result: m.Run(t, job, program, args...).OK(t)}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &o.report)
	}
	if err != nil {
		t.Fatalf("the report: %v\n%s", err, o.Output())
	}
	return o
}

// on is a job with some settings. Tests choose mode always to reach the engine, so there it
// takes exact sums too, unless the settings have mpiOrder.
func on(ranks int, env ...string) testenv.Job {
	if slices.Contains(env, always) && !slices.Contains(env, mpiOrder) {
		env = append([]string{anyOrder}, env...)
	}
	return testenv.Job{Ranks: ranks, Env: env}
}

// wantCompressed checks that each of these kinds of call saved bytes.
func (o *outcome) wantCompressed(t *testing.T, calls ...string) {
	t.Helper()
	for _, call := range calls {
		if z := o.report.Calls[call].Compressed; z.Calls == 0 || z.WireBytes >= z.RawBytes {
			t.Errorf("%s was not compressed\n%s", call, o.report.Table())
		}
	}
}

// wantAllCompressed is [outcome.wantCompressed], and checks that no call of
// these kinds was passed through.
func (o *outcome) wantAllCompressed(t *testing.T, calls []string) {
	t.Helper()
	o.wantCompressed(t, calls...)
	o.wantOnlyReasons(t, calls)
}

// wantOnlyReasons checks that these kinds of call were made, and passed through for no other reasons.
func (o *outcome) wantOnlyReasons(t *testing.T, calls []string, reasons ...string) {
	t.Helper()
	for _, call := range calls {
		if o.report.Calls[call].Calls == 0 {
			t.Errorf("%s was not counted\n%s", call, o.report.Table())
		}
		for reason := range o.report.Calls[call].NotCompressed {
			if !slices.Contains(reasons, reason) {
				t.Errorf("%s was passed through for the reason %s\n%s", call, reason, o.report.Table())
			}
		}
	}
}

// wantChanged checks that a program which counts changed values found some under a bound, and none without.
func (o *outcome) wantChanged(t *testing.T, bound string) {
	t.Helper()
	if unchanged := strings.Contains(o.Stdout, "changed 0\n"); unchanged != (bound == "exact" || bound == finest) {
		t.Errorf("the program says: %s", o.Stdout)
	}
}

// sum adds up the numbers that a program printed.
func (o *outcome) sum(t *testing.T) (total int) {
	t.Helper()
	for word := range strings.SplitSeq(strings.TrimSpace(o.Stdout), "\n") {
		n, err := strconv.Atoi(word)
		if err != nil {
			t.Fatalf("%v\n%s", err, o.Output())
		}
		total += n
	}
	return total
}

// wantCases checks that a program got through each of its cases.
func (o *outcome) wantCases(t *testing.T, cases []string) {
	t.Helper()
	for _, name := range cases {
		wantOnce(t, o.Stdout, "ok "+name+"\n")
	}
}

func wantOnce(t *testing.T, output, text string) {
	t.Helper()
	if n := strings.Count(output, text); n != 1 {
		t.Errorf("%q appears %d times, not once, in:\n%s", text, n, output)
	}
}

func writeFile(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
