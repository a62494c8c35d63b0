package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func environment(entries ...string) Getenv {
	return func(name string) string {
		for _, entry := range entries {
			if value, found := strings.CutPrefix(entry, name+"="); found {
				return value
			}
		}
		return ""
	}
}

func mustLoad(t *testing.T, entries ...string) *Settings {
	t.Helper()
	s, err := LoadDropIn(environment(entries...), false)
	if err != nil {
		t.Fatal(err)
	}
	return &s
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func listing(s *Settings) []byte {
	var out []byte
	for _, v := range s.Shared() {
		out = fmt.Appendf(out, "%s is %s\n", v.Name, v.Describe())
	}
	return fmt.Appendf(out, "ranks %d, library %q\nnotice %q\n", s.Ranks, s.MPILib, s.Notice())
}

func TestFilesHoweverTheyAreSaved(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	savers := map[string]func(string) string{
		"plain":            strings.Clone,
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"indented":         strings.NewReplacer("\n", " \n\t").Replace,
		"no final newline": strings.TrimSpace,
		"BOM":              func(text string) string { return "\ufeff" + text },
		"Latin-1 comment":  func(text string) string { return text + "# caf\xe9\n" },
		"UTF-16":           func(text string) string { text, _ = utf16.String(text); return text },
	}
	for name, variable := range map[string]string{"skein": "SKEIN_CONFIG", "adacomp": "ADACOMP_CONFIG"} {
		base := filepath.Join(testenv.Root(t), "internal/config/testdata", name)
		text, err := os.ReadFile(base + ".conf")
		if err != nil {
			t.Fatal(err)
		}
		for how, save := range savers {
			t.Run(name+"/"+how, func(t *testing.T) {
				t.Chdir(t.TempDir())
				writeFile(t, "job.conf", save(string(text)))
				testenv.Golden(t, base+".golden", listing(mustLoad(t, variable+"=job.conf")))
			})
		}
	}
}

func TestDefaults(t *testing.T) {
	s := mustLoad(t, "SKEIN_MODE=", "SKEIN_BOUND= ", "ADACOMP_ROOT=/opt")
	if s.Mode != Auto || s.Bound != (codec.Bound{}) || s.Level != LevelAuto || s.Report != "" || s.AdaComp != nil || s.Notice() != "" {
		t.Errorf("defaults are %+v", s)
	}
	for c := range NumCalls {
		if s.Lossy.Has(c) != (c <= Scatterv && c != Bcast) {
			t.Errorf("%v is lossy by default: %v", c, s.Lossy.Has(c))
		}
	}
}

func TestEnvironmentOverridesFile(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "f", "SKEIN_BOUND=abs:1\nSKEIN_LEVEL=fast\nskein_level=dense\nSKEIN_REPORT=$SCRATCH/r.json\n")
	s := mustLoad(t, "SKEIN_CONFIG=f", "SCRATCH=/scratch", `SKEIN_BOUND="REL:1e-4"`)
	if s.BoundFor(Alltoallv) != codec.Rel(1e-4) || s.BoundFor(Bcast) != (codec.Bound{}) || s.Level != LevelOf(codec.Dense) || s.Report != "/scratch/r.json" {
		t.Errorf("got %+v", s)
	}
}

func TestValuesAreReadAsAShellReadsThem(t *testing.T) {
	t.Chdir(t.TempDir())
	env := []string{"SKEIN_CONFIG=f", "HOME=/home/me", "JOB=7", "dir=a#b", "OUT="}
	for _, value := range []string{
		``, `''`, ` # none`, `run#1.json`, `run#1.json # the first`, `'a # b'`, `"a # b"#c`, `a\ \#b`, `~/r.json`, `'~/r'`, `a~/r`,
		`${OUT:-/tmp}/r.json`, `${JOB:-0}.json`, `${OUT:-$HOME}/r`, `${OUT:-~}/r`, `"${OUT:-/my runs}"/r`, `$dir/r-${JOB}x$JOB.json`,
		`"$HOME"/'$JOB'`, `"it's \$5 \"net\""`, `r$`, `$SKEIN_LEVEL.json`,
	} {
		writeFile(t, "f", "SKEIN_REPORT=old\nSKEIN_LEVEL=fast\nSKEIN_REPORT="+value+"\n")
		want := testenv.Run(t, testenv.Job{Env: env}, testenv.Tool(t, "sh"), "-c", `. ./f; printf %s "$SKEIN_REPORT"`).OK(t).Stdout
		if got := mustLoad(t, env...).Report; got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
	writeFile(t, "f", "SKEIN_MODE=off#for now\nSKEIN_LEVEL: dense\nSKEIN_REPORT=Ann's run.json")
	if s := mustLoad(t, env...); s.Mode != Off || s.Level != LevelOf(codec.Dense) || s.Report != "Ann's run.json" {
		t.Errorf("from lines that a shell would refuse: %+v", s)
	}
}

func TestWarnings(t *testing.T) {
	for entry, want := range map[string]string{
		"SKEIN_BUOND=abs:1":       "SKEIN_BUOND in the environment is not a setting, and is ignored; did you mean SKEIN_BOUND?",
		"SKIEN_MODE=off":          "did you mean SKEIN_MODE?",
		"skein_level=fast":        "did you mean SKEIN_LEVEL?",
		"SKEIN_MINBYTE=1":         "did you mean SKEIN_MIN_BYTES?",
		"ADACOMP_ERRORBOUND=1":    "did you mean ADACOMP_ERROR_BOUND?",
		"SKEIN_BOUND=rel:1e4":     "SKEIN_BOUND (from the environment): rel:10000 allows errors as large as the data's whole range; did you mean rel:1e-4?",
		"SKEIN_BOUND_BCAST=rel:5": "did you mean rel:0.05, which is 5%?",
		"SKEIN_BOUND=abs:1e4":     "",
		"SKEIN_BOUND=rel:0.5":     "",
		"SKEIN_BUOND=":            "",
		"SKEIN_HOME=/opt":         "",
		"SKEIN_ROOT=/opt":         "",
		"SKEIN_FLAGS=SKEIN_MODE":  "",
	} {
		t.Run(entry, func(t *testing.T) {
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
			if got := mustLoad(t, entry).Warnings(); len(got) != min(len(want), 1) || !strings.HasSuffix(strings.Join(got, ""), want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestErrorsNameTheSettingAndItsSource(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ file, env, want string }{
		{"", "SKEIN_MODE=fast", `SKEIN_MODE (from the environment): "fast" is not one of auto, always, off, observe`},
		{"", "SKEIN_BOUND=abs:-1 SKEIN_FLAGS=SKEIN_BOUND", `SKEIN_BOUND (from the flag --bound): "abs:-1" is negative`},
		{"", "SKEIN_BOUND=1e-4", `SKEIN_BOUND (from the environment): "1e-4" is none of exact`},
		{"", "SKEIN_LOSSY_CALLS=allreduce,scan", `"scan" is not one of all, everything, none, allreduce`},
		{"", "SKEIN_LOSSY_CALLS=,", `"," names no call`},
		{"", "SKEIN_RANKS=0", `SKEIN_RANKS (from the environment): "0" is outside 1 to`},
		{"", "SKEIN_CHECK=maybe", `SKEIN_CHECK (from the environment): "maybe" is not one of`},
		{"", "SKEIN_REPORT=1", `"1" is not stderr or none; for a JSON file of that name, write "./1"`},
		{"", "SKEIN_CONFIG=absent", "SKEIN_CONFIG (from the environment): open absent: no such file"},
		{"", "SKEIN_CONFIG=.", "SKEIN_CONFIG (from the environment): read .: is a directory"},
		{"", "SKEIN_CONFIG=/dev/zero", "/dev/zero is not a settings file"},
		{"\nSKEIN_BOND=abs:1", "SKEIN_CONFIG=f", "SKEIN_BOND (from line 2 of f): unknown key; this file takes SKEIN_MODE, SKEIN_BOUND"},
		{"skein_bound_alreduce=exact", "SKEIN_CONFIG=f", `skein_bound_alreduce (from line 1 of f): "alreduce" is not one of ALLREDUCE, REDUCE`},
		{"", "SKEIN_BOUND_SEND=1e-4", `SKEIN_BOUND_SEND (from the environment): "1e-4" is none of exact`},
		{"", "SKEIN_BOUND_BCAST=exact ADACOMP_MODE=1", "SKEIN_BOUND_BCAST (from the environment) cannot be mixed"},
		{"SKEIN_LEVEL=9", "SKEIN_CONFIG=f SKEIN_LEVEL=fast", `SKEIN_LEVEL (from line 1 of f): "9" is not one of`},
		{"SKEIN_LOSSY_CALLS= # none?", "SKEIN_CONFIG=f", `SKEIN_LOSSY_CALLS (from line 1 of f): "" names no call`},
		{"SKEIN_MODE always", "SKEIN_CONFIG=f", `line 1 of f is not KEY=VALUE or a # comment: "SKEIN_MODE always"`},
		{"SKEIN_REPORT=r-$(date).json", "SKEIN_CONFIG=f", `SKEIN_REPORT (from line 1 of f): "$(" needs a shell`},
		{"SKEIN_REPORT=${A%.in}.json", "SKEIN_CONFIG=f", `"${A%.in}" needs a shell`},
		{"SKEIN_REPORT=${A:-${B}}/r", "SKEIN_CONFIG=f", `"${A:-${B}" needs a shell`},
		{"SKEIN_REPORT=\"`date`\"", "SKEIN_CONFIG=f", "needs a shell"},
		{"SKEIN_REPORT='r.json", "SKEIN_CONFIG=f", "the quote is not closed"},
		{"ADACOMP_MODE=2", "SKEIN_CONFIG=f", "ADACOMP_MODE (from line 1 of f): unknown key"},
		{"", "ADACOMP_MODE=5", `ADACOMP_MODE (from the environment): "5" is outside 0 to 4`},
		{"", "ADACOMP_THRESHOLD_LOSSY=1.5", `"1.5" is not a whole number`},
		{"", "ADACOMP_ERROR_BOUND=-1", `ADACOMP_ERROR_BOUND (from the environment): "-1" is negative`},
		{"", "ADACOMP_ERROR_BOUND=nan", `"nan" is not finite`},
		{"", "ADACOMP_CONFIG=absent", "ADACOMP_CONFIG (from the environment): open absent"},
		{"", "ADACOMP_VERBOSE=0 SKEIN_MODE=auto", "SKEIN_MODE (from the environment) cannot be mixed with AdaComp's rules, which apply because ADACOMP_VERBOSE is set"},
		{"SKEIN_BOUND=exact", "SKEIN_CONFIG=f ADACOMP_MODE=1", "SKEIN_BOUND (from line 1 of f) cannot be mixed"},
	} {
		writeFile(t, "f", c.file)
		if _, err := LoadDropIn(environment(strings.Fields(c.env)...), false); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with the file %q:\ngot  %v\nwant %s", c.env, c.file, err, c.want)
		}
	}
}

func TestAdaCompsFileAloneTurnsNothingOn(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "adacomp.conf", "ADACOMP_MODE=2\nADACOMP_ERROR_BOUND=0.5\n")
	if s := mustLoad(t); s.AdaComp != nil {
		t.Errorf("a stray file gave %+v", s.AdaComp)
	}
	if s, err := Load(environment("ADACOMP_MODE=2")); err != nil || s.AdaComp != nil {
		t.Errorf("the library's settings are %+v, %v", s, err)
	}
	if a := mustLoad(t, "ADACOMP_MODE=1").AdaComp; a.Mode != 1 || a.ErrorBound != 0.5 {
		t.Errorf("by a variable: %+v", a)
	}
	if s, err := LoadDropIn(environment(), true); err != nil || s.AdaComp.Mode != 2 {
		t.Errorf("by name: %+v, %v", s.AdaComp, err)
	}
}

func TestAdaCompsFileIsReadAsAdaCompReadsIt(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "f", "[adacomp]\nADACOMP_MODE 1\nADACOMP_ERROR_BOUND=1e-3f\n")
	s := mustLoad(t, "ADACOMP_CONFIG=f")
	if s.AdaComp.Mode != 3 || s.AdaComp.ErrorBound != 1e-3 {
		t.Errorf("got %+v", s.AdaComp)
	}
	if got := s.Warnings(); len(got) != 2 || got[1] != `line 2 of f has no =, and is skipped: "ADACOMP_MODE 1"` {
		t.Errorf("the warnings are %q", got)
	}
}

func TestAnotherReleaseIsRefused(t *testing.T) {
	for _, rank0 := range []string{`[{"Name":"SKEIN_MODE","Text":"auto"}]`, `{"Protocol":1000}`} {
		if err := mustLoad(t).Compare(3, []byte(rank0)); !strings.Contains(fmt.Sprint(err), "ranks 0 and 3 run releases") {
			t.Errorf("against %s: %v", rank0, err)
		}
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct{ rank0, rank3, want string }{
		{"SKEIN_MIN_BYTES=64KiB SKEIN_MPI_LIB=a", "SKEIN_MIN_BYTES=65536 SKEIN_MPI_LIB=b SKEIN_MODE=AUTO", "<nil>"},
		{"SKEIN_REPORT=caf\xe9", "SKEIN_REPORT=caf\xe9", "<nil>"},
		{"", "SKEIN_BOUND=abs:1", "SKEIN_BOUND is exact on rank 0 but abs:1 (from the environment) on rank 3"},
		{"SKEIN_REPORT=stderr", "", "SKEIN_REPORT is stderr (from the environment) on rank 0 but none on rank 3"},
		{"SKEIN_BOUND_SEND=ABS:1.0", "SKEIN_BOUND_SEND=abs:1", "<nil>"},
		{"SKEIN_BOUND_SEND=exact", "", "SKEIN_BOUND_SEND is exact (from the environment) on rank 0 but not set on rank 3"},
		{"SKEIN_BOUND_SEND=abs:1", "SKEIN_BOUND_BCAST=abs:1", "SKEIN_BOUND_BCAST is not set on rank 0 but abs:1"},
		{"ADACOMP_MODE=1", "ADACOMP_MODE=2", "ADACOMP_MODE is 1 (from the environment) on rank 0 but 2"},
		{"", "ADACOMP_MODE=3", "apply on rank 3 but not on rank 0"},
	} {
		err := mustLoad(t, strings.Fields(c.rank3)...).Compare(3, mustLoad(t, strings.Fields(c.rank0)...).Marshal())
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%q against %q:\ngot  %v\nwant %s", c.rank0, c.rank3, err, c.want)
		}
	}
}
