//go:build linux

package dropin

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestTunedSettingsHoldOnOtherRanks(t *testing.T) {
	skein := installed(t, "bin/skein")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program, file := compile(t, m, "diffusion"), filepath.Join(t.TempDir(), "job.conf")
		flags := []string{"tune", "--answer", `energy (\S+)`, "--tolerance", "1e-4%", "--max-runs", "8", "--output", file, "--"}
		said := testenv.Run(t, testenv.Job{Env: []string{"TMPDIR=" + testenv.SessionDir(t)}}, skein,
			slices.Concat(flags, m.Launcher(t, 2), []string{skein, "run", program})...).OK(t)

		var plain, tuned float64
		o := run(t, m, on(3, always, "SKEIN_CONFIG="+file), program)
		if _, err := fmt.Sscanf(m.Run(t, on(3), program).OK(t).Stdout+o.Stdout, "energy %g\nenergy %g", &plain, &tuned); err != nil {
			t.Fatal(err)
		}
		if change := math.Abs(tuned/plain - 1); change == 0 || change > 1e-6 {
			t.Errorf("the answer moved by %g\n%s", change, said.Output())
		}
		// On one host, mode auto leaves every call as it is.
		if r := runUncounted(t, m, on(2, "SKEIN_CONFIG="+file), program); strings.Contains(r.Stderr, "warning") {
			t.Errorf("tune's own file drew a warning\n%s", r.Stderr)
		}
		if z := o.report.Calls["allgather"].Compressed; z.Calls == 0 || z.RawBytes < 2*z.WireBytes {
			t.Errorf("the bound saved too little\n%s%s", o.report.Table(), said.Output())
		}
	})
}
