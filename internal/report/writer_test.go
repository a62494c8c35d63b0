package report

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

func TestFileIsWholeAndCurrentUntilTheEnd(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "report.json")
	var snapshots atomic.Int64
	w := NewWriter("report.json", dir, func() *Document {
		d := twoRanks([2]float64{})
		d.Partial, d.Total.Calls = true, snapshots.Add(1)
		return d
	})
	for deadline := time.Now().Add(time.Minute); mustRead(t, path).Total.Calls < 2; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the partial report was never refreshed")
		}
	}
	if err := w.Close(twoRanks([2]float64{})); err != nil {
		t.Fatal(err)
	}
	w.refresh()
	if err := w.Abandon(); err != nil || mustRead(t, path).Partial {
		t.Errorf("the last report did not stay: %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestLinkIsWrittenThroughOnceAndKept(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	w := NewWriter(link, "", func() *Document { return twoRanks([2]float64{}) })
	if _, err := os.Stat(target); err == nil {
		t.Error("a partial report went through the link")
	}
	if err := w.Close(twoRanks([2]float64{})); err != nil || mustRead(t, target).Ranks != 2 {
		t.Error(err)
	}
}

func TestProgramName(t *testing.T) {
	for want, args := range map[string][]string{
		"": nil, "pw.x": {"/opt/bin/pw.x", "post.py"}, "heat.py": {"python3", "-m", "mpi4py", "run/heat.py", "in.py"},
	} {
		if got := programName(args); got != want {
			t.Errorf("%q is called %q, want %q", args, got, want)
		}
	}
}
