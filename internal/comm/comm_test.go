package comm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/policy"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
)

const values = 1 << 13

var lossySum = Request{Call: config.Allreduce, Bytes: 4 * values, Bound: codec.Rel(1e-4)}

func onRanks(t *testing.T, ranks, perHost int, main func(transport.Comm) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := local.Run(ctx, ranks, local.Options{Network: local.Network{RanksPerHost: perHost}}, main); err != nil {
		t.Error(err)
	}
}

func inMode(mode config.Mode) config.Settings {
	s := config.Default()
	s.Mode, s.MinBytes = mode, 4096
	return s
}

// A simulation is a Comm whose clock runs by a model: a microsecond for every
// byte sent, and a cost for the codec. Each rank's clock has an error of its own.
type simulation struct {
	*Comm
	clock time.Time
	rng   *rand.Rand
	out   []float32
}

func simulate(t transport.Comm, s config.Settings, counters *report.Counters) *simulation {
	sim := &simulation{Comm: New(t, s, counters), clock: time.Unix(1, 0), out: make([]float32, values)}
	sim.rng, sim.now = rand.New(rand.NewPCG(5, uint64(t.Rank()))), func() time.Time { return sim.clock }
	return sim
}

func (sim *simulation) sum(r Request, in []float32) (policy.Choice, error) {
	call, cost := sim.Begin(r), int64(r.Bytes)
	if !call.Plain() {
		if err := call.Allreduce(memory.Bytes(sim.out), memory.Bytes(in), 4); err != nil {
			return 0, err
		}
		cost = call.Stats().Wire + []int64{0, 1, 4}[call.choice]*cost/10
	}
	sim.clock = sim.clock.Add(time.Duration(cost+sim.rng.Int64N(cost/50+1)) * time.Microsecond)
	return call.choice, call.End()
}

func TestReasonsToPass(t *testing.T) {
	for _, c := range []struct {
		mode           config.Mode
		ranks, perHost int
		request        Request
		why            report.Reason
	}{
		{config.Off, 2, 1, lossySum, report.Off},
		{config.Always, 2, 1, Request{Bytes: 4095}, report.TooSmall},
		{config.Auto, 2, 2, lossySum, report.OneHost},
		{config.Always, 1, 1, Request{Bytes: 1 << 20, Force: Fast}, report.OneHost},
		{config.Always, 2, 1, Request{Bytes: 1 << 20, Force: Plain}, report.Off},
	} {
		onRanks(t, c.ranks, c.perHost, func(t transport.Comm) error {
			var counters report.Counters
			comm := New(t, inMode(c.mode), &counters)
			call := comm.Begin(c.request)
			err := call.End()
			tally := counters.Totals().Calls[c.request.Call].Passed[c.why]
			passes := comm.Passes(c.request.Call, c.request.Bytes) || c.request.Force == Plain
			if !call.Plain() || !passes || tally.Calls != 1 || tally.Bytes != int64(c.request.Bytes) || t.Traffic().Messages != 0 {
				return fmt.Errorf("%+v: plain is %v, counted as %+v, after %+v", c, call.Plain(), tally, t.Traffic())
			}
			return err
		})
	}
}

func TestAlwaysAndForceCompressOnOneHost(t *testing.T) {
	forced := lossySum
	forced.Force = Dense
	for mode, r := range map[config.Mode]Request{config.Always: lossySum, config.Auto: forced} {
		onRanks(t, 3, 3, func(t transport.Comm) error {
			var counters report.Counters
			choice, err := simulate(t, inMode(mode), &counters).sum(r, sample.Wind()[:values])
			got := counters.Totals().Calls[config.Allreduce].Compressed
			if (choice == policy.Dense) != (r.Force == Dense) || got.Calls != 1 || got.Wire != t.Traffic().Bytes || 3*got.Wire > 2*got.Raw || got.Bound == 0 {
				return fmt.Errorf("in mode %v it chose %v and counted %+v", mode, choice, got)
			}
			return err
		})
	}
}

func TestAutoFollowsTheData(t *testing.T) {
	wind, noise := sample.Wind()[:values], make([]float32, values)
	for i, rng := 0, rand.New(rand.NewPCG(6, 6)); i < values; i++ {
		noise[i] = math.Float32frombits(rng.Uint32() | 1<<30) // too large for the bound to help
	}
	r := lossySum
	r.Bound = codec.Abs(0.01)
	var made [2][]policy.Choice
	onRanks(t, 2, 1, func(t transport.Comm) error {
		sim := simulate(t, inMode(config.Auto), nil)
		for _, data := range [][]float32{wind, noise, wind} {
			for range 150 {
				choice, err := sim.sum(r, data)
				if err != nil {
					return err
				}
				made[t.Rank()] = append(made[t.Rank()], choice)
			}
		}
		return nil
	})
	if len(made[0]) != 450 || !slices.Equal(made[0], made[1]) {
		t.Fatalf("the ranks chose %v and %v", made[0], made[1])
	}
	for phase, want := range []policy.Choice{policy.Fast, policy.Plain, policy.Fast} {
		late := slices.Clone(made[0][150*phase+120 : 150*phase+150])
		if others := slices.DeleteFunc(late, func(c policy.Choice) bool { return c == want }); len(others) > 2 {
			t.Errorf("phase %d ended with %v beside %v", phase, others, want)
		}
	}
}

func TestTimingDoesNotChangeARepeatableSum(t *testing.T) {
	onRanks(t, 5, 2, func(t transport.Comm) error {
		sim, in := simulate(t, inMode(config.Auto), nil), sample.Wind()[1000*t.Rank():][:values]
		var first []float32
		seen := map[policy.Choice]bool{}
		for range 8 {
			clear(sim.out)
			choice, err := sim.sum(Request{Bytes: 4 * values, Repeatable: true}, in)
			if seen[choice] = true; first == nil {
				first = slices.Clone(sim.out)
			}
			if err != nil || !slices.Equal(first, sim.out) || sim.out[0] == 0 {
				return errors.Join(err, fmt.Errorf("choice %v gave another sum", choice))
			}
		}
		if !seen[policy.Plain] || !seen[policy.Fast] {
			return fmt.Errorf("only %v were tried", seen)
		}
		return nil
	})
}

func TestThresholdAppliesToEachPair(t *testing.T) {
	sizes := []int{0, 1000, 4 * values}
	onRanks(t, 3, 1, func(t transport.Comm) error {
		own, parts := make([]byte, sizes[t.Rank()]), [][]byte{nil, make([]byte, sizes[1]), make([]byte, sizes[2])}
		call := New(t, inMode(config.Always), nil).Begin(Request{Call: config.Gatherv, Bytes: len(own)})
		if call.Plain() {
			return errors.New("a rank's own size decided its path")
		}
		err := errors.Join(call.Gather(parts, own, 0, 4), call.End())
		if s := call.Stats(); (s.Wire < s.Raw) != (t.Rank() == 2) {
			return fmt.Errorf("it sent %+v", s)
		}
		return err
	})
}

func TestScratchIsSharedAndCallsDoNotAllocate(t *testing.T) {
	const comms, calls = 100, 300
	onRanks(t, 2, 1, func(t transport.Comm) (err error) {
		in, out := memory.Bytes(sample.Wind()[:values]), make([]byte, 4*values)
		sum := func(c *Comm) {
			call := c.Begin(lossySum)
			if !call.Plain() {
				_ = call.Allreduce(out, in, 4) // End returns its error
			}
			err = errors.Join(err, call.End())
		}
		auto := New(t, inMode(config.Auto), &report.Counters{})
		for range 20 {
			sum(auto)
		}
		var start, middle, end runtime.MemStats
		runtime.ReadMemStats(&start)
		for range calls {
			sum(auto)
		}
		runtime.ReadMemStats(&middle)
		sum(New(t, inMode(config.Always), nil)) // holds the other rank until this one has read
		for range comms {
			sum(New(t, inMode(config.Always), nil))
		}
		runtime.ReadMemStats(&end)
		// The counts are the whole process's.
		if n, each := middle.Mallocs-start.Mallocs, (end.TotalAlloc-middle.TotalAlloc)/comms; n > calls/5 || each > 4096 {
			return fmt.Errorf("%d calls allocated %d times, and a communicator %d bytes", calls, n, each)
		}
		return err
	})
}
