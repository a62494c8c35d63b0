//go:build linux

package dropin

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

const (
	noHistory    = "SKEIN_HISTORY=0"
	smallHistory = "SKEIN_HISTORY=1MiB"
	// Alone, the program's values shrink by less than this, even within its bound.
	withoutHistory = 1.6
	historyBound   = "SKEIN_BOUND=abs:1e-13"
)

// wantHistory checks that these kinds of call gained from history, or that they did not.
func (o *outcome) wantHistory(t *testing.T, want bool, calls ...string) {
	t.Helper()
	for _, call := range calls {
		c := o.report.Calls[call]
		plain := c.Bytes - c.Compressed.Bytes
		ratio := float64(c.Compressed.RawBytes+plain) / float64(c.Compressed.WireBytes+plain)
		if !(want && ratio > 1.25*withoutHistory || !want && ratio > 1 && ratio < withoutHistory) {
			t.Errorf("%s has a ratio of %.2f\n%s", call, ratio, o.report.Table())
		}
	}
}

func TestHistory(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "history")
		t.Run("communicators", func(t *testing.T) { historyOfCommunicators(t, m, program) })
		t.Run("changes no bit", func(t *testing.T) { historyChangesNoBit(t, m, program) })
		t.Run("unlike ranks", func(t *testing.T) { historyOnUnlikeRanks(t, m, program) })
		t.Run("bad settings", func(t *testing.T) { badHistorySettings(t, m, program) })
	})
}

func historyOfCommunicators(t *testing.T, m testenv.MPI, program string) {
	for name, job := range map[string]testenv.Job{"threads": on(2, always, "SKEIN_HISTORY=4MiB"), "communicators": on(3, always, smallHistory)} {
		t.Run(name, func(t *testing.T) {
			o := run(t, m, job, program, name)
			o.wantCases(t, []string{name})
			o.wantHistory(t, true, "alltoall")
		})
	}
}

func historyChangesNoBit(t *testing.T, m testenv.MPI, program string) {
	calls := []string{"alltoallw", "neighbor"}
	for name := range strings.FieldsSeq("allreduce reduce reduce_scatter bcast allgather alltoall alltoallv gather scatter") {
		calls = append(calls, name, "i"+name)
	}
	var outputs []string
	for _, bound := range []string{"SKEIN_BOUND=" + finest, historyBound} {
		with := func(setting string) *outcome {
			return run(t, m, on(2, always, everythingLossy, bound, setting), program, "collectives", "backwards")
		}
		none, some := with(noHistory), with("SKEIN_HISTORY=2MiB")
		none.wantHistory(t, false, calls...)
		some.wantHistory(t, true, calls...)
		if some.Stdout != none.Stdout || slices.Contains(outputs, none.Stdout) {
			t.Errorf("%s gives %q with history and %q without, after %q", bound, some.Stdout, none.Stdout, outputs)
		}
		if outputs = append(outputs, none.Stdout); bound != historyBound && with("SKEIN_HISTORY=40KiB").Stdout != none.Stdout {
			t.Error("a history that holds next to nothing changes the result")
		}
	}
}

// The ranks have different floating-point modes, and only one has vector kernels.
func historyOnUnlikeRanks(t *testing.T, m testenv.MPI, program string) {
	script := lastRankRuns("export GODEBUG=cpu.avx2=off,cpu.absent=off") + ` "$@"`
	for _, c := range []struct{ bound, last, call string }{{"SKEIN_BOUND=exact", "tiny", "alltoallv"}, {historyBound, "communicators", "alltoall"}} {
		o := run(t, m, on(2, always, everythingLossy, c.bound), "sh", "-c", script, program, "odd_modes", c.last)
		o.wantCases(t, []string{"odd_modes", c.last})
		o.wantHistory(t, true, c.call)
		if runtime.GOARCH == "amd64" { // This shows that the variable reaches what chooses the kernels.
			wantOnce(t, o.Stderr, "GODEBUG sys/cpu: unknown cpu feature") // The line is written in parts.
		}
	}
}

func badHistorySettings(t *testing.T, m testenv.MPI, program string) {
	for script, want := range map[string]string{
		`export SKEIN_HISTORY=-1; exec "$0"`:   `SKEIN_HISTORY (from the environment): "-1"`,
		`export SKEIN_HISTORY=lots; exec "$0"`: `SKEIN_HISTORY (from the environment): "lots"`,
		lastRankRuns("export " + noHistory):    "on rank 0 but 0 (from the environment) on rank 1",
	} {
		r := m.Run(t, on(2, preload(t), always), "sh", "-c", script+" cancelled", program)
		if r.Status == 0 || strings.Contains(r.Stdout, "ok cancelled") {
			t.Errorf("the job got past MPI_Init, or its status is 0:\n%s", r.Output())
		}
		wantOnce(t, r.Stderr, want)
	}
}
