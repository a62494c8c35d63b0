//go:build linux && slow

package dropin

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestCallsInFlightMatchPlainMPI(t *testing.T) {
	jobs := []struct {
		ranks, batches, threads int
		forms, bound, level     string
		openMPIOnly             bool // MPICH spins, and so crawls with more ranks than cores
	}{
		{2, 120, 0, "i", finest, "fast", false},
		{2, 80, 0, "p", "abs:1e-4", "fast", false},
		{2, 80, 0, "bip", "pointwise:1e-3", "dense", false},
		{2, 40, 2, "bip", "rel:1e-4", "fast", false},
		{3, 25, 0, "ip", "abs:1e-3", "fast", false},
		{4, 50, 0, "bip", finest, "fast", true},
		{7, 30, 1, "ip", "abs:1e-3", "fast", true},
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "inflight")
		for seed, j := range jobs {
			if j.openMPIOnly && m.Family != testenv.OpenMPI {
				continue
			}
			if m.Vendor() == "Intel(R) MPI" { // 2021.17's own persistent collectives fail this program.
				j.forms = strings.ReplaceAll(j.forms, "p", "i")
			}
			t.Run(fmt.Sprintf("%d ranks, %d threads, %s, %s", j.ranks, j.threads, j.forms, j.bound), func(t *testing.T) {
				job := on(j.ranks, always, everythingLossy, minBytes, "SKEIN_BOUND="+j.bound, "SKEIN_LEVEL="+j.level)
				o := run(t, m, job, program, strconv.Itoa(seed), strconv.Itoa(j.batches), j.forms, strconv.Itoa(j.threads))
				o.wantChanged(t, j.bound)
				if j.batches >= 40 { // Fewer may not draw every call.
					o.wantCompressed(t, nonBlocking...)
				}
			})
		}
	})
}

func TestCallsProgressWhileARankIsBlocked(t *testing.T) {
	all := []string{"in_barrier", "in_split", "in_file_open", "in_recv", "in_iprobe", "in_wait", "in_allreduce", "long_calls", "starts_alone"}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "progress")
		for _, level := range []string{"single", "multiple"} {
			progress := func(t *testing.T, ranks int, cases ...string) *outcome {
				t.Helper()
				job := on(ranks, always, everythingLossy, minBytes, "SKEIN_BOUND=abs:1e-4")
				o := run(t, m, job, program, append([]string{level, filepath.Join(t.TempDir(), "file")}, cases...)...)
				o.wantCases(t, cases)
				return o
			}
			t.Run(level+", 2 ranks", func(t *testing.T) { progress(t, 2, all...).wantAllCompressed(t, nonBlocking) })
			t.Run(level+", new communicators", func(t *testing.T) {
				progress(t, 2, "starts_alone_on_new_communicator").wantOnlyReasons(t, nonBlocking, "other", "no_progress")
			})
			// Here a plan may relay through the blocked rank.
			t.Run(level+", more ranks", func(t *testing.T) {
				switch {
				case m.Family == testenv.OpenMPI:
					progress(t, 5, "in_barrier", "in_split", "in_file_open", "in_recv", "in_allreduce", "starts_alone").wantAllCompressed(t, nonBlocking)
				case level == "multiple":
					progress(t, 3, "in_barrier", "in_recv").wantAllCompressed(t, nonBlocking)
				default:
					progress(t, 3, "in_barrier", "in_recv").wantOnlyReasons(t, nonBlocking, "no_progress")
				}
			})
		}
	})
}
