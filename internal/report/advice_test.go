package report

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

const gigabyte = 1e9

// tenSeconds has 8 ranks on 4 hosts, whose links take a second for a gigabyte.
func tenSeconds() *Job {
	s := config.Default()
	return &Job{Settings: &s, Ranks: 8, Hosts: 4, Link: 1 / gigabyte, Elapsed: 10 * time.Second}
}

// rankOf describes one rank of tenSeconds.
type rankOf struct {
	inMPI, queued time.Duration
	sent          Traffic
}

// reportOf has rank 0 as given, and all others alike.
func reportOf(j *Job, first, others rankOf) *Document {
	var sum Totals
	for rank, r := 0, first; rank < j.Ranks; rank, r = rank+1, others {
		t := Totals{Queued: r.queued}
		t.AddTime(Wait, Timed{1, r.inMPI})
		t.Calls[config.Send].Traffic = r.sent
		t.Conclude(j.Elapsed)
		sum.Add(&t)
	}
	return New(j, &sum)
}

func TestVerdictAndAdviceFollowFromTheFigures(t *testing.T) {
	const s = time.Second
	integers, floats := Unchanged(4*gigabyte, 100), Traffic{4 * gigabyte, 4 * gigabyte, 100, 3 * gigabyte}
	for name, c := range map[string]struct {
		first, others rankOf
		want          Cause
		advice        string
	}{
		"little time in MPI":     {rankOf{inMPI: s}, rankOf{inMPI: s}, Computing, "Try more ranks"},
		"bytes behind computing": {rankOf{s, 0, floats}, rankOf{s, 0, floats}, Computing, "save about 10%"},
		"four ranks on a core":   {rankOf{inMPI: 8 * s, queued: 7500 * time.Millisecond}, rankOf{inMPI: 8 * s, queued: 7500 * time.Millisecond}, Computing, "share cores"},
		"one slow rank":          {rankOf{sent: Unchanged(0, 1e6)}, rankOf{9 * s, 0, Unchanged(0, 1e6)}, Waiting, "from 0.00 to 9.00 s"},
		"slow ranks in turns":    {rankOf{8 * s, 0, Unchanged(1e6, 100)}, rankOf{8 * s, 0, Unchanged(1e6, 100)}, Waiting, "even out"},
		"short messages":         {rankOf{9 * s, 0, Unchanged(8e6, 1e6)}, rankOf{9 * s, 0, Unchanged(8e6, 1e6)}, Messages, "100000 messages a second"},
		"floats":                 {rankOf{9 * s, 0, floats}, rankOf{9 * s, 0, floats}, Bandwidth, "75% of the bytes between hosts: skein tune"},
		"integers":               {rankOf{9 * s, 0, integers}, rankOf{9 * s, 0, integers}, Bandwidth, "could reach only 0%"},
	} {
		d := reportOf(tenSeconds(), c.first, c.others)
		v, advice := d.Verdict, strings.Join(d.Advice, "\n")
		if v.LimitedBy != c.want.String() || !strings.Contains(advice, c.advice) || strings.Contains(advice, "tune") != (name == "floats") ||
			math.Abs(v.Computing+v.Waiting+v.Messages+v.Bandwidth-10) > 1e-9 {
			t.Errorf("%s: want %v and %q, in 10 s:\n%s", name, c.want, c.advice, d.Table())
		}
	}
}

func TestUnknownLinkGivesAnUpperLimit(t *testing.T) {
	j, r := tenSeconds(), rankOf{inMPI: 8 * time.Second, sent: Unchanged(gigabyte/10, 100)}
	j.Link = 0
	if d := reportOf(j, r, r); d.Verdict.LimitedBy != "bandwidth" || !strings.Contains(d.Table(), "upper limit") {
		t.Errorf("without a rate:\n%s", d.Table())
	}
	quick := Totals{InMPI: 8 * r.inMPI, Sockets: SocketTotals{Hooked: 8, Wire: 8 * r.sent.Sent, Busy: time.Second}}
	if d := New(j, &quick); d.Verdict.LimitedBy != "waiting" {
		t.Errorf("on connections that were seldom busy:\n%s", d.Table())
	}
	j.Settings.Link = 25e9
	if d := reportOf(j, r, r); d.Verdict.LimitedBy != "waiting" {
		t.Errorf("with the user's rate:\n%s", d.Table())
	}
}

func TestWaitingForTheLinkCorrectsAGuessThatIsTooQuick(t *testing.T) {
	// Each host sends half a gigabyte, which the guess gives half a second.
	for _, c := range []struct {
		idle, queued time.Duration
		want         Cause
		link         float64
	}{
		{time.Second / 4, 0, Waiting, 8 * gigabyte},
		{4 * time.Second, 0, Bandwidth, gigabyte},
		{2 * time.Second, 5 * time.Second, Bandwidth, gigabyte},
	} {
		totals := Totals{InMPI: 8 * 9 * time.Second, Queued: 8 * c.queued, Sockets: SocketTotals{Hooked: 8, Wire: 2 * gigabyte, Idle: 8 * c.idle}}
		if v := New(tenSeconds(), &totals).Verdict; v.LimitedBy != c.want.String() || math.Abs(v.Link/c.link-1) > 1e-9 {
			t.Errorf("after %v of waiting for the link, and %v for a core: %+v", c.idle, c.queued, v)
		}
	}
}

func TestTimeSavedGoesByTheBusiestLink(t *testing.T) {
	for call, want := range map[config.Call]float64{config.Alltoall: 2.5, config.Ibcast: 3.5, config.Gather: 11.5} {
		totals := Totals{InMPI: 8 * 5 * time.Second, Delay: 8 * time.Second, Detour: 8 * time.Second / 2}
		totals.Calls[call].Traffic = Traffic{Plain: 13 * gigabyte, Sent: gigabyte}
		if got := New(tenSeconds(), &totals).Time.Saved; math.Abs(got-want) > 1e-9 {
			t.Errorf("%v saved %v s, want %v", call, got, want)
		}
	}
}

func TestMessagesThatTravelDuringComputationSaveLess(t *testing.T) {
	for inMPI, want := range map[time.Duration]float64{0: 1, time.Second: 1.5, 2 * time.Second: 2, 5 * time.Second: 2} {
		totals := Totals{InMPI: 8 * inMPI}
		totals.Calls[config.Send].Traffic = Traffic{Plain: 16 * gigabyte, Sent: 8 * gigabyte}
		if got := New(tenSeconds(), &totals).Time.Saved; math.Abs(got-want) > 1e-9 {
			t.Errorf("with %v in MPI, %v s were saved, want %v", inMPI, got, want)
		}
	}
}
