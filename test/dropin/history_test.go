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
	messages     = "point-to-point"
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
		if call == messages {
			c = o.report.PointToPoint
		}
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
		t.Run("messages", func(t *testing.T) { historyOfMessages(t, m, program) })
		t.Run("changes no bit", func(t *testing.T) { historyChangesNoBit(t, m, program) })
		t.Run("unlike ranks", func(t *testing.T) { historyOnUnlikeRanks(t, m, program) })
		t.Run("bad settings", func(t *testing.T) { badHistorySettings(t, m, program) })
	})
}

func historyOfMessages(t *testing.T, m testenv.MPI, program string) {
	for _, c := range []struct {
		name, setting string
		ranks         int
		calls         string
	}{
		{"overwritten", "SKEIN_HISTORY=4MiB", 2, messages},
		{"one_way", smallHistory, 2, messages},
		{"backwards", "SKEIN_HISTORY=2MiB", 2, messages},
		{"never_received", smallHistory, 2, messages},
		{"cancelled", smallHistory, 2, messages},
		{"truncated", smallHistory, 2, messages},
		{"threads", "SKEIN_HISTORY=4MiB", 2, messages + " alltoall"},
		{"communicators", smallHistory, 3, messages + " alltoall"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := run(t, m, on(c.ranks, always, c.setting), program, c.name)
			o.wantCases(t, []string{c.name})
			o.wantHistory(t, true, strings.Fields(c.calls)...)
		})
	}
}

func historyChangesNoBit(t *testing.T, m testenv.MPI, program string) {
	calls := []string{messages, "alltoallw", "neighbor"}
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
	for _, c := range []struct{ bound, cases string }{{"SKEIN_BOUND=exact", "odd_modes tiny"}, {historyBound, "odd_modes communicators"}} {
		cases := strings.Fields(c.cases)
		o := run(t, m, on(2, always, everythingLossy, c.bound), "sh", append([]string{"-c", script, program}, cases...)...)
		o.wantCases(t, cases)
		o.wantHistory(t, true, messages)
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
