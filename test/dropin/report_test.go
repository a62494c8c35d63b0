//go:build linux

package dropin

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestReportHasWhatIsNeverCompressed(t *testing.T) {
	const floats = 4 << 16
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always), compile(t, m, "budget"), "scans", "window", "wholes", "late")
		d := o.report
		want := map[string]report.Amount{
			"scan": {Calls: 4, Bytes: 4 * floats}, "barrier": {Calls: 2 * 5}, "one_sided": {Calls: 2 * 8, Bytes: 2 * (6*floats + 5*4)},
		}
		for kind, amount := range want {
			if got := d.OtherCalls[kind].Amount; got != amount {
				t.Errorf("%s: %+v, want %+v", kind, got, amount)
			}
		}
		if o.wantCompressed(t, "allreduce"); d.Network != (report.Network{}) || d.Time.Saved != 0 {
			t.Errorf("one host saved something:\n%s", d.Table())
		}
		// One of the two ranks spent a second in MPI, and the other a second outside it.
		if d.Time.InMPI < 0.25 || d.Time.InMPI > d.Time.Run-0.25 {
			t.Errorf("the times are %+v", d.Time)
		}
		if r := d.Profile.ByCall["receive"]; r.Calls != 1 || r.Least != 0 || r.Greatest < 0.25 || r.Mean != r.Greatest/2 {
			t.Errorf("the one receive came to %+v", r)
		}
		var calls, bytes int64
		for _, bin := range d.Lengths {
			calls, bytes = calls+bin.Calls, bytes+bin.Bytes
		}
		if calls != d.All.Calls || bytes != d.All.Bytes || d.Lengths[len(d.Lengths)-1].UpTo != 4*floats || d.Memory.Greatest == 0 {
			t.Errorf("the lengths or the memory are wrong:\n%s", d.Table())
		}
		if d.Partial || d.Hosts != 1 || d.Program == "" || d.MPI == "" || d.SkeinVersion == "" {
			t.Errorf("the report is %+v", d)
		}
	})
}

func TestReportHasMPIIO(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		d := run(t, m, on(2, observe, "SCRATCH_FILE="+filepath.Join(t.TempDir(), "data")), compile(t, m, "budget"), "file").report
		if got := d.OtherCalls["file_io"].Amount; got != (report.Amount{Calls: 6, Bytes: 6 * 4 << 16}) || d.Profile.ByCall["file_io"].Calls < 14 ||
			!strings.Contains(d.Table(), "it cannot see what MPI would send for 1.5 MiB in MPI-IO") {
			t.Errorf("MPI-IO came to %+v:\n%s", got, d.Table())
		}
	})
}

func TestJobThatIsCutShortLeavesAPartialReport(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "budget")
		for _, cases := range []string{"wholes aborted", "wholes late killed"} {
			dir := t.TempDir()
			writeFile(t, dir, "job.conf", "SKEIN_REPORT=cut${SKEIN_NO_SUCH_JOB}.json\n")
			job := testenv.Job{Ranks: 2, Dir: dir, Env: []string{preload(t), always, anyOrder, "SKEIN_CONFIG=" + filepath.Join(dir, "job.conf")}}
			r := m.Run(t, job, program, strings.Fields(cases)...)
			d, err := report.Read(filepath.Join(dir, "cut.json")) // though the program left that folder
			if err != nil {
				t.Fatalf("%s: %v\n%s", cases, err, r.Output())
			}
			if !d.Partial || d.Calls["allreduce"].Calls != 8 || d.Calls["allreduce"].Compressed.Calls != 4 {
				t.Errorf("%s:\n%s", cases, d.Table())
			}
			if strings.Contains(cases, "late") { // A launcher may drop what a job printed just before it ended.
				wantOnce(t, r.Stderr, "$SKEIN_NO_SUCH_JOB is not set")
			}
		}
	})
}
