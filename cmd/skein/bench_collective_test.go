package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/cmd/skein/internal/speedup"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func benchCollective(t *testing.T, args ...string) (string, error) {
	var out, status bytes.Buffer
	cmd := newRootCommand()
	cmd.SetArgs(append([]string{"bench"}, args...))
	cmd.SetOut(&out)
	cmd.SetErr(&status)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func checkCollectiveReport(t *testing.T, text string, cases int) speedup.Report {
	t.Helper()
	var r speedup.Report
	if err := json.Unmarshal([]byte(text), &r); err != nil || len(r.Cases) != cases {
		t.Fatalf("%v in %s", err, text)
	}
	for _, c := range r.Cases {
		plain, fast := c.Paths[0], c.Paths[1]
		// An error far below the bound would mean that it was not really measured.
		if !c.Right() || plain.LargestError != 0 || fast.LargestError < c.Allowed/10 || fast.WireBytes >= plain.WireBytes || fast.Speedup <= 0 {
			t.Errorf("%s: %+v", r.Call, c)
		}
	}
	return r
}

func TestBenchEveryCollective(t *testing.T) {
	field := make([]float64, 5000)
	for i := range field {
		field[i] = math.Sin(float64(i) / 30)
	}
	field[7], field[8], field[9] = math.NaN(), math.Inf(1), -1e34
	file := filepath.Join(t.TempDir(), "field.f64")
	if err := os.WriteFile(file, memory.Bytes(field), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, cmd := range newBenchCollectiveCommands() {
		if cmd.Name() == "barrier" {
			continue
		}
		out, err := benchCollective(t, cmd.Name(), "--data", file, "--ranks", "3", "--bytes", "24KiB", "--link", "100gbit",
			"--bound", "rel:1e-4,pointwise:1e-3", "--level", "fast", "--json")
		if err != nil {
			t.Fatal(err)
		}
		if r := checkCollectiveReport(t, out, 2); !r.Simulated || r.Type != "float64" {
			t.Errorf("%+v", r)
		}
	}
}

func TestBenchShowsThePathByHostOnlyIfAPlanIsTaken(t *testing.T) {
	want := map[string]bool{"alltoall --bytes 256KiB": false, "alltoallv --bytes 256KiB": false, "send --bytes 4KiB": false}
	for call := range strings.FieldsSeq("allreduce bcast allgather allgatherv alltoall alltoallv gather gatherv scatter scatterv") {
		want[call+" --bytes 4KiB"] = true
	}
	for line, byHost := range want {
		out, err := benchCollective(t, strings.Fields(line+" --ranks 5 --ranks-per-host 2 --link 100gbit")...)
		if err != nil || strings.Contains(out, "\n  by host ") != byHost {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
	}
}

func TestBenchBarrier(t *testing.T) {
	if _, err := benchCollective(t, "barrier"); err == nil || !strings.Contains(err.Error(), "under a launcher") {
		t.Errorf("without a launcher: %v", err)
	}
	program := filepath.Join(linkPrograms(t), "skein")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if r := m.Run(t, testenv.Job{Ranks: 3, PerHost: 2}, program, "bench", "barrier").OK(t); !strings.Contains(r.Stdout, "\n  by host ") {
			t.Error(r.Output())
		}
		if r := m.Run(t, testenv.Job{Ranks: 2}, program, "bench", "barrier"); r.Status == 0 || !strings.Contains(r.Output(), "needs several hosts") {
			t.Errorf("one host gave status %d and %q", r.Status, r.Output())
		}
	})
}

func TestBenchIgnoresTheSettings(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "report.json")
	t.Setenv("SKEIN_MODE", "off")
	t.Setenv("SKEIN_MIN_BYTES", "1MiB")
	t.Setenv("SKEIN_HISTORY", "64MiB")
	t.Setenv("SKEIN_REPORT", saved)
	for _, call := range []string{"allreduce", "send"} {
		out, err := benchCollective(t, call, "--bytes", "16KiB", "--link", "100gbit", "--json")
		if err != nil {
			t.Fatal(err)
		}
		checkCollectiveReport(t, out, 1)
	}
	if _, err := os.Stat(saved); err == nil {
		t.Error("the benchmark wrote a report")
	}
}

func TestBenchAllreduceTableAndChart(t *testing.T) {
	svg := filepath.Join(t.TempDir(), "chart.svg")
	out, err := benchCollective(t, "allreduce", "--bytes", "16KiB", "--link", "2.5gbit,10 Gbit/s", "--svg", svg)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"simulated", "wind", "[2/2] 16.0 KiB a rank, 10 Gbit/s", "largest error", "dense", "within its bound"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
	if chart, err := os.ReadFile(svg); err != nil || !bytes.Contains(chart, []byte("2.5 Gbit/s")) {
		t.Errorf("the chart lacks its link speeds: %v", err)
	}
}

func TestBenchAllreduceNamesBadValues(t *testing.T) {
	for _, bad := range [][3]string{
		{"--bound", "rel:-1", "rel:-1"}, {"--data", "absent.f32", "absent.f32"}, {"--bytes", "3", "3 is too few"},
		{"--bytes", "2GiB", "2GiB"}, {"--ranks", "1", "1 is outside"}, {"--link", "1GB/s", "1GB/s"}, {"--link", "0gbit", "0gbit"},
		{"--level", "best", "best"}, {"--svg", "chart.svg", "two or more"}, {"--bound", "", "needs a value"},
		{"--ranks-per-host", "0", "0 is outside 1 to 1"},
	} {
		if out, err := benchCollective(t, "allreduce", bad[0], bad[1]); err == nil || !strings.Contains(err.Error(), bad[2]) || out != "" {
			t.Errorf("%s %s: the error is %v, after %q", bad[0], bad[1], err, out)
		}
	}
}

func TestBenchAllreduceUnderMPI(t *testing.T) {
	program := filepath.Join(linkPrograms(t), "skein")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		job := testenv.Job{Ranks: 2}
		out := m.Run(t, job, program, "bench", "allreduce", "--bytes", "64KiB", "--json").OK(t).Stdout
		if r := checkCollectiveReport(t, out, 1); r.Simulated || r.Ranks != 2 || r.Hosts != 1 {
			t.Errorf("%+v", r)
		}
		if r := m.Run(t, job, program, "bench", "allreduce", "--data", "absent.f32"); r.Status == 0 || !strings.Contains(r.Output(), "absent.f32") {
			t.Errorf("a missing file gave status %d and %q", r.Status, r.Output())
		}
	})
}
