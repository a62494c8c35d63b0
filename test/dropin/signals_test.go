//go:build linux

package dropin

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestSignalsAreTheProgramsOwn(t *testing.T) {
	cases := []string{"handlers", "timers", "on_alternate_stack", "on_absent_stack", "timers_on_stack", "new_thread", "blocked", "ignored", "watchdog", "ids", "thread_exit"}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "signals", "-rdynamic", "-lrt")
		for _, when := range []string{"before", "after"} {
			t.Run(when, func(t *testing.T) {
				cases := cases
				if when == "before" { // Only then may several threads be in MPI.
					cases = slices.Concat(cases, []string{"ids_as_threads_enter", "ids_while_waiting"})
				}
				o := run(t, m, on(2, always, minBytes), program, append([]string{when}, cases...)...)
				o.wantCases(t, cases)
				o.wantCompressed(t, "allreduce", "iallreduce")
				got, _, _ := strings.Cut(o.Stdout, "ok ")
				if want := m.Run(t, on(2), program, when).OK(t).Stdout; got != want {
					t.Errorf("MPI_Init left\n%s\nand in plain MPI\n%s", got, want)
				}
			})
		}
	})
}

func TestGperftoolsProfilesCompressedCalls(t *testing.T) {
	profilers, _ := filepath.Glob("/usr/lib/*/libprofiler.so.0")
	if len(profilers) == 0 {
		testenv.Missing(t, "gperftools' libprofiler.so.0")
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		const script = `CPUPROFILE=$$.prof CPUPROFILE_FREQUENCY=1000 LD_PRELOAD="$1 $LD_PRELOAD" exec "$0" threads threads`
		o := run(t, m, testenv.Job{Ranks: 2, Dir: t.TempDir(), Env: []string{always, anyOrder}}, "sh", "-c", script, compile(t, m, "process"), profilers[0])
		o.wantCompressed(t, "allreduce")
		if sampled := regexp.MustCompile(`PROFILE: interrupts.* = [1-9]`).FindAllString(o.Stderr, -1); len(sampled) != 2 {
			t.Errorf("not both ranks were sampled:\n%s", o.Stderr)
		}
	})
}

func TestRunHandsOnIgnoredAndBlockedSignals(t *testing.T) {
	show := []string{"grep", "^Sig[BI]", "/proc/self/status"}
	for _, options := range []string{"--ignore-signal", "--block-signal", "--ignore-signal=USR1,TERM,PIPE,QUIT --block-signal=INT", "--default-signal"} {
		under := func(command ...string) string {
			return testenv.Run(t, testenv.Job{}, "env", slices.Concat(strings.Fields(options), command, show)...).OK(t).Stdout
		}
		if got, want := under(installed(t, "bin/skein"), "run"), under(); got != want {
			t.Errorf("with %s the program got\n%swant\n%s", options, got, want)
		}
	}
}
