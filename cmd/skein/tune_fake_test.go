package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// The test binary acts as skein or as the fake job, if it is started under one
// of those names.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "skein":
		main()
	case "job":
		if err := fakeJob(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	default:
		// The longest tests only wait for a timeout, so more can run at once than there are cores.
		// A -parallel on the command line is parsed later, and wins.
		if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+4)); err != nil {
			panic(err)
		}
		m.Run()
	}
}

// fakeJob reads settings and writes a report as a job under Skein does. Its
// messages shrink with their bound, and its answer moves by twice that bound.
func fakeJob() error {
	s, err := config.LoadDropIn(os.Getenv, false)
	if err != nil {
		return err
	}
	const bytes = 1 << 30
	d := report.Document{Version: 1, Ranks: 2, Hosts: 2, Settings: map[string]string{}}
	d.Matrix = &report.Matrix{Hosts: []report.HostTraffic{{Name: "node1"}, {Name: "node2"}}, GroupSize: 1, Bytes: [][]int64{{0, 1}, {1, 0}}}
	for _, v := range s.Shared() {
		d.Settings[v.Name] = v.Text
	}
	d.PointToPoint.Amount = report.Amount{Calls: 100, Bytes: bytes}
	toItself := report.Amount{Calls: 100, Bytes: 2 * bytes}
	d.Calls = map[string]report.Entry{"alltoall": {Amount: toItself, NotCompressed: map[string]report.Amount{"one_host": toItself}}}
	e := s.BoundFor(config.Send).Value()
	if s.Mode == config.Always {
		wire := bytes * min(3-math.Log2(e), 60) / 64
		d.PointToPoint.Compressed = report.CompressedAmount{Amount: d.PointToPoint.Amount, RawBytes: bytes, WireBytes: int64(wire), LargestBound: e}
	}
	d.Network.SentBytes = bytes
	if s.Mode == config.Off {
		e = 0
	} else {
		d.Network.SentBytes /= 4
	}
	fmt.Println("energy =", strings.Replace(fmt.Sprintf("%.14E", 0.001+2*e), "E", "D", 1))
	data, err := json.Marshal(d)
	if err != nil || s.Report == "" {
		return err
	}
	return os.WriteFile(s.Report, data, 0o644)
}

const earlierFile = "SKEIN_BOUND=exact # from an earlier day\n"

// A workplace is a directory with an earlier tuned.conf, in which the commands skein and job can be run.
type workplace struct {
	*testing.T
	dir string
	env []string
}

// linkPrograms returns a directory in which the test binary goes by the names skein and job.
func linkPrograms(t *testing.T) string {
	self, err := os.Executable()
	bin := t.TempDir()
	if err := errors.Join(err, os.Symlink(self, bin+"/skein"), os.Symlink(self, bin+"/job")); err != nil {
		t.Fatal(err)
	}
	return bin
}

func newWorkplace(t *testing.T) workplace {
	t.Parallel()
	bin := linkPrograms(t)
	// The directory's name must survive a settings file.
	w := workplace{t, filepath.Join(t.TempDir(), "it's $HOME #1"), []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}}
	if err := os.Mkdir(w.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(w.dir, "tuned.conf"), []byte(earlierFile), 0o644); err != nil {
		t.Fatal(err)
	}
	return w
}

// shell runs a line in which "tune" and "compare" have the usual flags, and checks that no scratch files are left.
func (w workplace) shell(line string) testenv.Result {
	w.Helper()
	const tune = `tune() { exec skein tune --force --answer 'energy = (\S+)' --tolerance 1e-6 "$@"; }; `
	const compare = `compare() { exec skein compare --answer 'energy = (\S+)' "$@"; }; `
	r := testenv.Run(w, testenv.Job{Dir: w.dir, Env: w.env}, "sh", "-c", tune+compare+line)
	entries, _ := os.ReadDir(w.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			w.Errorf("%s was left behind", entry.Name())
		}
	}
	return r
}

func (w workplace) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.Fatal(err)
	}
	return string(data)
}

func (w workplace) wantRefusal(r testenv.Result, want string) {
	w.Helper()
	if r.Status != 1 || !strings.Contains(r.Stderr, want) {
		w.Errorf("status %d, want 1 and %q in:\n%s", r.Status, want, r.Output())
	}
	if got := w.read("tuned.conf"); got != earlierFile {
		w.Errorf("the earlier file now holds:\n%s", got)
	}
}
