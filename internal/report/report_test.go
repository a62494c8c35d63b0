package report

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// twoRanks is the report of a job whose ranks differ in their bound.
func twoRanks(bounds [2]float64) *Document {
	var sum Totals
	for rank, bound := range bounds {
		var c Counters
		c.AddCompressed(config.Allreduce, Compressed{Tally{3, 12 << 20, time.Second / 4}, 12 << 20, 3 << 20, bound})
		c.AddCompressed(config.Bcast, Compressed{Tally{1, 1 << 20, time.Millisecond}, 1 << 19, 1 << 18, 0})
		for why := range Other + 1 {
			c.AddPassed(config.Allreduce, why, Tally{int64(why) + 1, 100 << why, time.Duration(why) * time.Millisecond})
		}
		c.AddPassed(config.Send, Other, Tally{Calls: 40, Bytes: 1 << 20})
		c.AddTraffic(config.Allreduce, Traffic{12 << 20, 3 << 20, 48, 12 << 20}, 10*time.Millisecond)
		c.AddTraffic(config.Bcast, Traffic{1 << 19, 1 << 18, 1, 0}, 0)
		c.AddTraffic(config.Send, Unchanged(1<<20, 40), 0)
		c.AddProbes(1 << 16)
		totals := c.Totals()
		totals.AddTime(ActivityOf(config.Allreduce), Timed{39, time.Second / 4})
		totals.AddTime(Wait, Timed{40, time.Duration(1+2*rank) * time.Second / 8})
		totals.Memory = Memory{History: int64(1+rank) << 20, Other: 4 << 20, HistorySaved: 2 << 20}
		totals.Beyond[OneSided].Tally, totals.Beyond[OneSided].Traffic = Tally{Calls: 4, Bytes: 4096}, Unchanged(2048, 2)
		totals.Choices.Add(Choice{UpTo: 32 << 10, Raw: 1 << 20, Priced: 1 << 20, LinkSeconds: 1e-4})
		totals.Choices.Add(Choice{true, 4 << 20, 1 << 20, 2 << 20, int64(8+rank) << 20, 12 << 20, 0.4, 12 << 20, 0.02, 3 << 20})
		totals.Conclude(3 * time.Second)
		sum.Add(&totals)
	}
	s := config.Default()
	s.Bound, s.MinBytes = codec.Rel(1e-4), 4096
	d := New(&Job{Settings: &s, Ranks: 2, Hosts: 2, MPI: "Some MPI 1.0", Link: 32e-9, Elapsed: 3 * time.Second}, &sum)
	d.SkeinVersion, d.Program = "v1.2.3", "wave"
	return d
}

func write(d *Document, path string) error { return (&Writer{path: path}).Close(d) }

func TestFormats(t *testing.T) {
	d := twoRanks([2]float64{0.004, 0.002})
	testenv.Golden(t, "testdata/report.txt", []byte(d.Table()))

	path := filepath.Join(t.TempDir(), "report.json")
	if err := write(d, path); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Golden(t, "testdata/report.json", got)
}

// A program that reads a released report finds each of its keys, with the same meaning.
func TestReleasedKeysStay(t *testing.T) {
	current, err := json.Marshal(twoRanks([2]float64{0.004, 0.002}))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"report-1.json", "report-1-network.json"} {
		released, err := os.ReadFile("testdata/released/" + name)
		if err != nil {
			t.Fatal(err)
		}
		wantKeys(t, name, released, current)
	}
}

func wantKeys(t *testing.T, path string, released, current json.RawMessage) {
	t.Helper()
	var old, now map[string]json.RawMessage
	if json.Unmarshal(released, &old) != nil || json.Unmarshal(current, &now) != nil {
		if !bytes.Equal(released, current) {
			t.Errorf("%s was %s, and is %s", path, released, current)
		}
		return
	}
	delete(old, "advice") // It is prose.
	for key, value := range old {
		wantKeys(t, path+"."+key, value, now[key])
	}
}

func TestInfiniteBoundStillMakesJSON(t *testing.T) {
	if err := write(twoRanks([2]float64{math.Inf(1)}), filepath.Join(t.TempDir(), "report.json")); err != nil {
		t.Error(err)
	}
}

func TestUnwritableFileFallsBackToStderr(t *testing.T) {
	dir := t.TempDir()
	captured, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer captured.Close()
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = captured

	d := twoRanks([2]float64{})
	if err := write(d, filepath.Join(dir, "absent", "report.json")); err == nil || !strings.Contains(err.Error(), "absent/report.json") {
		t.Errorf("the error is %v", err)
	}
	if got, _ := os.ReadFile(captured.Name()); string(got) != d.Table() {
		t.Errorf("stderr holds %q", got)
	}
}

func TestCounters(t *testing.T) {
	var c Counters
	count := func() { c.AddPassed(config.Gather, OneHost, Tally{Calls: 1, Bytes: 8}) }
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(count)
	}
	wg.Wait()
	if got := c.Totals().Calls[config.Gather].Passed[OneHost]; got != (Tally{Calls: 100, Bytes: 800}) {
		t.Errorf("100 calls came to %+v", got)
	}
	if n := testing.AllocsPerRun(10, count); n != 0 {
		t.Errorf("counting allocates %v times", n)
	}
	var none *Counters
	none.AddPassed(config.Send, Other, Tally{Calls: 1})
	if none.Totals() != (Totals{}) {
		t.Error("nil counters counted")
	}
}

func TestNonBlockingCallsHaveEntriesOfTheirOwn(t *testing.T) {
	var c Counters
	c.AddPassed(config.Iallreduce, NoProgress, Tally{Calls: 2, Bytes: 64})
	c.AddPassed(config.Send, Other, Tally{Calls: 5, Bytes: 10})
	s, totals := config.Default(), c.Totals()
	d := New(&Job{Settings: &s, Ranks: 1}, &totals)
	if len(d.Calls) != 1 || d.Calls["iallreduce"].NotCompressed["no_progress"].Calls != 2 || d.Total.Calls != 2 || d.PointToPoint.Calls != 5 {
		t.Errorf("the report is %+v", d)
	}
	if table := d.Table(); !strings.Contains(table, "plain: no progress") {
		t.Errorf("the table is:\n%s", table)
	}
}
