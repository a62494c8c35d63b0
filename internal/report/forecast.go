package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

// Forecast is the outcome of mode observe, for the hosts that [config.Settings.ObservedHostSize] gives.
type Forecast struct {
	Hosts      int       `json:"hosts"`          // zero in reports of earlier releases
	HostSize   int       `json:"ranks_per_host"` // in the observed job; zero for its real hosts
	PlainBytes int64     `json:"plain_bytes"`
	Outlooks   []Outlook `json:"bounds"`
	CannotSee  []string  `json:"cannot_see"` // the traffic that it leaves out, or takes not to shrink
	// LinkSeconds is how long the links that the user named would take for PlainBytes, or zero if none was named.
	LinkSeconds float64 `json:"link_seconds"`
	// Link is the rate of those links in bits a second, and SharedBy the ranks that the user puts behind each.
	Link     float64 `json:"link_bits_per_second"`
	SharedBy int     `json:"ranks_per_link"`
}

// Outlook is what one bound would give, if it applied to every call.
type Outlook struct {
	Bound     string  `json:"bound"`
	SentBytes int64   `json:"sent_bytes"`
	PaysBelow float64 `json:"pays_below_bits_per_second"` // for each rank; zero if it never does
	// The range of the time that it would save on the named links.
	LeastSaved float64 `json:"least_saved_seconds"`
	MostSaved  float64 `json:"most_saved_seconds"`
}

func (o Outlook) saved() string {
	return unlessBrief(o.MostSaved, fmt.Sprintf("%.2f to %.2f s", o.LeastSaved, o.MostSaved))
}

// unlessBrief gives words for a time, unless it is too short to show in them.
func unlessBrief(seconds float64, words string) string {
	if seconds < 0.01 {
		return "under 0.01 s"
	}
	return words
}

// forecast is nil in other modes. Traffic that was counted between hosts which the job does not have is then taken out
// of the totals.
func (t *Totals) forecast(j *Job) *Forecast {
	if j.Settings.Mode != config.Observe {
		return nil
	}
	f := &Forecast{Hosts: j.Hosts, HostSize: j.Settings.ObservedHostSize(j.Ranks, j.Hosts), Link: float64(j.Settings.Link)}
	if f.HostSize > 0 {
		f.Hosts = (j.Ranks + f.HostSize - 1) / f.HostSize
	}
	var spared Saving // by the engine's plans, whatever the codec does
	take := func(traffic *Traffic) {
		f.PlainBytes, spared.Bytes = f.PlainBytes+traffic.network().PlainBytes, spared.Bytes+float64(traffic.Plain-traffic.Sent)
		if traffic.Sent = traffic.Plain; f.HostSize > 0 {
			*traffic = Traffic{}
		}
	}
	for c := range t.Calls {
		take(&t.Calls[c].Traffic)
	}
	for b := range t.Beyond {
		take(&t.Beyond[b].Traffic)
	}
	// Every rank is taken to send as much as the mean one, and to have an equal share of its host's link.
	ranks, perByte := float64(j.counted()), 0.0
	if f.Link > 0 {
		f.SharedBy = cmp.Or(j.Settings.RanksPerHost, (j.Ranks+f.Hosts-1)/f.Hosts)
		perByte = 8 * float64(f.SharedBy) / f.Link
	}
	f.LinkSeconds = float64(f.PlainBytes) / ranks * perByte
	for i, s := range t.Savings {
		s.Alone.Add(spared)
		s.Recalled.Add(spared)
		o := Outlook{
			Bound: ForecastBounds[i].String(), SentBytes: max(f.PlainBytes-int64(s.Recalled.Bytes), min(f.PlainBytes, 1)),
			PaysBelow: max(s.Alone.paysBelow(), s.Recalled.paysBelow()),
		}
		for _, way := range []Saving{s.Alone, s.Recalled} {
			least, most := way.timeSaved(perByte)
			o.LeastSaved, o.MostSaved = max(o.LeastSaved, least/ranks), max(o.MostSaved, most/ranks)
		}
		f.Outlooks = append(f.Outlooks, o)
	}
	return f
}

// timeSaved gives a range. At worst, computing hides half of the link's time, and the link hides none of the codec's.
// At best it hides half of the codec's, and the ranks send and receive in turns for half of their bytes.
func (s Saving) timeSaved(perByte float64) (least, most float64) {
	link := s.Bytes * perByte
	return link/2 - s.Seconds, 1.5*link - s.Seconds/2
}

// plus is for both runs, and gives the lower of their rates. Either may be nil.
func (f *Forecast) plus(g *Forecast) *Forecast {
	if f == nil {
		return g
	}
	if g == nil || !slices.EqualFunc(f.Outlooks, g.Outlooks, func(a, b Outlook) bool { return a.Bound == b.Bound }) {
		return f
	}
	sum := *f
	sum.PlainBytes, sum.LinkSeconds, sum.Outlooks = f.PlainBytes+g.PlainBytes, f.LinkSeconds+g.LinkSeconds, nil
	if len(g.CannotSee) > len(f.CannotSee) {
		sum.CannotSee = g.CannotSee
	}
	if f.Link != g.Link || f.SharedBy != g.SharedBy { // No one cluster has these times.
		sum.Link = 0
	}
	if f.Hosts != g.Hosts || f.HostSize != g.HostSize {
		sum.Hosts, sum.HostSize = 0, 0
	}
	for i, o := range f.Outlooks {
		p := g.Outlooks[i]
		sum.Outlooks = append(sum.Outlooks, Outlook{o.Bound, o.SentBytes + p.SentBytes, min(o.PaysBelow, p.PaysBelow), o.LeastSaved + p.LeastSaved, o.MostSaved + p.MostSaved})
	}
	return &sum
}

func (f *Forecast) valid() bool {
	return f == nil || areCounts(f.PlainBytes, int64(f.Hosts), int64(f.HostSize), int64(f.SharedBy)) && isTime(f.LinkSeconds) && f.Link >= 0 &&
		!slices.ContainsFunc(f.Outlooks, func(o Outlook) bool {
			return !isCount(o.SentBytes) || o.PaysBelow < 0 || !isTime(o.LeastSaved) || !isTime(o.MostSaved)
		})
}

func (f *Forecast) ratio(o Outlook) float64 {
	return float64(f.PlainBytes) / float64(max(o.SentBytes, 1))
}

func (f *Forecast) headline() string {
	if f.PlainBytes == 0 || len(f.Outlooks) == 0 {
		return "Skein saw nothing that it could compress between hosts."
	}
	exact := f.Outlooks[0]
	spared := min(max(1-1/f.ratio(exact), 0), 0.99) // Something is always sent, so this must not round to 100%.
	if len(f.CannotSee) > 0 {
		return fmt.Sprintf("Skein cannot see all that this job would send between hosts. Of the rest it would save about %s.", percent(spared))
	}
	if spared <= 0.005 {
		return "With the same results, Skein could not send less between hosts."
	}
	line := fmt.Sprintf("With the same results, Skein could send about %s less between hosts", percent(spared))
	if f.Link > 0 && exact.MostSaved > 0 {
		line += ", and save " + exact.saved()
	} else if f.Link > 0 {
		line += ", but not on links as quick as yours, where that would save no time"
	}
	return line + "."
}

// boundHelps reports whether the loosest bound would save a good part of what exact compression leaves, and some time
// on the link that the user named.
func (f *Forecast) boundHelps() bool {
	if len(f.Outlooks) == 0 {
		return false
	}
	exact, loosest := f.Outlooks[0], f.Outlooks[len(f.Outlooks)-1]
	return float64(loosest.SentBytes) < (1-leastReach)*float64(exact.SentBytes) && (f.Link == 0 || loosest.MostSaved > exact.MostSaved)
}

func (d *Document) forecastSection() Section {
	f, s := d.Forecast, Section{Title: "What Skein would save"}
	if f == nil {
		return s
	}
	if f.PlainBytes == 0 {
		s.Lines = append([]string{"observed: no call showed bytes that a network would carry"}, d.blindSpots()...)
		return s
	}
	hosts := "hosts"
	if f.HostSize > 0 {
		hosts = count(f.Hosts, "host") + " of " + count(f.HostSize, "rank")
	}
	s.Lines = []string{fmt.Sprintf("observed: about %s would cross between %s", FormatBytes(f.PlainBytes), hosts)}
	s.Head = []string{"bound", "would send", "ratio", "pays on links below", "would save"}
	if f.Link > 0 {
		s.Lines = append(s.Lines, fmt.Sprintf("with %s behind a link of %s, those bytes take %s", count(f.SharedBy, "rank"), formatRate(f.Link), unlessBrief(f.LinkSeconds, fmt.Sprintf("about %.2f s", f.LinkSeconds))))
	} else {
		s.Lines, s.Head = append(s.Lines, "for the time that it would save, name your cluster, as in --ranks-per-host 64 --link 25gbit"), s.Head[:4]
	}
	s.Lines = append(s.Lines, "it cannot see whether ranks would wait for the link; where they do not, the default mode compresses less than this")
	s.Lines = append(s.Lines, d.blindSpots()...)
	for _, o := range f.Outlooks {
		pays, saves := "never", "nothing"
		if o.PaysBelow > 0 {
			pays = formatRate(o.PaysBelow) + " a rank"
		}
		if o.MostSaved > 0 {
			saves = o.saved()
		}
		cells := []string{printable(o.Bound), FormatBytes(o.SentBytes), fmt.Sprintf("%.2f", f.ratio(o)), pays, saves}
		s.Rows = append(s.Rows, Row{Cells: cells[:len(s.Head)]})
	}
	return s
}

// blindSpots names the traffic that the forecast cannot see, where there is enough of it to matter. An MPI may serve
// a short one-sided call with several messages, so those matter by their number too.
func (d *Document) blindSpots() []string {
	const leastShare = 0.02
	lines, all, one := []string{}, d.all(), d.OtherCalls[OneSided.String()]
	matters := func(bytes int64) bool { return float64(bytes) > leastShare*float64(d.Forecast.PlainBytes) }
	if matters(all.NotCompressed[Intercommunicator.String()].Bytes + d.OtherCalls[FileIO.String()].Bytes) {
		lines = append(lines, "it cannot see what MPI would send for "+strings.Join(d.unplaced(), " and "))
	}
	if matters(one.Bytes) || float64(one.Calls) > leastShare*float64(all.Calls) {
		lines = append(lines, fmt.Sprintf("it cannot see into %s of %s, nor the messages with which MPI would serve them",
			count(int(one.Calls), "one-sided call"), FormatBytes(one.Bytes)))
	}
	return lines
}
