//go:build linux

package dropin

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// cc builds a program or a library that uses no MPI.
func cc(t *testing.T, name string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Run(t, testenv.Job{}, testenv.Tool(t, "cc"), append([]string{"-o", path}, args...)...).OK(t)
	return path
}

func TestProgramsKeepTheirProcess(t *testing.T) {
	cases := []string{"wildcard_receive", "attributes", "faults", "traps", "flush_to_zero", "forks", "threads"}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "process")
		for _, bound := range []string{"exact", "abs:1e-4"} {
			t.Run(bound, func(t *testing.T) {
				o := run(t, m, on(2, always, minBytes, "SKEIN_BOUND="+bound), program, cases...)
				o.wantCases(t, cases)
				o.wantCompressed(t, "allreduce", "allgather")
			})
		}
	})
}

func TestPendingSumsKeepTheFloatingPointMode(t *testing.T) {
	cases := []string{"pending_sum_keeps_mode", "sum_in_background_keeps_mode", "mode_ends_in_background"}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always, minBytes), compile(t, m, "process"), cases...)
		o.wantCases(t, cases)
		o.wantCompressed(t, "bcast", "iallreduce")
	})
}

func TestMemoryDoesNotGrow(t *testing.T) {
	// A leak of 100 bytes a communicator, or 11 a call, is above this. Reading datatypes makes garbage, so they get twice as much.
	const limitKiB = 1024
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always, allLossy, minBytes, "SKEIN_BOUND=abs:1e-3"), compile(t, m, "growth"),
			strconv.Itoa(limitKiB), strconv.Itoa(2*limitKiB))
		var communicators, datatypes, calls, made int64
		if _, err := fmt.Sscan(o.Stdout, &communicators, &datatypes, &calls, &made); err != nil {
			t.Fatalf("%v\n%s", err, o.Output())
		}
		t.Logf("growth: %d KiB over 10,000 communicators, %d over 10,000 datatypes, %d over 100,000 calls", communicators, datatypes, calls)
		if max(communicators, datatypes/2, calls) > limitKiB {
			t.Errorf("that is more than %d KiB", limitKiB)
		}
		if got, want := o.report.Total.Compressed.Calls, 2*made; got != want {
			t.Errorf("%d calls were compressed, not %d\n%s", got, want, o.report.Table())
		}
	})
}

func TestMPIOpenedLate(t *testing.T) {
	host := cc(t, "late", "testdata/late.c", "-ldl")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		plugin := compile(t, m, "sum", "-shared", "-fPIC")
		run(t, m, on(2, always), host, plugin).wantCompressed(t, "allreduce")
	})
}

// goHost builds testdata/late.go.
func goHost(t *testing.T) string {
	t.Helper()
	host := filepath.Join(t.TempDir(), "late")
	testenv.Run(t, testenv.Job{Env: []string{"CGO_ENABLED=1"}}, "go", "build", "-o", host, "testdata/late.go").OK(t)
	return host
}

func TestGoExecutableGetsAWarningAndPlainMPI(t *testing.T) {
	env, host := preload(t), goHost(t)
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		// The program takes a relative bound for none, and so checks that its sum is exact.
		r := m.Run(t, on(2, env, always, "SKEIN_BOUND=rel:1e-2"), host, compile(t, m, "sum", "-shared", "-fPIC")).OK(t)
		wantOnce(t, r.Stdout, "started")
		wantOnce(t, r.Stderr, "skein: ")
		if !strings.Contains(r.Stderr, "Go") {
			t.Error(r.Stderr)
		}
	})
}

func TestNoEffectOnAShell(t *testing.T) {
	job := testenv.Job{Env: []string{preload(t), "SKEIN_MODE=nonsense", "SKEIN_REPORT=stderr"}}
	got := testenv.Run(t, job, "sh", "-c", "grep Threads /proc/$$/status; grep -c libskein /proc/$$/maps >/dev/null").OK(t).Output()
	if got != "Threads:\t1\n" {
		t.Errorf("the shell says %q", got)
	}
}

func TestUnknownMPIGetsOneWarning(t *testing.T) {
	library := cc(t, "libmpi.so", "-shared", "-fPIC", "-DLIBRARY", "testdata/stranger.c")
	program := cc(t, "program", "testdata/stranger.c", library)
	r := testenv.Run(t, testenv.Job{Env: []string{preload(t), always}}, program).OK(t)
	if strings.Count(r.Stderr, "\n") != 1 || !strings.Contains(r.Stderr, "Stranger MPI") {
		t.Errorf("stderr is not one line that names the MPI: %q", r.Stderr)
	}
}
