//go:build linux

package dropin

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// lastRankRuns is a shell script that does something on rank 1 alone before it runs $0.
func lastRankRuns(command string) string {
	return `[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ] || ` + command + `; exec "$0"`
}

func TestBadSettingsStopTheJobWithOneMessage(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "typo.conf", "# tolerance\r\nSKEIN_BUOND=abs:1\r\n")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "sum")
		for _, c := range []struct{ name, env, script, want string }{
			{"value", "SKEIN_BOUND=abs:-1", `exec "$0"`, `SKEIN_BOUND (from the environment): "abs:-1" is negative`},
			{"flag", "", `exec "$1" run --level 9 "$0"`, `SKEIN_LEVEL (from the flag --level): "9" is not one of`},
			{"key", "SKEIN_CONFIG=typo.conf", `exec "$0"`, "SKEIN_BUOND (from line 2 of typo.conf): unknown key"},
			{"file on one rank", "", lastRankRuns("export SKEIN_CONFIG=absent"), "SKEIN_CONFIG (from the environment): open absent"},
			{"disagreement", "", lastRankRuns("export SKEIN_MODE=off"), "SKEIN_MODE is auto on rank 0 but off (from the environment) on rank 1"},
			{"mixed with AdaComp", "ADACOMP_MODE=1 SKEIN_BOUND=exact", `exec "$0"`, "SKEIN_BOUND (from the environment) cannot be mixed"},
		} {
			t.Run(c.name, func(t *testing.T) {
				job := testenv.Job{Ranks: 2, Dir: dir, Env: append(strings.Fields(c.env), preload(t))}
				r := m.Run(t, job, "sh", "-c", c.script, program, installed(t, "bin/skein"))
				if r.Status == 0 || strings.Contains(r.Stdout, "started") {
					t.Errorf("the job got past MPI_Init, or its status is 0:\n%s", r.Output())
				}
				wantOnce(t, r.Stderr, c.want)
			})
		}
	})
}

func TestLikelySlipsGetOneWarningEach(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, "SKEIN_BUOND=abs:1", "SKEIN_BOUND_BCAST=rel:1e4"), compile(t, m, "sum"))
		wantOnce(t, o.Stderr, "did you mean SKEIN_BOUND?")
		wantOnce(t, o.Stderr, "did you mean rel:1e-4?")
	})
}

func TestFlagsOverrideEnvironmentOverridesFile(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "job.conf", "export SKEIN_MODE = \"Always\" # on one host too\r\nSKEIN_BOUND=abs:1\r\nSKEIN_LEVEL=fast\r\nSKEIN_MIN_BYTES=1e3\r\n")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		job := testenv.Job{Ranks: 2, Dir: dir, Env: []string{"LD_PRELOAD=", "SKEIN_BOUND=abs:2", "SKEIN_LEVEL=dense"}}
		o := run(t, m, job, installed(t, "bin/skein"), "run", "--config", "job.conf", "--bound", "abs:1e-3", compile(t, m, "sum"), "--bound", "its own")
		o.wantCompressed(t, "allreduce")
		s := o.report.Settings
		if got := []string{s["SKEIN_MODE"], s["SKEIN_BOUND"], s["SKEIN_LEVEL"], s["SKEIN_MIN_BYTES"]}; !slices.Equal(got, []string{"always", "abs:0.001", "dense", "1000"}) {
			t.Errorf("the settings were %v", s)
		}
		wantOnce(t, o.Stderr, "bound abs:0.001 (from the flag --bound)")
	})
}

func TestRunKeepsProfilersAndTheLauncherWorking(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		skein, program := installed(t, "bin/skein"), compile(t, m, "sum")
		o := run(t, m, on(2, "LD_PRELOAD="+compile(t, m, "profiler", "-shared", "-fPIC")), skein, "run", "--mode", "always", "--sum-order", "any", program)
		o.wantCompressed(t, "allreduce")
		if strings.Count(o.Stdout, "profiled") != 2 || strings.Count(o.Stdout, "profiled 65536\n") != 2 {
			t.Errorf("the profiler saw:\n%s", o.Stdout)
		}

		line := slices.Concat([]string{"run", "--mode=always", "--report=stderr"}, m.Launcher(t, 2), []string{program})
		r := testenv.Run(t, testenv.Job{}, skein, line...).OK(t)
		wantOnce(t, r.Stderr, ", summed over 2 ranks on 1 host, in mode always\n")
		wantOnce(t, r.Stderr, "skein: All ranks shared one host")
	})
}

func TestSilentByDefault(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		dir := t.TempDir()
		writeFile(t, dir, "adacomp.conf", "ADACOMP_MODE=2\nADACOMP_VERBOSE=1\n")
		r := m.Run(t, testenv.Job{Ranks: 2, Dir: dir, Env: []string{preload(t)}}, compile(t, m, "sum")).OK(t)
		if files, _ := filepath.Glob(dir + "/*"); r.Output() != "started\n" || len(files) != 1 {
			t.Errorf("the job left %v and printed:\n%s", files, r.Output())
		}
	})
}

func TestReportCountsEveryCall(t *testing.T) {
	const large = 4 << 16
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "reasons")
		d := run(t, m, on(2, always, minBytes, "SKEIN_BOUND=abs:1e-3"), program).report
		sums, bcasts := d.Calls["allreduce"], d.Calls["bcast"]
		for _, c := range []struct {
			what         string
			got          report.Amount
			calls, bytes int64
		}{
			{"compressed", sums.Compressed.Amount, 4, 4 * large},
			{"too small", sums.NotCompressed["too_small"], 6, 6 * 16},
			{"type", sums.NotCompressed["type"], 8, 8 * large},
			{"operator", sums.NotCompressed["operator"], 10, 10 * large},
			{"intercommunicator", sums.NotCompressed["intercommunicator"], 12, 12 * large},
			{"bcast", bcasts.Compressed.Amount, 2, 2 * large},
			{"point-to-point", d.PointToPoint.Amount, 5, 2*4000 + 2*800 + 10},
		} {
			if c.got.Calls != c.calls || c.got.Bytes != c.bytes {
				t.Errorf("%s: %+v, want %d calls and %d bytes", c.what, c.got, c.calls, c.bytes)
			}
		}
		z := sums.Compressed
		if d.Version != 1 || d.Ranks != 2 || z.Seconds <= 0 || z.RawBytes != 4*large || z.WireBytes > z.RawBytes/2 || z.LargestBound != 1e-3 || bcasts.Compressed.LargestBound != 0 {
			t.Errorf("the report is %+v", d)
		}

		for mode, reason := range map[string]string{"auto": "one_host", "off": "off"} {
			d := run(t, m, on(2, "SKEIN_MODE="+mode, minBytes, "SKEIN_BOUND=abs:1e-3"), program).report
			if d.Total.Compressed.Calls != 0 || d.Calls["allreduce"].Calls != 40 || d.Calls["allreduce"].NotCompressed[reason].Calls < 4 {
				t.Errorf("in mode %s:\n%s", mode, d.Table())
			}
		}
	})
}

func TestUnwritableReportCostsNeitherTheJobNorItsCounts(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		r := m.Run(t, on(2, preload(t), "SKEIN_REPORT=/absent/report.json"), compile(t, m, "sum")).OK(t)
		wantOnce(t, r.Stderr, "will leave no report: write /absent/report.json")
		wantOnce(t, r.Stderr, "to stderr instead: write /absent/report.json")
		wantOnce(t, r.Stderr, "plain: one host")
	})
}
