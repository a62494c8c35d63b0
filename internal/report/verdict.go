package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Cause is something that can limit a job.
type Cause uint8

// The causes.
const (
	Computing Cause = iota
	Waiting
	Messages
	Bandwidth

	numCauses
)

// String is the cause's name in the JSON.
func (c Cause) String() string {
	return [numCauses]string{"computing", "waiting", "messages", "bandwidth"}[c]
}

func (c Cause) words() string {
	return [numCauses]string{"computing", "ranks waiting for each other", "the number of messages", "bandwidth"}[c]
}

// Verdict divides the run's time among the causes. Its seconds are those of the mean rank.
type Verdict struct {
	LimitedBy string  `json:"limited_by"` // the [Cause] with the most seconds
	Computing float64 `json:"computing_seconds"`
	Waiting   float64 `json:"waiting_seconds"`
	Messages  float64 `json:"messages_seconds"`
	Bandwidth float64 `json:"bandwidth_seconds"`
	// Displaced is the part of Computing in which a rank was in MPI, and another computed on its core.
	Displaced float64 `json:"shared_core_seconds"`
	// Link is the rate of a host's link in bits a second. If it is zero, Bandwidth is only an upper limit.
	Link float64 `json:"link_bits_per_second"`
}

// Waits that are shorter than these, for each message, cannot be told from the cost of the message itself. Between
// hosts, the round trip comes on top.
const remoteMessageCost, localMessageCost = 25e-6, 2e-6

// The seconds that a byte may take: within a host, and on a link whose rate is not known.
const localByteCost, slowestByteCost = 0.5e-9, 8 / 10e6

// mostCrowding limits how many ranks are taken to share a core.
const mostCrowding = 100

// judge gives each cause the time in MPI that it explains, in the order of how firm the evidence is.
func (d *Document) judge(j *Job, t *Totals, link float64) *Verdict {
	if j.Partial || d.Time.Run <= 0 {
		return nil
	}
	left := min(d.Time.InMPI, d.Time.Run)
	take := func(seconds float64) float64 {
		seconds = min(max(seconds, 0), left)
		left -= seconds
		return seconds
	}
	v, ranks := &Verdict{Computing: d.Time.Run - left}, float64(j.Ranks)
	busier, both := d.busiestLink()
	// Compressing is the price of fewer bytes, so it counts with them.
	v.Bandwidth = take(busier*link + j.meanOf(t.Delay))
	v.Displaced = take(j.meanOf(t.displaced))
	// No rank needs longer to communicate than the one that spent the least time in MPI.
	v.Waiting = take(d.Time.InMPI - d.Profile.All.Least)

	crowding, all := d.crowding(j, t), d.all()
	remote := float64(d.Network.SentMessages)*remoteMessageCost*crowding + t.Sockets.RoundTrips.Seconds()
	v.Messages = take((remote + float64(all.Calls)*localMessageCost*crowding) / ranks)
	switch {
	case link > 0: // A program that sends and receives in turns uses one direction at a time.
		v.Link, v.Bandwidth = 8/link, v.Bandwidth+take((both-busier)*link)
	case t.Sockets.Busy > 0:
		v.Bandwidth += take(min(both*slowestByteCost, t.Sockets.Busy.Seconds()/float64(j.Hosts)*both/max(busier, 1)))
	default:
		v.Bandwidth += take(both * slowestByteCost)
	}
	if j.Hosts == 1 {
		v.Bandwidth += take(float64(all.Bytes) / ranks * localByteCost * crowding)
	}
	v.Computing, v.Waiting = v.Computing+v.Displaced, v.Waiting+left
	v.LimitedBy = v.ranked()[0].String()
	return v
}

// link is the seconds for a byte between hosts, or zero if that is not known. The first guess is too quick where a link
// lets a burst through, or slows down later. But a link was busy for at least as long as a rank waited for it.
func (d *Document) link(j *Job, t *Totals) float64 {
	busier, _ := d.busiestLink()
	if j.Partial || d.Time.Run <= 0 || busier == 0 {
		return j.link()
	}
	return max(j.link(), j.meanOf(t.Sockets.Idle)*d.crowding(j, t)/busier)
}

// crowding is the clock's seconds for each second in which a rank has a core.
func (d *Document) crowding(j *Job, t *Totals) float64 {
	return d.Time.Run / max(d.Time.Run-j.meanOf(t.Queued), d.Time.Run/mostCrowding)
}

// busiestLink gives the bytes on the busiest host's link: in its busier direction, and in both.
func (d *Document) busiestLink() (busier, both float64) {
	if d.Matrix == nil {
		mean := float64(d.Network.SentBytes) / float64(max(d.Hosts, 1))
		return mean, 2 * mean
	}
	h := d.Matrix.Hosts[d.Matrix.busiestFirst()[0]]
	return float64(h.busier()), float64(h.Sent + h.Received)
}

func (v *Verdict) seconds() [numCauses]float64 {
	return [...]float64{v.Computing, v.Waiting, v.Messages, v.Bandwidth}
}

func (v *Verdict) share(c Cause) float64 {
	return fraction(v.seconds()[c], v.Computing+v.Waiting+v.Messages+v.Bandwidth)
}

// ranked lists the causes, the weightiest first.
func (v *Verdict) ranked() []Cause {
	causes := []Cause{Computing, Waiting, Messages, Bandwidth}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(v.share(b), v.share(a)) })
	return causes
}

// plus is nil unless both runs have a verdict.
func (v *Verdict) plus(w *Verdict) *Verdict {
	if v == nil || w == nil {
		return nil
	}
	sum := &Verdict{"", v.Computing + w.Computing, v.Waiting + w.Waiting, v.Messages + w.Messages, v.Bandwidth + w.Bandwidth, v.Displaced + w.Displaced, min(v.Link, w.Link)}
	sum.LimitedBy = sum.ranked()[0].String()
	return sum
}

func (v *Verdict) valid() bool {
	return v == nil || isTime(v.Computing) && isTime(v.Waiting) && isTime(v.Messages) && isTime(v.Bandwidth) && isTime(v.Displaced) && v.Link >= 0
}

// Headline is the verdict in a sentence, or says why there is none.
func (d *Document) Headline() string {
	switch {
	case d.Verdict != nil && d.Forecast != nil:
		return d.Forecast.headline() + " As it ran here, this job is limited by " + d.Verdict.ranked()[0].words() + "."
	case d.Forecast != nil:
		return d.Forecast.headline()
	case d.Verdict != nil:
		return "This job is limited by " + d.Verdict.ranked()[0].words() + "."
	case d.Partial:
		return "The job did not end, so there is no verdict on what limits it."
	}
	return "There is no verdict on what limits this job, since the release that ran it did not record enough."
}

// Share is a cause's part of the run.
type Share struct {
	Cause
	Words    string
	Fraction float64
}

// Percent is the fraction for people.
func (s Share) Percent() string { return percent(s.Fraction) }

// Shares lists the causes, the weightiest first, or none if there is no verdict.
func (d *Document) Shares() (shares []Share) {
	if d.Verdict == nil {
		return nil
	}
	for _, c := range d.Verdict.ranked() {
		shares = append(shares, Share{c, c.words(), d.Verdict.share(c)})
	}
	return shares
}

func (d *Document) verdictLines() []string {
	var parts []string
	for _, s := range d.Shares() {
		parts = append(parts, s.Percent()+" "+s.String())
	}
	if parts == nil {
		return []string{d.Headline()}
	}
	return []string{d.Headline(), fmt.Sprintf("Of its %.2f s: %s.", d.Time.Run, strings.Join(parts, ", "))}
}
