package tune

import (
	"cmp"
	"slices"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

// A load is the bytes of some calls, as if every rank had a host of its own.
type load struct {
	plain, sent float64
	reached     float64 // the sent bytes that a bound might shrink
	unmeasured  float64 // the bytes left to MPI; the run does not show how far the socket layer would shrink them
}

// traffic is what a run's report says was sent.
type traffic struct {
	load
	calls  int64
	byCall [config.NumCalls]load
	// rounded is the calls in which a bound met floats.
	rounded [config.NumCalls]bool
}

func trafficOf(d *report.Document) (t traffic) {
	for c := range config.NumCalls {
		entry := d.Calls[c.String()]
		if c == config.Send {
			entry = d.PointToPoint
		}
		t.byCall[c], t.rounded[c] = t.add(entry), entry.Compressed.LargestBound > 0
	}
	for _, entry := range d.OtherCalls {
		t.add(entry)
	}
	return t
}

// add adds a report's entry to t, and returns its load. It cannot use the
// entry's Network, which is empty on one host.
func (t *traffic) add(entry report.Entry) load {
	z := entry.Compressed
	// In mode always, only what a rank sends to itself has the reason OneHost.
	passed := entry.Bytes - z.Bytes - entry.NotCompressed[report.OneHost.String()].Bytes
	unmeasured := entry.NotCompressed[report.SumOrder.String()].Bytes + entry.NotCompressed[report.Sockets.String()].Bytes
	l := load{
		plain:      float64(z.RawBytes + passed),
		sent:       float64(z.WireBytes + passed),
		reached:    float64(z.WireBytes + entry.NotCompressed[report.DidNotPay.String()].Bytes + unmeasured),
		unmeasured: float64(unmeasured),
	}
	t.include(l, 1)
	t.calls += entry.Calls
	return l
}

// include adds another load to l, or with a sign of -1 takes it away.
func (l *load) include(other load, sign float64) {
	*l = load{l.plain + sign*other.plain, l.sent + sign*other.sent, l.reached + sign*other.reached, l.unmeasured + sign*other.unmeasured}
}

// replace gives one kind of call another load.
func (t *traffic) replace(c config.Call, l load) {
	t.include(t.byCall[c], -1)
	t.byCall[c] = l
	t.include(l, 1)
}

// heavyCalls lists the kinds of call in which a bound could reach at least the
// fraction share of all bytes sent, the heaviest first.
func (t traffic) heavyCalls(share float64) (calls []config.Call) {
	for c := range config.NumCalls {
		if reached := t.byCall[c].reached; reached > 0 && reached >= share*t.sent {
			calls = append(calls, c)
		}
	}
	slices.SortStableFunc(calls, func(a, b config.Call) int { return cmp.Compare(t.byCall[b].reached, t.byCall[a].reached) })
	return calls
}

// shrank reports whether l is compressed better than before, by enough to be worth a bound.
func (l load) shrank(before load) bool {
	return l.sent*before.plain < (1-leastGain)*before.sent*l.plain
}
