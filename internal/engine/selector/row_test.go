package selector

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

// traffic is one kind of piece on a simulated link. Times are in nanoseconds for a byte.
type traffic struct {
	host, bytes int
	link        float64 // what a byte on the link costs the program, which is 0 if it computes meanwhile
	free        int     // the bytes of a piece that cross before the program waits
	fast        expense
	history     expense // once the rank has warmUp pieces to predict from
	warmUp      int
	unseen      int // the rank's thread spins for only one in this many of the seconds that are lost
}

func (w *traffic) expense(c choice, remembered int) expense {
	if c == raw {
		return expense{wire: 1}
	}
	e := w.fast
	if c.history() {
		if e.seconds = w.history.seconds; remembered >= w.warmUp {
			e.wire = w.history.wire
		}
	}
	switch c.level() {
	case codec.Fastest:
		return expense{e.seconds * 0.4, math.Pow(e.wire, 0.8)}
	case codec.Dense:
		return expense{e.seconds * 5, math.Pow(e.wire, 1.08)}
	default:
		return e
	}
}

// A sender plays traffic on a simulated clock, as the socket layer would.
type sender struct {
	selector *Selector
	fixed    choice // what it takes if it has no selector
	rng      *rand.Rand
	rows     map[[2]int]*sendersRow
	asked    int
}

type sendersRow struct {
	waiting           Waiting
	skips, remembered int
}

func newSender(s *Selector, fixed choice) *sender {
	return &sender{selector: s, fixed: fixed, rng: rand.New(rand.NewPCG(7, 7)), rows: map[[2]int]*sendersRow{}}
}

// send gives the seconds that a piece costs the job.
func (s *sender) send(w *traffic) float64 {
	key, c, bytes := [2]int{w.host, w.bytes}, s.fixed, float64(w.bytes)
	if s.rows[key] == nil {
		s.rows[key] = new(sendersRow)
	}
	row, effort := s.rows[key], Effort{}
	switch {
	case s.selector == nil:
	case row.skips > 0 && row.waiting.Idle < 250e-6:
		row.skips, row.waiting.Skipped = row.skips-1, row.waiting.Skipped+w.bytes
	default:
		effort = s.selector.MessageRow(w.host, w.bytes, codec.Bound{}).EffortAfter(row.waiting, true, w.bytes)
		c, row.skips, row.waiting, s.asked = effort.choice, effort.Skips, Waiting{}, s.asked+1
	}
	e := w.expense(c, row.remembered)
	if row.remembered++; !c.history() {
		row.remembered = max(row.remembered-2, 0)
	}
	row.remembered = min(row.remembered, 2*w.warmUp)
	coding, idle := e.seconds*1e-9*bytes, max(e.wire*bytes-float64(w.free), 0)*w.link*1e-9
	// Timings are skewed, and now and then a rank loses its core.
	seen := coding / 1.7 * math.Exp(0.3*s.rng.NormFloat64())
	if s.rng.IntN(500) == 0 {
		seen += 4e-3
	}
	without := w.expense(c-1+c%2, 0)
	effort.Observe(Outcome{Bytes: w.bytes, Wire: int(e.wire * bytes), Pieces: 1, Saved: int((without.wire - e.wire) * bytes), Seconds: seen})
	row.waiting.Idle += idle * 2 * s.rng.Float64() / float64(max(w.unseen, 1))
	if c != raw {
		coding += pieceCost + bytes*copyCost
	}
	return coding + idle + kernelCost*e.wire*bytes
}

// A phase is some kinds of traffic in turn, each with this much computing for a byte, until each has sent some bytes.
type phase struct {
	kinds     []traffic
	computing float64
	bytes     int
}

func (s *sender) play(p *phase, only int) (seconds float64) {
	for sent := 0; sent < p.bytes; sent += 64 << 10 {
		for i := range p.kinds {
			for w, n := &p.kinds[i], 0; n < 64<<10 && (only < 0 || only == i); n += w.bytes {
				seconds += s.send(w) + p.computing*1e-9*float64(w.bytes)
			}
		}
	}
	return seconds
}

func learningSelector(change func(*config.Settings)) *Selector {
	settings := config.Default()
	if change != nil {
		change(&settings)
	}
	s := New(&settings)
	s.AllowHistory()
	return s
}

// bestFixed is the least time that [sender.play] takes with any one of some choices.
func bestFixed(choices []choice, p *phase, only int) float64 {
	best := math.Inf(1)
	for _, c := range choices {
		best = min(best, newSender(nil, c).play(p, only))
	}
	return best
}

// regret is the learner's time as a multiple of that of the best fixed choice for each kind of traffic in each phase.
func regret(phases []phase) float64 {
	learner, spent, least := newSender(learningSelector(nil), raw), 0.0, 0.0
	for _, p := range phases {
		spent += learner.play(&p, -1)
		for i := range p.kinds {
			least += bestFixed(learner.selector.allowed, &p, i)
		}
	}
	return spent / least
}

func (w traffic) on(link float64) traffic { w.link = link; return w }
func (w traffic) to(host int) traffic     { w.host = host; return w }

// The first four are the main kinds of write of the decks of those names, as the selector's table showed them on 2 ranks.
var (
	lammps   = traffic{bytes: 60 << 10, free: 20 << 10, fast: expense{0.55, 0.54}, history: expense{1.4, 0.4}, warmUp: 8}
	gromacs  = traffic{bytes: 36 << 10, free: 20 << 10, fast: expense{0.8, 0.86}, history: expense{3, 0.54}, warmUp: 16}
	espresso = traffic{bytes: 48 << 10, free: 20 << 10, fast: expense{0.7, 0.83}, history: expense{1.6, 0.71}, warmUp: 40}
	meep     = traffic{bytes: 1500, free: 20 << 10, fast: expense{3, 0.6}, history: expense{5, 0.17}, warmUp: 100}

	field   = traffic{bytes: 64 << 10, fast: expense{0.8, 0.3}, history: expense{1.8, 0.3}}
	noise   = traffic{bytes: 32<<10 - 1, fast: expense{0.5, 1}, history: expense{1.2, 1}}
	repeats = traffic{bytes: 64 << 10, fast: expense{0.5, 0.98}, history: expense{1.2, 0.05}, warmUp: 100}
	short   = traffic{bytes: 2000, fast: expense{2, 0.7}, history: expense{4, 0.5}, warmUp: 50}
)

func TestSteadyTrafficLosesLittleToTheBestFixedChoice(t *testing.T) {
	for name, w := range map[string]traffic{
		"lammps": lammps, "gromacs": gromacs, "espresso": espresso, "meep": meep, "field": field, "noise": noise, "repeats": repeats, "short": short,
	} {
		for _, link := range []float64{0, 0.08, 0.8, 3.2, 8, 32, 80} {
			// A job of a few seconds, which computes for 15 ns for each byte that it sends.
			got := regret([]phase{{[]traffic{w.on(link)}, 15, 128 << 20}})
			if t.Logf("%s at %g ns: %.3f", name, link, got); got > 1.03 {
				t.Errorf("%s at %g ns a byte takes %.3f of the least time", name, link, got)
			}
		}
	}
}

func TestMixedAndChangingTrafficLosesLittle(t *testing.T) {
	const long = 512 << 20
	one := func(w traffic) phase { return phase{[]traffic{w}, 15, long} }
	fieldAsNoise := field
	fieldAsNoise.fast, fieldAsNoise.history = noise.fast, noise.history
	for name, phases := range map[string][]phase{
		"two links":               {{[]traffic{field.on(32), field.on(0.08).to(1), repeats.on(8).to(2)}, 15, long}},
		"noise beside a field":    {{[]traffic{field.on(8), noise.on(8), short.on(8)}, 15, long}},
		"a link that slows":       {one(repeats.on(0.08)), one(repeats.on(32))},
		"a link that quickens":    {one(gromacs.on(32)), one(gromacs.on(0.8))},
		"overlap comes and goes":  {one(repeats.on(8)), one(repeats.on(0)), one(repeats.on(8))},
		"data that changes":       {one(fieldAsNoise.on(8)), one(field.on(8)), one(fieldAsNoise.on(8))},
		"repeats that begin late": {one(fieldAsNoise.on(8)), {[]traffic{repeats.on(8)}, 15, 8 * long}},
	} {
		got := regret(phases)
		if t.Logf("%s: %.3f", name, got); got > 1.05 {
			t.Errorf("%s: %.3f of the least time", name, got)
		}
	}
}

// Eight ranks take turns on a core. One may wait for the link alone, or all may wait together.
func TestRanksThatShareACoreLoseLittle(t *testing.T) {
	for name, w := range map[string]traffic{"field": field, "short": short, "noise": noise} {
		for _, link := range []float64{0.8, 3.2, 8, 32} {
			for _, w.unseen = range []int{1, 8} {
				s, p := learningSelector(nil), phase{[]traffic{w.on(link)}, 15, 128 << 20}
				s.SetSharers(8)
				s.SetGuess(Guess{Link: link * 1e-9, Latency: typical.Latency}, 8)
				if got := newSender(s, raw).play(&p, -1) / bestFixed(s.allowed, &p, -1); got > 1.05 {
					t.Errorf("%s at %g ns a byte, of which it sees 1/%d, takes %.3f of the least time", name, link, w.unseen, got)
				}
			}
		}
	}
}

func TestShortPiecesThatNobodyWaitsForAreNeverEncoded(t *testing.T) {
	s := learningSelector(nil)
	s.SetGuess(Guess{Link: 80e-9, Latency: typical.Latency}, 1)
	newSender(s, raw).play(&phase{kinds: []traffic{short}, bytes: 8 << 20}, -1)
	if got := onlyChoice(t, s); got.Raw == 0 || got.Encoded+got.WithHistory != 0 {
		t.Errorf("the report gets %+v", got)
	}
}

func TestAQuickLinkSeldomAsks(t *testing.T) {
	s, p := newSender(learningSelector(nil), raw), phase{kinds: []traffic{short}, bytes: 200 << 20}
	if s.play(&p, -1); s.asked > p.bytes/short.bytes/200 {
		t.Errorf("the row was asked %d times for %d pieces", s.asked, p.bytes/short.bytes)
	}
}

func TestSettingsLimitTheChoices(t *testing.T) {
	for _, c := range []struct {
		mode  config.Mode
		level config.Level
		w     traffic
		want  string
	}{
		{config.Auto, config.LevelAuto, field.on(320), "dense"},
		{config.Auto, config.LevelOf(codec.Fastest), field.on(320), "fastest"},
		{config.Auto, config.LevelOf(codec.Dense), field.on(0), "raw"},
		{config.Always, config.LevelAuto, field.on(0), "fast"},
		{config.Always, config.LevelAuto, repeats.on(0), "fast with history"},
	} {
		s := learningSelector(func(s *config.Settings) { s.Mode, s.Level = c.mode, c.level })
		newSender(s, raw).play(&phase{kinds: []traffic{c.w}, bytes: 200 << 20}, -1)
		if got := slices.Collect(maps.Values(s.rows)); len(got) != 1 || got[0].present.String() != c.want {
			t.Errorf("in mode %v at level %v the table is %+v, and not %s", c.mode, c.level, got, c.want)
		}
	}
}

// onlyChoice is the one entry that a selector's table gives the report.
func onlyChoice(t *testing.T, s *Selector) report.Choice {
	t.Helper()
	all := s.Choices()
	list := slices.DeleteFunc(slices.Concat(all[0][:], all[1][:]), func(c report.Choice) bool { return c.UpTo == 0 })
	if len(list) != 1 {
		t.Fatalf("the report gets %+v", list)
	}
	return list[0]
}

func TestTheReportGetsTheChoiceAndItsEvidence(t *testing.T) {
	const bytes = 200 << 20
	for _, c := range []struct {
		w       traffic
		encoded bool
	}{{field.on(32), true}, {field.on(0), false}} {
		s := learningSelector(func(*config.Settings) {})
		newSender(s, raw).play(&phase{kinds: []traffic{c.w}, bytes: bytes}, -1)
		got := onlyChoice(t, s)
		coded := got.Encoded + got.WithHistory
		if got.Collective || got.Raw+coded < bytes*9/10 || (coded > got.Raw) != c.encoded || got.Priced == 0 {
			t.Errorf("where encoding is %v, the report gets %+v", c.encoded, got)
		}
		if saved := got.LinkSeconds * (1 - float64(got.Wire)/float64(max(got.Tried, 1))); (saved > got.CodecSeconds) != c.encoded {
			t.Errorf("where encoding is %v, the evidence is %+v", c.encoded, got)
		}
	}
}
