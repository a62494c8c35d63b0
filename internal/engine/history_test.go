package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// drifting is noise in space that moves slowly in time, with a few values that no grid holds if odd.
func drifting[T codec.Float](ranks, n, step int, odd bool) [][]T {
	_, leastNormal, largest := limitsOf[T]()
	rng, specials := rand.New(rand.NewPCG(1, 6)), []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), leastNormal / 4, largest / 16}
	return inputsOf(ranks, n, func(_, i int) T {
		if odd && i%701 == 700 {
			return T(specials[i/701%len(specials)])
		}
		return T(20*rng.NormFloat64() + rng.NormFloat64()*1e-3*float64(step))
	})
}

func jobWithHistory(world transport.Comm, mode config.Mode, history int) *Job {
	j := newJob(mode)
	if j.settings.History = history; j.UsesHistory() {
		j.KeepHistory(world, Tags, func(bytes int) []byte { return memory.Bytes(make([]uint64, bytes/8)) })
	}
	return j
}

// runSteps runs trials one after another in one job, and gives the bytes that the second half sent.
func runSteps[T codec.Float](steps []*trial[T], history int) (wire int64, _ error) {
	hosts := topology.New(steps[0].hostOf)
	for _, tr := range steps {
		tr.prepare()
	}
	err := onRanks(hosts.Ranks(), local.Network{}, func(t transport.Comm) (err error) {
		j := jobWithHistory(t, config.Always, history)
		c := j.Over(&cluster{Comm: t, hosts: hosts})
		c.Locate(func(rank int) int { return rank })
		c.sleeps = true
		for _, tr := range steps {
			if tr.outputs[c.rank], tr.stats[c.rank], err = tr.runRank(c); err != nil {
				return err
			}
			if err := (&transportPeers{Comm: t}).Max([]int64{0}); err != nil { // A root would run ahead.
				return err
			}
		}
		return j.Close()
	})
	for _, tr := range steps[len(steps)/2:] {
		for _, s := range tr.stats {
			wire += s.Wire
		}
	}
	return wire, err
}

// historyGain runs a call step after step, with history and without, and wants the same bits.
func historyGain[T codec.Float](model trial[T], n int, odd bool) (float64, error) {
	var with, without []*trial[T]
	for step := range 8 {
		model.inputs = drifting[T](len(model.hostOf), n, step, odd)
		a, b := model, model
		with, without = append(with, &a), append(without, &b)
	}
	shorter, errWith := runSteps(with, 8<<20)
	longer, errWithout := runSteps(without, 0)
	for step := range with {
		if !slices.EqualFunc(with[step].outputs, without[step].outputs, func(a, b []T) bool { return bytes.Equal(memory.Bytes(a), memory.Bytes(b)) }) {
			return 0, cmp.Or(errWith, errWithout, fmt.Errorf("step %d has other bits with history", step))
		}
	}
	return float64(longer) / float64(shorter), errors.Join(errWith, errWithout)
}

const leastGain = 1.2

func randomGain[T codec.Float](rng *rand.Rand, call config.Call, hostOf []int, bound codec.Bound, odd bool) (float64, error) {
	model := trial[T]{call: call, hostOf: hostOf, root: rng.IntN(len(hostOf)), inPlace: rng.IntN(2) == 0, scatter: rng.IntN(4) == 0}
	// In a direct Allreduce, all ranks read the same frames.
	model.Bound, model.Direct, model.MinPieces = bound, rng.IntN(4) == 0 && (len(hostOf) == 2 || call != config.Allreduce), rng.IntN(3)
	model.Level = []config.Level{fast, dense}[rng.IntN(2)]
	return historyGain(model, 1100*len(hostOf)+rng.IntN(3000), odd)
}

func TestHistoryShortensCollectivesAndChangesNoBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 6))
	for _, call := range engineCalls {
		for _, hostOf := range [][]int{{0, 1}, {0, 1, 2}, {0, 0, 1, 1}} {
			for _, bound := range []codec.Bound{{}, codec.Abs(1e-4), codec.Rel(1e-6), codec.Pointwise(1e-5)} {
				try, odd := randomGain[float32], rng.IntN(4) == 0
				if rng.IntN(2) == 0 {
					try = randomGain[float64]
				}
				gain, err := try(rng, call, hostOf, bound, odd)
				least := leastGain
				if len(hostOf) > 2 && (call == config.Bcast || call == config.Allgather) {
					least = 1 // A frame that several ranks read does without.
				}
				if err != nil || gain < least {
					t.Errorf("%s on hosts %v within %v: history gains %.2f times: %v", call, hostOf, bound, gain, err)
				}
			}
		}
	}
}

// withCodecs runs on rank 0 with the message codecs of both ranks, whose history caches are open meanwhile.
func withCodecs(tb testing.TB, newJob func(transport.Comm) *Job, main func(codecPair) error) {
	tb.Helper()
	receiver, over := make(chan *MessageCodec), make(chan struct{})
	err := onRanks(2, local.Network{}, func(world transport.Comm) error {
		c, err := newJob(world).NewMessageCodec(world)
		if world.Rank() == 1 {
			receiver <- c
			<-over
			return err
		}
		defer close(over)
		return errors.Join(err, main(codecPair{c, <-receiver}))
	})
	if err != nil {
		tb.Fatal(err)
	}
}

func always(history int) func(transport.Comm) *Job {
	return func(world transport.Comm) *Job { return jobWithHistory(world, config.Always, history) }
}

// carry sends a message to rank 1, and gives the bytes that travelled.
func (r codecPair) carry(dst, room []byte, m *Outgoing) (int, error) {
	m.Peer = 1
	message := r.sender.Compress(room, m)
	if message == nil {
		copy(dst, m.Bytes)
		return len(m.Bytes), nil
	}
	return len(message), r.decompress(dst, message)
}

func messageGain[T codec.Float](t *testing.T, n int, bound codec.Bound, odd bool) float64 {
	t.Helper()
	const steps = 8
	var got [2][steps][]byte
	var wire [2]int
	for i, history := range []int{0, 16 << 20} {
		withCodecs(t, always(history), func(r codecPair) error {
			for step := range steps {
				m := Outgoing{Bytes: memory.Bytes(drifting[T](1, n, step, odd)[0]), Width: memory.SizeOf[T](), Bound: bound}
				// The first has no room for the last frames, which the later ones need.
				got[i][step] = make([]byte, len(m.Bytes)/max(4-3*step, 1))
				sent, err := r.carry(got[i][step], make([]byte, CompressRoom(len(m.Bytes))), &m)
				if err != nil {
					return err
				}
				wire[i] += sent * (2 * step / steps)
			}
			return nil
		})
	}
	if !slices.EqualFunc(got[0][:], got[1][:], bytes.Equal) {
		t.Errorf("%d values within %v have other bits with history", n, bound)
	}
	return float64(wire[0]) / float64(wire[1])
}

func TestHistoryShortensMessagesAndChangesNoBit(t *testing.T) {
	for _, bound := range []codec.Bound{{}, codec.Abs(1e-4), codec.Abs(1e-12), codec.Rel(1e-6), codec.Pointwise(1e-5)} {
		for _, n := range []int{700, 3001, 25_000} {
			for _, odd := range []bool{false, true} {
				if narrow, wide := messageGain[float32](t, n, bound, odd), messageGain[float64](t, n, bound, odd); min(narrow, wide) < leastGain {
					t.Errorf("on %d values within %v, history gains %.2f and %.2f times", n, bound, narrow, wide)
				}
			}
		}
	}
}

func TestCompressedMessagesThatHistoryCannotOpenGiveErrors(t *testing.T) {
	for want, replace := range map[string]func(transport.Comm) *Job{"disagrees": always(1 << 20), "does not keep": always(0)} {
		var world transport.Comm
		keepWorld := func(c transport.Comm) *Job {
			if c.Rank() == 1 {
				world = c
			}
			return always(1 << 20)(c)
		}
		withCodecs(t, keepWorld, func(r codecPair) (err error) {
			m := smoothMessage(3000)
			dst, room := make([]byte, len(m.Bytes)), make([]byte, CompressRoom(len(m.Bytes)))
			for i := 0; i < 4 && err == nil; i++ {
				_, err = r.carry(dst, room, &m)
			}
			r.receiver.job = replace(world)
			if _, err := r.carry(dst, room, &m); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("the error is %v, and should say %q", err, want)
			}
			return err
		})
	}
}

func TestHistoryStopsOnFreshValuesAndReturnsOnRepeats(t *testing.T) {
	const history, n = 1 << 20, 2048
	withCodecs(t, always(history), func(r codecPair) error {
		rng, values := rand.New(rand.NewPCG(1, 6)), make([]float64, n)
		m := Outgoing{Bytes: memory.Bytes(values), Width: 8}
		dst, room := make([]byte, len(m.Bytes)), make([]byte, CompressRoom(len(m.Bytes)))
		repeats := func(messages int, fresh bool) (short int) {
			for range messages {
				for i := 0; i < n && fresh; i++ {
					values[i] = 1 + rng.Float64()
				}
				sent, err := r.carry(dst, room, &m)
				if err != nil || !bytes.Equal(dst, m.Bytes) {
					t.Errorf("a message did not arrive as it was: %v", err)
				}
				if sent < len(m.Bytes)/10 {
					short++
				}
			}
			return short
		}
		const window = history / 2 / (8 * n)
		repeats(2*window, true)
		if soon, later := repeats(window, false), repeats(6*window, false); soon > 0 || later < 2*window {
			t.Errorf("%d repeats were short soon after fresh values, and %d of %d later", soon, later, 6*window)
		}
		return nil
	})
}
