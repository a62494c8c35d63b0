//go:build linux

package dropin

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// bounded is a job of two ranks in which every call and message has a bound.
func bounded(env ...string) testenv.Job {
	return on(2, append(env, always, everythingLossy, "SKEIN_BOUND=abs:1e-3")...)
}

func soundness(t *testing.T, cases ...string) []string {
	t.Helper()
	return append([]string{filepath.Join(t.TempDir(), "file")}, cases...)
}

func TestSoundnessUnderABound(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "soundness")
		sums, cases := int64(5), []string{
			"sends_ended_by_dlsym", "persistent_by_dlsym", "callback_on_one_rank",
			"waitall_with_file", "waitall_with_partitions", "waitall_with_truncation",
		}
		if !m.StandardABI { // That has neither a progress hook nor requests that poll: see docs/dropin.md.
			sums, cases = sums+3, append(cases, "sum_waited_by_dlsym")
		}
		o := run(t, m, bounded(), program, soundness(t, cases...)...)
		o.wantCases(t, cases)
		// ROMIO's own sums go to MPI.
		if got := o.report.Calls["iallreduce"].Compressed.Calls; got != 2*sums {
			t.Errorf("%d sums were compressed, not %d on each rank\n%s", got, sums, o.report.Table())
		}
		runUncounted(t, m, bounded(), program, soundness(t, cases...)...).wantCases(t, cases)
	})
}

func TestSoundnessWhenAHandlerDoesNotReturn(t *testing.T) {
	testenv.Tool(t, "g++")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		for _, language := range []string{"c", "c++"} {
			program := m.Compile(t, "-x", language, "testdata/soundness.c", "-lstdc++", "-lm", "-ldl")
			o := run(t, m, bounded(), program, soundness(t, "handler_does_not_return")...)
			o.wantCases(t, []string{"handler_does_not_return"})
			if o.wantAllCompressed(t, []string{"allreduce", "iallreduce"}); o.report.Time.InMPI < 0.25 {
				t.Errorf("in %s, one of two ranks waited a second, and the times are %+v", language, o.report.Time)
			}
		}
	})
}

func TestCopiesOfSendsAreCappedAndReused(t *testing.T) {
	cases := []string{"one_buffer_in_many_sends", "copies_are_reused"}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		runUncounted(t, m, bounded(), compile(t, m, "soundness"), soundness(t, cases...)...).wantCases(t, cases)
	})
}

func TestEveryExportedNameWorks(t *testing.T) {
	library, err := elf.Open(installed(t, "lib/libskein.so"))
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && strings.Contains(s.Name, "MPI") {
			names = append(names, s.Name)
		}
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "names")
		for _, mode := range []string{always, "SKEIN_MODE=off"} {
			if runUncounted(t, m, on(1, mode), program, names...).sum(t) == 0 {
				t.Error("every MPI lacks some of the names, but none was tried")
			}
		}
	})
}

func TestShimNeedsNoMemoryFromMalloc(t *testing.T) {
	both := preload(t) + ":" + cc(t, "no_memory.so", "-shared", "-fPIC", "testdata/no_memory.c")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		for program, args := range map[string][]string{"messages": {"1", "20", "0"}, "inflight": {"1", "20", "bi", "0"}, "edges": {"1", "20", "bi"}} {
			o := run(t, m, bounded(both, minBytes), compile(t, m, program), args...)
			if !strings.Contains(o.Stderr, "the shim was refused memory") {
				t.Errorf("%s asked for none:\n%s", program, o.Output())
			}
			// The collectives keep their routes, and messages go exactly.
			if program == "messages" {
				o.wantChanged(t, "exact")
			} else {
				o.wantChanged(t, "abs:1e-3")
			}
		}
	})
}

func TestFaultToleranceLeavesTheJobToMPI(t *testing.T) {
	const cause, switchedOn = "fault tolerance is on", "MPIR_CVAR_ENABLE_FT=1"
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		// With that switch on, MPICH 4.0 and MVAPICH 4.1 themselves abort in their first wait for another rank.
		r := m.Run(t, on(1, preload(t), always, switchedOn), compile(t, m, "guest"), "nothing").OK(t)
		if m.Family == testenv.MPICH {
			wantOnce(t, r.Stdout, "without Go")
			wantOnce(t, r.Stderr, cause)
			return
		}
		if r.Output() != "with Go\n" {
			t.Errorf("MPICH's switch kept Skein out of a job of Open MPI's:\n%s", r.Output())
		}
		if m.System() { // Open MPI 4 has no fault tolerance.
			return
		}
		program := m.Compile(t, "../cases/testdata/revoked.c", "-lm", "-ldl")
		line := slices.Concat(m.Launcher(t, 2), []string{"--with-ft", "ulfm", "env", preload(t), always, anyOrder, program})
		r = testenv.Run(t, testenv.Job{Env: []string{"TMPDIR=" + testenv.SessionDir(t)}}, line[0], line[1:]...).OK(t)
		wantOnce(t, r.Stdout, "right\n")
		wantOnce(t, r.Stderr, cause)
	})
}
