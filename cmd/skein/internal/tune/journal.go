package tune

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/report"
)

// A Journal is the file in which a search saves each run as it ends. A search follows from its runs alone, so it
// resumes by starting again, and taking from the journal each run that is there.
type Journal struct {
	Path   string
	Resume bool // an existing file is taken up, and is not an error

	saved  journalFile
	unused []savedRun
}

type journalFile struct {
	// Search is all that a run's outcome depends on. The tolerances and the limits may change.
	Search string     `json:"search"`
	Runs   []savedRun `json:"runs"`
}

type savedRun struct {
	Trial string        `json:"trial"`
	Limit time.Duration `json:"limit_nanoseconds"`
	runner.Outcome
}

// standsFor reports whether the trial need not be run. One that ran out of time may pass with more.
func (r savedRun) standsFor(t trial) bool {
	return r.Trial == t.String() && (r.Took < r.Limit || t.limit <= r.Limit)
}

func (j *Journal) open(o *runner.Options, given settings) error {
	var patterns []string
	for _, a := range o.Answers {
		patterns = append(patterns, a.Text)
	}
	search := fmt.Sprintf("Skein %s, command %q, --answer %q, --before %q, --check %q, settings %q",
		report.SkeinVersion(), o.Command, patterns, o.Before, o.Check, given.file())
	j.saved.Search = search
	data, err := os.ReadFile(j.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !j.Resume:
		return fmt.Errorf("%s holds the runs of a search that was stopped; add --resume to go on with it, or remove the file", j.Path)
	}
	var earlier journalFile
	incomplete := func(r savedRun) bool { return r.Failure == "" && (r.Report == nil || len(r.Answers) != len(patterns)) }
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &earlier)
	switch {
	case err != nil:
		return fmt.Errorf("%s is damaged (%w); remove it to start again", j.Path, err)
	case earlier.Search != search:
		return fmt.Errorf("%s holds the runs of another search; remove it, or name another --output.\nThat one: %s\nThis one: %s", j.Path, earlier.Search, search)
	case slices.ContainsFunc(earlier.Runs, incomplete):
		return fmt.Errorf("%s is damaged (a run lacks its report or answers); remove it to start again", j.Path)
	}
	j.saved, j.unused = earlier, slices.Clone(earlier.Runs)
	return nil
}

// take gives each saved run once, since a search may repeat a trial to see how its answer moves.
func (j *Journal) take(t trial) (runner.Outcome, bool) {
	i := slices.IndexFunc(j.unused, func(r savedRun) bool { return r.standsFor(t) })
	if i < 0 {
		return runner.Outcome{}, false
	}
	o := j.unused[i].Outcome
	j.unused = slices.Delete(j.unused, i, i+1)
	return o, true
}

func (j *Journal) add(t trial, o runner.Outcome) error {
	j.saved.Runs = append(j.saved.Runs, savedRun{t.String(), t.limit, o})
	data, err := json.Marshal(j.saved)
	if err != nil {
		return err
	}
	return report.WriteFile(j.Path, data)
}

// HoldsRuns reports whether the file has runs of this search.
func (j *Journal) HoldsRuns() bool {
	_, err := os.Stat(j.Path)
	return err == nil && len(j.saved.Runs) > 0
}
