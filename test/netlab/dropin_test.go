//go:build slow

package netlab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// lab is a directory that holds a build of the drop-in, and programs for Open MPI.
// MPICH 4.0 is left out, since over TCP it often hangs in MPI_Finalize.
type lab struct{ dir string }

func (l lab) compile(t *testing.T, source string) string {
	t.Helper()
	program := filepath.Join(l.dir, strings.TrimSuffix(filepath.Base(source), ".c"))
	testenv.Run(t, testenv.Job{Dir: testenv.Root(t)}, testenv.Tool(t, "mpicc.openmpi"), "-O2", source, "-o", program, "-ldl", "-lm").OK(t)
	return program
}

// run runs a preloaded program that must succeed, with these options of netlab's.
func (l lab) run(t *testing.T, options string, command ...string) (stdout string, d report.Document) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	preload := []string{"-t", "40", "-e", "LD_PRELOAD=" + filepath.Join(l.dir, "libskein.so"), "-e", "SKEIN_REPORT=" + path}
	stdout = netlab(t, slices.Concat(preload, strings.Fields(options), command)...).OK(t).Stdout
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	if err != nil {
		t.Fatalf("the report: %v\n%s", err, stdout)
	}
	return stdout, d
}

func wantCompressed(t *testing.T, d *report.Document, calls ...string) {
	t.Helper()
	for _, call := range calls {
		if d.Calls[call].Compressed.Calls == 0 {
			t.Errorf("%s was not compressed\n%s", call, d.Table())
		}
	}
}

func TestDropInAcrossHosts(t *testing.T) {
	l := lab{t.TempDir()}
	testenv.Run(t, testenv.Job{Dir: testenv.Root(t)}, "sh", "preload/build.sh", l.dir).OK(t)
	t.Run("several ranks on each", l.severalRanksOnEach)
	t.Run("edges within and between them", l.edges)
	t.Run("no extra waits", l.noExtraWaits)
	t.Run("same sum", l.sameSum)
	t.Run("sums as MPI's", l.sumsAsMPI)
	t.Run("little address space", l.littleRoom)
	t.Run("slow receiver", l.slowReceiver)
	t.Run("the report agrees with the counters", l.reportAgreesWithCounters)
	t.Run("the report credits what plans spare", l.reportCreditsPlans)
	t.Run("the verdict names the cause", l.verdicts)
}

func (l lab) severalRanksOnEach(t *testing.T) {
	collbench, data := l.compile(t, "bench/collbench.c"), filepath.Join(testenv.Root(t), "internal", "data", "sample", "navy_uwind.f32")
	for _, call := range []string{"allreduce", "bcast", "iallreduce", "ibcast"} {
		out, _ := l.run(t, "-n 5 -p 2 -r none -e SKEIN_MODE=always -e SKEIN_HISTORY=0 -e SKEIN_BOUND=rel:1e-4 -e SKEIN_LOSSY_CALLS=everything",
			collbench, call, data, "262144", "rel:1e-4", "1")
		var ratio float64
		_, rest, _ := strings.Cut(out, "wire_ratio=")
		if _, err := fmt.Sscan(rest, &ratio); err != nil || ratio < 2.5 || !strings.HasSuffix(out, " right\n") {
			t.Errorf("%s: %s", call, out)
		}
	}
}

// Only the pairs between hosts are compressed, and in mode auto only those that the link makes long enough.
func (l lab) edges(t *testing.T) {
	program := l.compile(t, "test/dropin/testdata/edges.c")
	for _, options := range []string{"-n 4 -p 2 -r none -e SKEIN_MODE=always", "-n 3 -p 2 -r 500mbit"} {
		_, d := l.run(t, options+" -e SKEIN_BOUND=abs:1e-3 -e SKEIN_LOSSY_CALLS=everything", program, "1", "24", "bip")
		wantCompressed(t, &d, "alltoallw", "neighbor")
	}
}

// In mode auto the ranks must agree on each call's path without waiting for each other.
func (l lab) noExtraWaits(t *testing.T) {
	waits := l.compile(t, "test/dropin/testdata/waits.c")
	for _, ranks := range []string{"2", "3"} {
		out, d := l.run(t, "-r 250mbit -e SKEIN_BOUND=abs:1e-3 -e SKEIN_LOSSY_CALLS=everything -n "+ranks, waits, "tiny_calls", "tiny_part", "pending_idup")
		if out != "ok tiny_calls\nok tiny_part\nok pending_idup\n" {
			t.Errorf("%s ranks: %s", ranks, out)
		}
		wantCompressed(t, &d, "gatherv")
	}
}

// In mode auto, the path that timing picks must not show in an exact sum that the engine may take.
func (l lab) sameSum(t *testing.T) {
	program := l.compile(t, "test/dropin/testdata/same_sum.c")
	sums := []string{"allreduce", "reduce", "reduce_scatter", "iallreduce", "ireduce", "ireduce_scatter"}
	var first string
	for _, options := range []string{"-r 250mbit", "-r none", "-r none -e SKEIN_MODE=always"} {
		digest, d := l.run(t, "-n 4 -p 2 -e SKEIN_SUM_ORDER=any "+options, program)
		if first = cmp.Or(first, digest); digest == "" || digest != first {
			t.Errorf("with %s the sums' digest is %q, after %q", options, digest, first)
		}
		if options != "-r none" { // On a quick link the engine sends the values as they are.
			wantCompressed(t, &d, sums...)
		}
	}
}

// With default settings a sum has MPI's own bits, on a link so slow that the engine would gain.
func (l lab) sumsAsMPI(t *testing.T) {
	program := l.compile(t, "test/dropin/testdata/same_as_mpi.c")
	for _, ranks := range []string{"-n 2", "-n 4 -p 2"} {
		out, d := l.run(t, "-r 250mbit "+ranks, program)
		if sums := d.Calls["allreduce"]; out != "0\n" || sums.NotCompressed["sum_order"].Calls == 0 || sums.Compressed.Calls > 0 {
			t.Errorf("%s: this many sums differ from MPI's: %s%s", ranks, out, d.Table())
		}
	}
}

// With default settings, a rank that has used nearly all its address space still decodes what it is sent.
func (l lab) littleRoom(t *testing.T) {
	out, _ := l.run(t, "-n 2 -r 1gbit", l.compile(t, "test/dropin/testdata/little_room.c"), "messages", "sums")
	if out != "ok messages\nok sums\n" {
		t.Error(out)
	}
}

func (l lab) slowReceiver(t *testing.T) {
	const limitMiB = 48 // of the 100 that each call sends
	program := l.compile(t, "test/dropin/testdata/slow_receiver.c")
	for forms, call := range map[string]string{"b": "reduce", "ip": "ireduce"} {
		out, d := l.run(t, "-n 2 -r none -e SKEIN_MODE=always -e SKEIN_HISTORY=0 -e SKEIN_BOUND=pointwise:1e-30 -e SKEIN_LOSSY_CALLS=everything", program, forms)
		wantCompressed(t, &d, call)
		if growth, err := strconv.Atoi(strings.TrimSpace(out)); err != nil || growth > limitMiB {
			t.Errorf("in the forms %q a rank grew by more than %d MiB: %s", forms, limitMiB, out)
		}
	}
}
