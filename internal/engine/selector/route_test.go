package selector

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

func onLink(gbit float64, mode config.Mode) *Selector {
	s, m := New(&config.Settings{Mode: mode, MinBytes: 8 << 10}), typical
	m.Link = 8 / (gbit * 1e9)
	s.SetGuess(m, 1)
	return s
}

// A player is one rank on a simulated clock. The others take as long as it does.
type player struct {
	Router
	clock      time.Time
	agreements int
	rng        *rand.Rand
}

func newPlayer(s *Selector, hosts *topology.Hosts) *player {
	p := &player{rng: rand.New(rand.NewPCG(4, 4))}
	p.Router = s.NewRouter(hosts, p)
	p.now = func() time.Time { return p.clock }
	return p
}

func (p *player) Max([]int64) error {
	p.agreements++
	p.clock = p.clock.Add(30 * time.Microsecond)
	return nil
}

func (p *player) route(t *testing.T, q Request) Route {
	t.Helper()
	route, err := p.Begin(q)
	if err != nil {
		t.Fatal(err)
	}
	return route
}

// world is what a call takes on each route, in microseconds.
type world struct{ plain, compressed float64 }

// play gives the calls that were compressed, and the time as a multiple of the least.
func (p *player) play(t *testing.T, q Request, w world, calls int, jitter float64) (compressed int, overhead float64) {
	t.Helper()
	start, noise := p.clock, 0.0
	for skip := 0; calls > 0; calls, overhead = calls-1, overhead+min(w.plain, w.compressed) {
		var route Route
		if skip > 0 {
			skip--
		} else {
			route = p.route(t, q)
			skip = route.Skip
		}
		cost := w.plain
		if route.Compress {
			cost, compressed = w.compressed, compressed+1
		}
		extra := cost * jitter * p.rng.Float64()
		p.clock, noise = p.clock.Add(time.Duration((cost+extra)*1e3)), noise+extra
		if err := p.End(route); err != nil {
			t.Fatal(err)
		}
	}
	return compressed, (p.clock.Sub(start).Seconds()*1e6 - noise) / overhead
}

var lossy = codec.Rel(1e-4)

func TestRoutesThatNeedNoTrial(t *testing.T) {
	two, four, one := topology.Even(2, 1), topology.Even(4, 1), topology.Even(1, 4)
	const long, compress = 4 << 20, report.Reason(math.MaxUint8)
	for name, c := range map[string]struct {
		s     *Selector
		hosts *topology.Hosts
		q     Request
		want  report.Reason
	}{
		"off":                          {onLink(1, config.Off), two, Request{Bytes: long}, report.Off},
		"small":                        {onLink(1, config.Always), two, Request{Bytes: 8<<10 - 1}, report.TooSmall},
		"one host":                     {onLink(1, config.Auto), one, Request{Bytes: long}, report.OneHost},
		"always on one host":           {onLink(1, config.Always), one, Request{Bytes: long}, compress},
		"one rank":                     {onLink(1, config.Always), topology.Even(1, 1), Request{Bytes: long}, report.OneHost},
		"a quick link":                 {onLink(400, config.Auto), two, Request{Bytes: long, Bound: lossy}, report.DidNotPay},
		"an exact sum, slow link":      {onLink(0.1, config.Auto), four, Request{Bytes: long}, compress},
		"an exact sum, quick link":     {onLink(400, config.Auto), four, Request{Bytes: long}, compress},
		"an exact sum, direct on two":  {onLink(400, config.Auto), two, Request{Call: config.Iallreduce, Bytes: long, Direct: true}, compress},
		"an exact sum, direct on four": {onLink(0.01, config.Auto), four, Request{Call: config.Iallreduce, Bytes: long, Direct: true}, report.NoProgress},
		"non-blocking":                 {onLink(1, config.Auto), two, Request{Call: config.Ibcast, Bytes: long, Bound: lossy}, compress},
		"direct on two hosts":          {onLink(1, config.Auto), two, Request{Call: config.Iallreduce, Bytes: long, Bound: lossy, Direct: true}, compress},
		"direct on many": {
			onLink(1, config.Auto), topology.Even(16, 1), Request{Call: config.Iallreduce, Bytes: long, Bound: lossy, Direct: true}, report.NoProgress,
		},
		"sized by pair": {onLink(1, config.Auto), two, Request{Call: config.Gatherv, Bytes: 4}, compress},
	} {
		p := newPlayer(c.s, c.hosts)
		for range 100 {
			route := p.route(t, c.q)
			if route.Compress != (c.want == compress) || !route.Compress && route.Why != c.want || route.Timed || p.agreements > 0 {
				t.Fatalf("%s: got %+v after %d agreements", name, route, p.agreements)
			}
		}
	}
}

func TestTimingOverrulesTheModel(t *testing.T) {
	for _, gbit := range []float64{1, 10, 25} {
		for name, w := range map[string]world{"gain": {3400, 900}, "loss": {900, 1500}, "tie": {3400, 3410}} {
			p, q := newPlayer(onLink(gbit, config.Auto), topology.Even(2, 1)), Request{Bytes: 1 << 20, Bound: lossy}
			for _, jitter := range []float64{0, 0.25} {
				const calls = 50000
				compressed, overhead := p.play(t, q, w, calls, jitter)
				if overhead > 1.03 || compressed == 0 || compressed == calls {
					t.Errorf("%s at %g Gbit/s, jitter %g: %d calls were compressed, in %.3f of the least time", name, gbit, jitter, compressed, overhead)
				}
			}
		}
	}
}

func TestRoutesFollowTheData(t *testing.T) {
	p, q := newPlayer(onLink(1, config.Auto), topology.Even(2, 1)), Request{Call: config.Alltoall, Bytes: 1 << 20}
	for i, w := range []world{{4000, 3000}, {4000, 5000}, {4000, 2000}, {4000, 4400}} {
		p.play(t, q, w, 4000, 0)
		if _, overhead := p.play(t, q, w, 5000, 0); overhead > 1.02 {
			t.Errorf("world %d took %.3f of the least time", i, overhead)
		}
	}
}

func TestCallsThatAreBeingTimedHaveNotFailedToPay(t *testing.T) {
	p, q := newPlayer(onLink(10, config.Auto), topology.Even(2, 1)), Request{Call: config.Bcast, Bytes: 1 << 20, Bound: lossy, NoSkip: true}
	for _, wins := range []bool{true, false} {
		p.play(t, q, map[bool]world{false: {900, 1500}, true: {3400, 900}}[wins], 20000, 0)
		reasons := map[report.Reason]int{}
		for reasons[report.BeingTimed] == 0 {
			route := p.route(t, q)
			if !route.Compress {
				reasons[route.Why]++
			}
			if p.clock = p.clock.Add(time.Millisecond); p.End(route) != nil {
				t.Fatal("a trial failed")
			}
		}
		if (reasons[report.DidNotPay] == 0) != wins {
			t.Errorf("where compression wins is %v, the reasons are %v", wins, reasons)
		}
	}
}

func TestATrialPricesTheLinkForItsCalls(t *testing.T) {
	s, q, hosts := onLink(25, config.Auto), Request{Call: config.Bcast, Bytes: 1 << 20, Bound: lossy}, topology.Even(2, 1)
	newPlayer(s, hosts).play(t, q, world{8000, 3000}, 5000, 0)
	if price := s.callRow(&q, hosts).tariff().whole; math.Abs(price*float64(q.Bytes)-8000e-6) > 1e-6 {
		t.Errorf("a byte costs %g s", price)
	}
}

func TestASkipCountStandsForTheCallsThatItSpares(t *testing.T) {
	q, w := Request{Call: config.Bcast, Bytes: 1 << 20, Bound: lossy}, world{900, 1500}
	counted, _ := newPlayer(onLink(10, config.Auto), topology.Even(2, 1)).play(t, q, w, 9000, 0)
	q.NoSkip = true
	if asked, _ := newPlayer(onLink(10, config.Auto), topology.Even(2, 1)).play(t, q, w, 9000, 0); asked != counted || asked == 0 {
		t.Errorf("%d calls were compressed with skip counts, and %d without", counted, asked)
	}
}

func TestPairsMustBeLongerOnQuickerLinks(t *testing.T) {
	last := 0
	for _, gbit := range []float64{0.1, 1, 10, 400} {
		s := onLink(gbit, config.Auto)
		n := s.Threshold(config.Alltoallv, lossy)
		if n < max(last, 8<<10) || n > s.Threshold(config.Alltoallv, codec.Bound{}) || (n == math.MaxInt) != (gbit == 400) {
			t.Errorf("at %g Gbit/s the threshold is %d, after %d", gbit, n, last)
		}
		last = n
	}
}
