package report

import (
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

// ForecastBounds are those that mode observe tries. They are pointwise, since no other kind suits unknown data.
var ForecastBounds = [...]codec.Bound{{}, codec.Pointwise(1e-10), codec.Pointwise(1e-7), codec.Pointwise(1e-4)}

// Saving is the bytes that one way of compressing would spare the links, and the time that it would take.
type Saving struct{ Bytes, Seconds float64 }

// Add adds u to s.
func (s *Saving) Add(u Saving) { s.Bytes, s.Seconds = s.Bytes+u.Bytes, s.Seconds+u.Seconds }

// paysBelow is the rate, in bits a second, at which a link takes as long for the bytes.
func (s Saving) paysBelow() float64 {
	if s.Seconds <= 0 {
		return 0
	}
	return 8 * s.Bytes / s.Seconds
}

// Savings is what mode observe expects of each of the [ForecastBounds], without history and with it.
type Savings [len(ForecastBounds)]struct{ Alone, Recalled Saving }

func (s *Savings) add(u *Savings) {
	for i := range s {
		s[i].Alone.Add(u[i].Alone)
		s[i].Recalled.Add(u[i].Recalled)
	}
}

// Forecast is the outcome of mode observe. On one host, it is for a host to each rank.
type Forecast struct {
	PlainBytes int64     `json:"plain_bytes"`
	Outlooks   []Outlook `json:"bounds"`
}

// Outlook is what one bound would give, if it applied to every call.
type Outlook struct {
	Bound     string  `json:"bound"`
	SentBytes int64   `json:"sent_bytes"`
	PaysBelow float64 `json:"pays_below_bits_per_second"` // zero if it never does
}

// forecast is nil in other modes. On one host the traffic was counted as if there were
// more, so it is then taken out of the totals.
func (t *Totals) forecast(j *Job) *Forecast {
	if j.Settings.Mode != config.Observe {
		return nil
	}
	f := new(Forecast)
	take := func(traffic *Traffic) {
		if f.PlainBytes += traffic.network().PlainBytes; j.Hosts == 1 {
			*traffic = Traffic{}
		}
	}
	for c := range t.Calls {
		take(&t.Calls[c].Traffic)
	}
	for b := range t.Beyond {
		take(&t.Beyond[b].Traffic)
	}
	for i, s := range t.Savings {
		sent := max(f.PlainBytes-int64(s.Recalled.Bytes), min(f.PlainBytes, 1))
		f.Outlooks = append(f.Outlooks, Outlook{ForecastBounds[i].String(), sent, max(s.Alone.paysBelow(), s.Recalled.paysBelow())})
	}
	return f
}

// plus is for both runs, and gives the lower of their rates. Either may be nil.
func (f *Forecast) plus(g *Forecast) *Forecast {
	if f == nil {
		return g
	}
	if g == nil || !slices.EqualFunc(f.Outlooks, g.Outlooks, func(a, b Outlook) bool { return a.Bound == b.Bound }) {
		return f
	}
	sum := &Forecast{PlainBytes: f.PlainBytes + g.PlainBytes}
	for i, o := range f.Outlooks {
		sum.Outlooks = append(sum.Outlooks, Outlook{o.Bound, o.SentBytes + g.Outlooks[i].SentBytes, min(o.PaysBelow, g.Outlooks[i].PaysBelow)})
	}
	return sum
}

func (f *Forecast) valid() bool {
	return f == nil || isCount(f.PlainBytes) && !slices.ContainsFunc(f.Outlooks, func(o Outlook) bool { return !isCount(o.SentBytes) || o.PaysBelow < 0 })
}

func (f *Forecast) lines(hosts int) []string {
	switch {
	case f == nil:
		return nil
	case f.PlainBytes == 0:
		return []string{"observed: nothing passed between ranks that a network would carry"}
	}
	lines := []string{"observed, as an estimate for the " + FormatBytes(f.PlainBytes) + " between hosts:"}
	if hosts == 1 {
		lines[0] = "observed, as an estimate for a host to each rank, with " + FormatBytes(f.PlainBytes) + " between them:"
	}
	for _, o := range f.Outlooks {
		pays := "would not pay"
		if o.PaysBelow > 0 {
			pays = fmt.Sprintf("pays on links below %.2g Gbit/s a rank", min(o.PaysBelow/1e9, 99))
		}
		ratio := float64(f.PlainBytes) / float64(max(o.SentBytes, 1))
		lines = append(lines, fmt.Sprintf("  %-16s ratio %5.2f, %s", printable(o.Bound), ratio, pays))
	}
	return lines
}
