package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// Activity is a kind of call whose time the report counts. The first are the values of [config.Call], and then come
// those of [Beyond].
type Activity uint8

// The activities that hand no bytes to MPI.
const (
	Receive Activity = Activity(config.NumCalls) + Activity(numBeyond) + iota
	Probe
	Start // of persistent requests
	Wait
	Test
	Communicators // making and freeing them

	NumActivities
)

// PointToPoint is the sends. In the Go library it also holds the receives and the waits.
const PointToPoint = Activity(config.Send)

// ActivityOf is that of a call which Skein can compress.
func ActivityOf(c config.Call) Activity { return Activity(c) }

// Activity is that of the kind's calls.
func (b Beyond) Activity() Activity { return Activity(config.NumCalls) + Activity(b) }

// String is the activity's key in the JSON.
func (a Activity) String() string {
	switch {
	case a < Barrier.Activity():
		return config.Call(a).String()
	case a < Receive:
		return Beyond(a - Barrier.Activity()).String()
	}
	return [...]string{"receive", "probe", "start", "wait", "test", "communicators"}[a-Receive]
}

// Timed is calls of one activity, and the time in them.
type Timed struct {
	Calls int64
	Time  time.Duration
}

// extremes is the least and the greatest time of any rank in each activity, and last in all together.
type extremes struct {
	ranks       int64
	least, most [NumActivities + 1]time.Duration
}

func (e *extremes) add(f *extremes) {
	if e.ranks == 0 {
		*e = *f
	} else if f.ranks > 0 {
		e.ranks += f.ranks
		for a := range e.least {
			e.least[a], e.most[a] = min(e.least[a], f.least[a]), max(e.most[a], f.most[a])
		}
	}
}

// AddTime counts calls of an activity, and their time in MPI.
func (t *Totals) AddTime(a Activity, amount Timed) {
	t.Times[a].Calls += amount.Calls
	t.Times[a].Time += amount.Time
	t.InMPI += amount.Time
}

// AddTimeSince counts one call, and its time in MPI.
func (c *Counters) AddTimeSince(a Activity, start time.Time) {
	c.update(func(t *Totals) { t.AddTime(a, Timed{1, time.Since(start)}) })
}

// Conclude works out what only a single rank's totals can tell. It comes before they are added to others.
func (t *Totals) Conclude(elapsed time.Duration) {
	t.extremes.ranks, t.extremes.least[NumActivities] = 1, t.InMPI
	for a, amount := range t.Times {
		t.extremes.least[a] = amount.Time
	}
	t.extremes.most, t.Memory.Greatest = t.extremes.least, t.Memory.total()
	// Ranks that share a core take turns, so each spends in MPI the time in which the others compute.
	if running := elapsed - t.Queued; running > 0 {
		t.displaced = min(time.Duration(float64(t.Queued)*float64(max(elapsed-t.InMPI, 0))/float64(running)), t.Queued, t.InMPI)
	}
}

// Spread is calls, summed over the ranks, and the seconds that a rank spent in them.
type Spread struct {
	Calls    int64   `json:"calls"`
	Least    float64 `json:"least_seconds"`
	Mean     float64 `json:"mean_seconds"`
	Greatest float64 `json:"greatest_seconds"`
}

func (s Spread) plus(u Spread) Spread {
	return Spread{s.Calls + u.Calls, s.Least + u.Least, s.Mean + u.Mean, s.Greatest + u.Greatest}
}

func (s Spread) invalid() bool {
	return !isCount(s.Calls) || !isTime(s.Least) || !isTime(s.Mean) || !isTime(s.Greatest)
}

// Profile is the time in MPI.
type Profile struct {
	All    Spread            `json:"all"`
	ByCall map[string]Spread `json:"by_call"` // by [Activity]; only those that arose
}

func (t *Totals) profile(j *Job) Profile {
	spread := func(a Activity, amount Timed) Spread {
		mean := j.meanOf(amount.Time)
		if t.extremes.ranks == 0 {
			return Spread{amount.Calls, mean, mean, mean}
		}
		return Spread{amount.Calls, t.extremes.least[a].Seconds(), mean, t.extremes.most[a].Seconds()}
	}
	p, all := Profile{ByCall: map[string]Spread{}}, Timed{Time: t.InMPI}
	for a := range NumActivities {
		if amount := t.Times[a]; amount.Calls > 0 {
			p.ByCall[a.String()], all.Calls = spread(a, amount), all.Calls+amount.Calls
		}
	}
	p.All = spread(NumActivities, all)
	return p
}

func (p Profile) plus(q Profile) Profile {
	return Profile{p.All.plus(q.All), merge(p.ByCall, q.ByCall)}
}

func (p Profile) valid() bool {
	return !p.All.invalid() && !slices.ContainsFunc(slices.Collect(maps.Values(p.ByCall)), Spread.invalid)
}

// longestFirst lists the keys of ByCall.
func (p Profile) longestFirst() []string {
	keys := inOrder(p.ByCall, NumActivities)
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(p.ByCall[b].Mean, p.ByCall[a].Mean) })
	return keys
}

func (d *Document) timeSection() Section {
	p := d.Profile
	if len(p.ByCall) == 0 {
		return Section{}
	}
	s := Section{Title: "Time in MPI", Head: []string{"seconds a rank", "calls", "least", "mean", "greatest", "of the run"}}
	add := func(name string, t Spread) {
		share := fraction(t.Mean, d.Time.Run)
		s.Rows = append(s.Rows, Row{[]string{name, whole(t.Calls), seconds(t.Least), seconds(t.Mean), seconds(t.Greatest), percent(share)}, share})
	}
	for _, key := range p.longestFirst() {
		add(callName(key), p.ByCall[key])
	}
	add("all", p.All)
	return s
}
