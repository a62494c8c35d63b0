package tune

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
)

func TestJournalRetriesOnlyWhatMoreTimeMayChange(t *testing.T) {
	for _, c := range []struct {
		took, newLimit time.Duration
		wantTaken      bool
	}{
		{took: time.Minute, newLimit: time.Hour},
		{took: time.Minute, newLimit: time.Minute, wantTaken: true},
		{took: time.Second, newLimit: time.Hour, wantTaken: true},
	} {
		j := Journal{Path: filepath.Join(t.TempDir(), "runs"), Resume: true}
		if err := j.open(&runner.Options{}, nil); err != nil {
			t.Fatal(err)
		}
		if err := j.add(trial{limit: time.Minute}, runner.Outcome{Failure: "it failed", Took: c.took}); err != nil {
			t.Fatal(err)
		}
		if err := j.open(&runner.Options{}, nil); err != nil {
			t.Fatal(err)
		}
		if _, taken := j.take(trial{limit: c.newLimit}); taken != c.wantTaken {
			t.Errorf("a run that failed after %v of its minute, and may now take %v: taken is %v", c.took, c.newLimit, taken)
		}
	}
}
