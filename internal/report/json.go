package report

import (
	"cmp"
	"math"

	"github.com/skein-hpc/skein/internal/config"
)

// version changes only if a key of the JSON is removed or changes its meaning.
const version = 1

// Document is the report in the shape of its JSON. Counts are sums over ranks.
type Document struct {
	Version      int               `json:"version"`
	SkeinVersion string            `json:"skein_version"`
	Program      string            `json:"program"`
	MPI          string            `json:"mpi"`
	Ranks        int               `json:"ranks"`
	Hosts        int               `json:"hosts"` // zero in a report that has no Network and no Time
	Partial      bool              `json:"partial"`
	Verdict      *Verdict          `json:"verdict,omitempty"`
	Network      Network           `json:"network"`
	Sockets      SocketsEntry      `json:"sockets,omitzero"`
	HostPlans    HostPlans         `json:"by_host,omitzero"`
	Time         Time              `json:"time"`
	Profile      Profile           `json:"time_in_mpi,omitzero"`
	Lengths      []Bin             `json:"lengths,omitempty"`
	Choices      []Choice          `json:"choices,omitempty"`
	Matrix       *Matrix           `json:"matrix,omitempty"`
	Memory       Memory            `json:"memory,omitzero"`
	Advice       []string          `json:"advice"`
	Settings     map[string]string `json:"settings"`
	Calls        map[string]Entry  `json:"calls"` // by [config.Call]; only those that were made
	Total        Entry             `json:"total"` // of Calls, and so of the collectives alone
	PointToPoint Entry             `json:"point_to_point"`
	OtherCalls   map[string]Entry  `json:"other_calls"` // by [Beyond]; only those that were made
	All          Entry             `json:"all"`         // of the three above
	Losses       Losses            `json:"losses,omitzero"`
	Forecast     *Forecast         `json:"forecast,omitempty"`

	runs, ranksInAllRuns int // that [ByProgram] has added up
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
	Network       Network           `json:"network"`
}

// CompressedAmount is a [Compressed] in the JSON.
type CompressedAmount struct {
	Amount
	RawBytes     int64   `json:"raw_bytes"`
	WireBytes    int64   `json:"wire_bytes"`
	LargestBound float64 `json:"largest_bound"`
}

// New makes the report of a job from the sum of its ranks' totals, which it may change.
func New(j *Job, t *Totals) *Document {
	forecast := t.forecast(j)
	d := &Document{
		Version: version, SkeinVersion: SkeinVersion(), Program: thisProgram, MPI: j.MPI, Ranks: j.Ranks, Hosts: j.Hosts, Partial: j.Partial,
		Time:     Time{Run: j.Elapsed.Seconds(), InMPI: j.meanOf(t.InMPI)},
		Settings: map[string]string{}, Calls: map[string]Entry{}, OtherCalls: map[string]Entry{},
		PointToPoint: t.Calls[config.Send].entry(), HostPlans: t.HostPlans, Losses: t.Losses, Forecast: forecast,
		Profile: t.profile(j), Lengths: t.Lengths.bins(), Choices: t.Choices.list(), Memory: t.Memory,
	}
	for _, v := range j.Settings.Shared() {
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
	for b := range numBeyond {
		if other := &t.Beyond[b]; other.Calls > 0 {
			d.OtherCalls[b.String()] = Entry{Amount: other.amount(), NotCompressed: map[string]Amount{}, Network: other.Traffic.network()}
		}
	}
	d.All = d.all()
	d.Network = d.All.Network
	d.Network.SentBytes += t.Probes
	if d.Sockets = t.Sockets.entry(j.counted()); d.Sockets.Measured {
		d.Network = t.Sockets.network(d.Network)
	} else {
		d.Network.SentBytes -= min(t.Sockets.Framed-t.Sockets.Frames, d.Network.SentBytes)
	}
	d.Network.PlainBytes = max(d.Network.PlainBytes+t.HostPlans.SparedBytes, 0)
	d.Network.PlainMessages = max(d.Network.PlainMessages+t.HostPlans.SparedMessages, 0)
	if d.Sockets.Measured && j.Flows != nil {
		d.Matrix = j.Flows.matrix(j.Hosts)
	}
	if forecast != nil {
		forecast.CannotSee = d.blindSpots()
	}
	link := d.link(j, t)
	d.Time.Saved, d.Verdict = t.timeSaved(j, link), d.judge(j, t, link)
	d.Advice = d.advise()
	return d
}

// counted is the number of ranks that the sums are over.
func (d *Document) counted() int {
	if d.Partial {
		return max(d.runs, 1)
	}
	return cmp.Or(d.ranksInAllRuns, d.Ranks)
}

func (t *Tally) amount() Amount { return Amount{t.Calls, t.Bytes, t.Time.Seconds()} }

func (c *CallTotals) entry() Entry {
	all, compressed := c.all(), c.Compressed
	e := Entry{
		Amount: all.amount(),
		// JSON has no infinity, which a relative bound on a vast range can be.
		Compressed:    CompressedAmount{compressed.amount(), compressed.Raw, compressed.Wire, min(compressed.Bound, math.MaxFloat64)},
		NotCompressed: map[string]Amount{},
		Network:       c.Traffic.network(),
	}
	for r := range numReasons {
		if c.Passed[r].Calls > 0 {
			e.NotCompressed[r.String()] = c.Passed[r].amount()
		}
	}
	return e
}
