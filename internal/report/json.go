package report

import (
	"encoding/json"
	"fmt"
	"math"
	"os"

	"github.com/skein-hpc/skein/internal/config"
)

// version changes only if a key of the JSON is removed or changes its meaning.
const version = 1

// Document is the report in the shape of its JSON. Counts are sums over ranks.
type Document struct {
	Version      int               `json:"version"`
	Ranks        int               `json:"ranks"`
	Settings     map[string]string `json:"settings"`
	Calls        map[string]Entry  `json:"calls"` // by [config.Call]; only those that were made
	Total        Entry             `json:"total"`
	PointToPoint Entry             `json:"point_to_point"`
}

// Amount is a [Tally] in the JSON.
type Amount struct {
	Calls   int64   `json:"calls"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// Entry is one kind of call in the JSON, compressed or not.
type Entry struct {
	Amount
	Compressed    CompressedAmount  `json:"compressed"`
	NotCompressed map[string]Amount `json:"not_compressed"` // by [Reason]; only those that arose
}

// CompressedAmount is a [Compressed] in the JSON.
type CompressedAmount struct {
	Amount
	RawBytes     int64   `json:"raw_bytes"`
	WireBytes    int64   `json:"wire_bytes"`
	LargestBound float64 `json:"largest_bound"`
}

// New makes the report of a job from the sum of its ranks' totals.
func New(s *config.Settings, ranks int, t *Totals) *Document {
	d := &Document{
		Version: version, Ranks: ranks, Settings: map[string]string{}, Calls: map[string]Entry{},
		PointToPoint: t.Calls[config.Send].entry(),
	}
	for _, v := range s.Shared() {
		d.Settings[v.Name] = v.Text
	}
	var total CallTotals
	for c := range config.NumCalls {
		if c == config.Send {
			continue // Calls and Total hold the collectives.
		}
		if entry := t.Calls[c].entry(); entry.Calls > 0 {
			d.Calls[c.String()] = entry
		}
		total.add(&t.Calls[c])
	}
	d.Total = total.entry()
	return d
}

func (t *Tally) amount() Amount { return Amount{t.Calls, t.Bytes, t.Time.Seconds()} }

func (c *CallTotals) entry() Entry {
	all, compressed := c.all(), c.Compressed
	e := Entry{
		Amount: all.amount(),
		// JSON has no infinity, which a relative bound on a vast range can be.
		Compressed:    CompressedAmount{compressed.amount(), compressed.Raw, compressed.Wire, min(compressed.Bound, math.MaxFloat64)},
		NotCompressed: map[string]Amount{},
	}
	for r := range numReasons {
		if c.Passed[r].Calls > 0 {
			e.NotCompressed[r.String()] = c.Passed[r].amount()
		}
	}
	return e
}

// Write sends the report to dest, a value of [config.Settings.Report]. If the
// file cannot be written, the table goes to stderr, so that the run's counts
// are not lost, and the error says so.
func (d *Document) Write(dest string) error {
	if dest == config.ReportToStderr {
		_, err := os.Stderr.WriteString(d.Table())
		return err
	}
	data, err := json.MarshalIndent(d, "", "  ")
	if err == nil {
		err = os.WriteFile(dest, append(data, '\n'), 0o666)
	}
	if err != nil {
		fmt.Fprint(os.Stderr, d.Table())
		return fmt.Errorf("SKEIN_REPORT: the report went to stderr instead: %w", err)
	}
	return nil
}
