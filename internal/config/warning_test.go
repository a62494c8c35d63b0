package config

import (
	"strings"
	"testing"
)

func TestUnsetVariableInTheReportsPath(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, want := range map[string]string{
		"$SCRATCH/$JOB.json":         `$SCRATCH is not set, so the report's path is "/7.json"`,
		"${SCRATCH:-$WORK}/a.json":   "$WORK is not set",
		"${SCRATCH:-.}/$JOB.json":    "",
		"'$SCRATCH'.json # or $WORK": "",
	} {
		writeFile(t, "job.conf", "SKEIN_REPORT="+path)
		got := mustLoad(t, "SKEIN_CONFIG=job.conf", "JOB=7").ReportWarnings()
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%s: %q, want %q", path, got, want)
		}
		if got := mustLoad(t, "SKEIN_CONFIG=job.conf", "SKEIN_REPORT=stderr").ReportWarnings(); got != nil {
			t.Errorf("%s was overridden, and drew %q", path, got)
		}
	}
	if got := mustLoad(t, "SKEIN_REPORT=$SCRATCH/a.json").ReportWarnings(); len(got) != 1 {
		t.Errorf("a variable that no shell expanded drew %q", got)
	}
}
