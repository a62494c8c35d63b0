package main

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
)

func runLine(ctx context.Context, line string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(strings.Fields(line))
	root.SetOut(&out)
	err := root.ExecuteContext(ctx)
	return out.String(), err
}

func wantOutput(t *testing.T, line, want string) string {
	t.Helper()
	out, err := runLine(t.Context(), line)
	if err != nil || !strings.Contains(out, want) {
		t.Fatalf("%s: %q, %v, want %q", line, out, err, want)
	}
	return out
}

// inDirectoryWith moves to a new directory that holds some files.
func inDirectoryWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func directoryContents(t *testing.T) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, e := range entries {
		content, err := os.ReadFile(e.Name())
		if err != nil {
			t.Fatal(err)
		}
		files[e.Name()] = string(content)
	}
	return files
}

func TestCompressAndDecompress(t *testing.T) {
	wind := string(memory.Bytes(sample.Wind()))
	inDirectoryWith(t, map[string]string{"wind.f32": wind, "old.f32": "old"})
	wantOutput(t, "compress wind.f32", "wind.f32.skz: 985.5 KiB to")
	wantOutput(t, "decompress --force wind.f32.skz old.f32", "old.f32: 985.5 KiB")
	wantOutput(t, "compress --bound REL:1d-4 --level fast wind.f32 lossy.skz", "rel:0.0001, which is abs:0.003")
	wantOutput(t, "decompress lossy.skz", "lossy.f32")
	files := directoryContents(t)
	if len(files) != 5 || files["old.f32"] != wind || files["wind.f32"] != wind || len(files["lossy.f32"]) != len(wind) || len(files["lossy.skz"]) > len(wind)/3 {
		t.Errorf("the files are %v, or hold the wrong bytes", slices.Collect(maps.Keys(files)))
	}
}

func TestFailedConversionsChangeNoFile(t *testing.T) {
	inDirectoryWith(t, map[string]string{"a.f32": string(memory.Bytes(slices.Repeat(sample.Wind(), 2))), "odd.f64": "1234"})
	wantOutput(t, "compress a.f32", "exact")
	files := directoryContents(t)
	files["cut.skz"], files["plain"] = files["a.f32.skz"][:len(files["a.f32.skz"])-9], files["a.f32.skz"]
	inDirectoryWith(t, files)
	for line, want := range map[string]string{
		"compress":                           "takes one file",
		"compress a.f32":                     "a.f32.skz exists",
		"compress -f a.f32 ./a.f32":          "is the input itself",
		"compress --force a.f32 odd.f64":     "odd.f64 looks like a second input",
		"decompress -f a.f32.skz cut.skz":    "cut.skz looks like a second input",
		"compress -f a.f32 .":                "not a regular file",
		"compress a.f32 nowhere/b":           "cannot write nowhere/b: no such file",
		"compress odd.f64":                   "odd.f64: its 4 bytes",
		"compress --bound 1e-4 a.f32 b":      `"1e-4" is none of`,
		"compress --level best a.f32 b":      `"best" is not fastest`,
		"decompress a.f32.skz":               "a.f32 exists",
		"decompress a.f32.skz b.npy":         "holds a .f32 file",
		"decompress plain":                   "plain does not end in .skz",
		"decompress a.f32 b":                 "a.f32: not a file written by skein compress",
		"decompress -f cut.skz a.f32":        "cut.skz: truncated",
		"bench codec --data missing.f32":     "missing.f32",
		"bench codec --bound pointwise:1.25": "pointwise:1.25",
	} {
		if _, err := runLine(t.Context(), line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
	unnamed := newRootCommand()
	unnamed.SetArgs([]string{"compress", "a.f32", ""})
	if err := unnamed.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "output is empty") {
		t.Errorf("with an empty output: %v", err)
	}
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := runLine(interrupted, "compress -f a.f32 plain"); err == nil || !strings.Contains(err.Error(), "plain was not written") {
		t.Errorf("after an interrupt: %v", err)
	}
	if !maps.Equal(directoryContents(t), files) {
		t.Error("a file was changed or left behind")
	}
}

func TestProgressBarShowsOnlyOnLongWork(t *testing.T) {
	var out strings.Builder
	clock := time.Unix(0, 0)
	bar := newProgressBar(&out, "compress", func() time.Time { return clock })
	for _, done := range []float64{0.1, 0.5, 0.6} {
		bar.show(done)
		clock = clock.Add(time.Second)
	}
	bar.finish()
	if want := "compress [===============               ]  50%\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestBenchCodec(t *testing.T) {
	wantOutput(t, "bench codec", "rel:0.0001  fastest  3.")
	inDirectoryWith(t, map[string]string{"a.f64": string(memory.Bytes(sample.Wind()[:4000]))})
	var r codecReport
	if err := json.Unmarshal([]byte(wantOutput(t, "bench codec --data a.f64 --bound pointwise:1e-3 --json", "{")), &r); err != nil {
		t.Fatal(err)
	}
	if r.Type != "float64" || len(r.Results) != 6 || r.Results[0].Ratio < 2 || !r.Results[0].Right || r.Results[0].DecodeMBps <= 0 {
		t.Errorf("%+v", r)
	}
}
