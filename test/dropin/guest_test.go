//go:build linux

package dropin

import (
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// Where the drop-in stays out, the program takes this bound for none, and so checks that its sum is exact.
const unheededBound = "SKEIN_BOUND=rel:1e-2"

// guest runs testdata/guest.c on two ranks, and a shell command on the second before it.
func guest(t *testing.T, m testenv.MPI, program, command, argument string, env ...string) testenv.Result {
	t.Helper()
	job := testenv.Job{Ranks: 2, Env: append(env, preload(t)), Limit: 30 * time.Second}
	return m.Run(t, job, "sh", "-c", lastRankRuns(command)+` "$1"`, program, argument)
}

// wantPlain checks that a job ran without Go, after one line that names the cause.
func wantPlain(t *testing.T, r testenv.Result, cause string) {
	t.Helper()
	if r.OK(t).Stdout != "without Go\nwithout Go\n" || strings.Count(r.Stderr, "\n") != 1 || !strings.Contains(r.Stderr, cause) {
		t.Errorf("want no Go, and one line with %q:\n%s", cause, r.Output())
	}
}

func TestOneRanksObstacleLeavesTheJobToMPI(t *testing.T) {
	gpu := func(name string) string {
		return `LD_PRELOAD="$LD_PRELOAD ` + cc(t, name, "-shared", "testdata/nothing.c") + `"`
	}
	obstacles := map[string]string{
		"ulimit -v 1048576":          "ulimit -v",
		"ulimit -d 262144":           "ulimit -v or -d",
		gpu("libamdhip64.so.6"):      "AMD's or Intel's GPU",
		gpu("libhsa-runtime64.so.1"): "AMD's or Intel's GPU",
		gpu("libze_loader.so.1"):     "AMD's or Intel's GPU",
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "guest")
		for command, cause := range obstacles {
			if strings.HasPrefix(m.Name, "impi") { // Intel MPI itself cannot start in 1 GiB.
				command = strings.Replace(command, "-v 1048576", "-v 3145728", 1)
			}
			wantPlain(t, guest(t, m, program, command, "sum", always, unheededBound), cause)
		}
	})
}

func TestCompressesUnderAWideLimit(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		run(t, m, on(2, always), "sh", "-c", `ulimit -v 8388608; ulimit -d 1048576; exec "$0"`, compile(t, m, "sum")).wantCompressed(t, "allreduce")
	})
}

func TestSessionsOnlyGetOneWarning(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if r := guest(t, m, compile(t, m, "guest"), "true", "session", always, unheededBound); !strings.Contains(r.Stdout, "no sessions") {
			wantPlain(t, r, "MPI Sessions")
		}
	})
}

func TestModeOffLoadsGoOnlyForAReport(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "guest")
		if r := guest(t, m, program, "true", "sum", "SKEIN_MODE=Off", unheededBound).OK(t); r.Output() != "without Go\nwithout Go\n" {
			t.Errorf("without a report:\n%s", r.Output())
		}
		if o := run(t, m, on(2, "SKEIN_MODE=off"), program, "sum"); o.Output() != "with Go\nwith Go\n" {
			t.Errorf("with a report:\n%s", o.Output())
		}
	})
}

func TestMPICHWithoutItsAliasCheck(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		run(t, m, on(2, always, "MPIR_CVAR_COLL_ALIAS_CHECK=0"), compile(t, m, "sum")).wantCompressed(t, "allreduce")
	})
}

// Under this name the stand-in is no driver to the drop-in, and its memory faults if the host touches it.
func TestForeignDeviceLoadedLateIsReadOnlyByMPI(t *testing.T) {
	runtime := cudatest.Build(t, "libamdhip64.so.6")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family == testenv.OpenMPI { // Only it can be made to reach that memory.
			checkDeviceMemory(t, m, 2, "derived", runtime)
		}
	})
}
