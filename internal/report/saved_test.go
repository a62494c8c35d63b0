package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func mustRead(t *testing.T, path string) *Document {
	t.Helper()
	d, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestSavedReportsAddUpByProgram(t *testing.T) {
	old, current := mustRead(t, "testdata/released/report-1.json"), mustRead(t, "testdata/released/report-1-network.json")
	other, partial := *current, *current
	other.Program, partial.Partial = "heat", true
	before := current.Table()
	sums := ByProgram([]*Document{current, old, &other, &partial, current, old})
	var titles []string
	for _, d := range sums {
		titles = append(titles, d.Title())
	}
	if want := []string{
		"report, summed over 2 runs of up to 2 ranks",
		"report of heat, summed over 2 ranks on 2 hosts",
		"report of wave, summed over 2 runs of up to 2 ranks on 2 hosts",
		"partial report of wave, for rank 0 alone of 2 ranks on 2 hosts",
	}; !slices.Equal(titles, want) {
		t.Fatalf("the sums are %q", titles)
	}
	if sum := sums[2]; sum.Network.SentBytes != 2*current.Network.SentBytes || sum.Time.Saved != 2*current.Time.Saved ||
		sum.Calls["allreduce"].NotCompressed["type"].Calls != 16 || sum.OtherCalls["one_sided"].Bytes != 16384 || sum.Total.Compressed.LargestBound != 0.004 {
		t.Errorf("two runs came to:\n%s", sum.Table())
	}
	if table := sums[0].Table(); !strings.Contains(table, "48.0 MiB") || strings.Contains(table, "without Skein") {
		t.Errorf("two released reports came to:\n%s", table)
	}
	if current.Table() != before {
		t.Error("adding changed a report")
	}
}

func TestUnlikeRunsStayApart(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Document)
		sums   int
	}{
		"more hosts":         {func(d *Document) { d.Hosts = 8 }, 1},
		"one host":           {func(d *Document) { d.Hosts = 1 }, 2},
		"mode off":           {func(d *Document) { d.Settings["SKEIN_MODE"] = "off" }, 2},
		"mode observe":       {func(d *Document) { d.Settings["SKEIN_MODE"] = "observe" }, 2},
		"an earlier release": {func(d *Document) { d.Verdict = nil }, 2},
	} {
		other := mustRead(t, "testdata/report.json")
		c.change(other)
		if sums := ByProgram([]*Document{mustRead(t, "testdata/report.json"), other}); len(sums) != c.sums {
			t.Errorf("%s: %d sums, want %d", name, len(sums), c.sums)
		}
	}
}

// Each file of a release keeps its text beside it.
func TestReleasedReportsPrint(t *testing.T) {
	paths, _ := filepath.Glob("testdata/released/*.json")
	if len(paths) < 2 {
		t.Fatalf("the released reports are %q", paths)
	}
	for _, path := range paths {
		testenv.Golden(t, strings.TrimSuffix(path, "json")+"txt", []byte(ByProgram([]*Document{mustRead(t, path)})[0].Table()))
	}
}

func TestByteOrderMarksChangeNothing(t *testing.T) {
	saved, err := os.ReadFile("testdata/report.json")
	if err != nil {
		t.Fatal(err)
	}
	want := mustRead(t, "testdata/report.json").Table()
	for _, e := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		marked, err := e.NewEncoder().Bytes(saved)
		path := filepath.Join(t.TempDir(), "marked.json")
		if err := errors.Join(err, os.WriteFile(path, marked, 0o644)); err != nil {
			t.Fatal(err)
		}
		if got := mustRead(t, path).Table(); got != want {
			t.Errorf("in %v it reads as:\n%s", e, got)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	const start = `{"version": 1, "ranks": 2, "calls": `
	for content, want := range map[string]string{
		"":            "it is empty",
		"\ufeff \r\n": "it is empty",
		start + `{}, "matrix": {"hosts": [{}], "hosts_per_group": 1, "bytes": [[]]}}`: "its matrix does not fit",
		start + `{}, "matrix": {}}`:                                                  "its matrix does not fit",
		start + `{}, "verdict": {"waiting_seconds": -1}}`:                            "negative",
		start + `{}, "time_in_mpi": {"by_call": {"wait": {"mean_seconds": 1e300}}}}`: "beyond any job",
		start:                                 "it is not JSON",
		"[1]":                                 `"the whole" is a JSON array`,
		`{"name": "x"}`:                       "it lacks a version",
		`{"version": 2, "calls": 3}`:          "version 2",
		start + `"many"}`:                     `"calls" is a JSON string`,
		start + `{"bcast": {"bytes": -1}}}`:   "negative",
		strings.Repeat(" ", mostFileBytes+10): "longer than 4.0 MiB",
	} {
		path := filepath.Join(t.TempDir(), "bad.json")
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%.40q: %v, want %q", content, err, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const name = "</text><b>&\"'"
	d, path := twoRanks([2]float64{}), filepath.Join(t.TempDir(), "report.json")
	d.Program, d.Calls["later\ncall"] = name+"\x1b[2J\n", d.Calls["bcast"]
	if err := write(d, path); err != nil {
		t.Fatal(err)
	}
	read := mustRead(t, path)
	if table := read.Table(); read.Program != d.Program || strings.Contains(table, "\x1b") || !strings.Contains(table, `"later\ncall"`) {
		t.Errorf("the program is %q, and the table:\n%s", read.Program, table)
	}
	var text strings.Builder
	for decoder := xml.NewDecoder(bytes.NewReader(SVG([]*Document{read}))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if words, is := token.(xml.CharData); is {
			text.Write(words)
		}
	}
	if !strings.Contains(text.String(), "</text><b>&") || !strings.Contains(text.String(), "27.0 MiB without Skein") {
		t.Errorf("the drawing says: %s", &text)
	}
}
