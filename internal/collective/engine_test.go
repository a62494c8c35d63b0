package collective

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
)

var everyKindOfBound = []codec.Bound{{}, codec.Abs(1e-3), codec.Rel(1e-4), codec.Pointwise(1e-3)}

func inputsOf[T codec.Float](ranks, n int, value func(rank, i int) T) [][]T {
	inputs := make([][]T, ranks)
	for r := range inputs {
		inputs[r] = make([]T, n)
		for i := range n {
			inputs[r][i] = value(r, i)
		}
	}
	return inputs
}

func windInputs(ranks, n int) [][]float32 {
	wind := sample.Wind()
	repeated, inputs := slices.Repeat(wind, n/len(wind)+2), make([][]float32, ranks)
	for r := range inputs {
		inputs[r] = repeated[r*len(wind)/ranks:][:n]
	}
	return inputs
}

func noiseInputs[T codec.Float](rng *rand.Rand, ranks, n int) [][]T {
	source, inputs := rand.NewChaCha8([32]byte{byte(rng.Uint32())}), make([][]T, ranks)
	for r := range inputs {
		inputs[r] = make([]T, n)
		_, _ = source.Read(memory.Bytes(inputs[r])) // it cannot fail
	}
	return inputs
}

func randomInputs[T codec.Float](rng *rand.Rand, ranks, n int) [][]T {
	_, leastNormal, largest := limitsOf[T]()
	specials := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), leastNormal / 4, largest, -1e34}
	wave := func(r, i int) float64 { return 30*math.Sin(float64(i)/50+float64(r)) + rng.Float64() }
	oneIn := func(n int, rare, common float64) float64 {
		if rng.IntN(n) == 0 {
			return rare
		}
		return common
	}
	kinds := []func(r, i int) float64{
		wave,
		func(r, i int) float64 { return wave(r, i) + 1000*float64(r) },
		func(r, i int) float64 { return oneIn(3, -1e34, wave(r, i)) },
		func(r, i int) float64 { return oneIn(40, specials[rng.IntN(len(specials))], wave(r, i)) },
		func(int, int) float64 { return oneIn(10, rng.ExpFloat64()/1000, 0) },
		func(int, int) float64 { return rng.NormFloat64() * math.Pow(10, float64(rng.IntN(40)-20)) },
		func(int, int) float64 { return largest / float64(ranks) * (1 - rng.Float64()/1e4) },
	}
	if k := rng.IntN(len(kinds) + 1); k < len(kinds) {
		return inputsOf(ranks, n, func(r, i int) T { return T(kinds[k](r, i)) })
	}
	return noiseInputs[T](rng, ranks, n)
}

func randomTrial[T codec.Float](rng *rand.Rand, call string) *trial[T] {
	ranks, n := 2+rng.IntN(8), rng.IntN(1<<rng.IntN(13))
	if rng.IntN(20) == 0 {
		n = 40000 + rng.IntN(40000) // enough for several lanes
	}
	tr := &trial[T]{call: call, inputs: randomInputs[T](rng, ranks, n), root: rng.IntN(ranks), inPlace: rng.IntN(2) == 0}
	hosts, named := 1+rng.IntN(ranks+2), 0
	tr.cuts = []int{0, n}
	for r := range ranks {
		host := min(rng.IntN(hosts), named)
		tr.hostOf, named = append(tr.hostOf, host), max(named, host+1)
		if r > 0 {
			tr.cuts = append(tr.cuts, rng.IntN(n+1))
		}
	}
	slices.Sort(tr.cuts)
	e := math.Pow(10, -8*rng.Float64()) * 0.9
	tr.Bound = []codec.Bound{{}, codec.Abs(e), codec.Abs(1e300), codec.Rel(e), codec.Pointwise(e)}[rng.IntN(5)]
	tr.Level, tr.MinPieces = []codec.Level{codec.Fast, codec.Dense}[rng.IntN(2)], rng.IntN(2)*rng.IntN(60)
	return tr
}

func TestBoundsHoldOnRandomCalls(t *testing.T) {
	for i, call := range engineCalls {
		t.Run(call, func(t *testing.T) {
			rng, compressed := rand.New(rand.NewPCG(1, uint64(i))), 0
			for range 30 {
				single, double := randomTrial[float32](rng, call), randomTrial[float64](rng, call)
				single.mustHold(t)
				double.mustHold(t)
				if single.ratio() > 1.5 || double.ratio() > 1.5 {
					compressed++
				}
			}
			if compressed < 3 {
				t.Errorf("only %d trials compressed", compressed)
			}
		})
	}
}

// Exact pieces of this length need tails, and there are more than a window of them.
func TestLongCallsNeedNoBuffering(t *testing.T) {
	for _, hostOf := range [][]int{{0, 1}, {0, 1, 2}, {0, 1, 0, 1}, {0, 0, 1, 1, 2, 2, 2}} {
		inputs := windInputs(len(hostOf), 3<<19/len(hostOf))
		for _, call := range engineCalls {
			tr := trial[float32]{call: call, hostOf: hostOf, inputs: inputs, root: 1, inPlace: true, Options: Options{Raw: true}}
			tr.mustHold(t)
		}
	}
}

func TestLongSumsOfFloat64(t *testing.T) {
	const n = longSumBytes/8 + 5
	wind := windInputs(3, n)
	for _, c := range []struct {
		hostOf []int
		bound  codec.Bound
	}{{[]int{0, 1}, codec.Rel(1e-4)}, {[]int{0, 1, 2}, codec.Bound{}}, {[]int{0, 0, 1}, codec.Rel(1e-4)}} {
		inputs := inputsOf(len(c.hostOf), n, func(r, i int) float64 { return float64(wind[r][i]) })
		tr := trial[float64]{call: "allreduce", hostOf: c.hostOf, inputs: inputs, inPlace: true, Options: Options{Bound: c.bound}}
		if tr.mustHold(t); tr.ratio() < 2 {
			t.Errorf("hosts %v: the ratio is %.2f", c.hostOf, tr.ratio())
		}
	}
}

func TestEveryCallCompressesWind(t *testing.T) {
	inputs := windInputs(4, 1<<15)
	for _, call := range engineCalls {
		for _, b := range everyKindOfBound[1:] {
			tr := trial[float32]{call: call, hostOf: evenHosts(4, 1), inputs: inputs, Options: Options{Bound: b}}
			if tr.mustHold(t); tr.ratio() < 1.8 {
				t.Errorf("%s within %v: the ratio is %.2f", call, b, tr.ratio())
			}
		}
	}
}

func TestErrorDoesNotGrowWithRanks(t *testing.T) {
	for _, hostOf := range [][]int{evenHosts(2, 1), evenHosts(4, 1), evenHosts(8, 1), evenHosts(16, 1), evenHosts(64, 1), evenHosts(8, 8)} {
		rng := rand.New(rand.NewPCG(2, 2))
		inputs := inputsOf(len(hostOf), 1<<13, func(int, int) float64 { return rng.Float64() })
		tr := trial[float64]{call: "allreduce", hostOf: hostOf, inputs: inputs, Options: Options{Bound: codec.Abs(1e-4)}}
		tr.mustHold(t)
		var bias float64
		for i, sum := range tr.outputs[0] {
			for _, input := range inputs {
				sum -= input[i]
			}
			bias += sum / float64(len(inputs[0]))
		}
		if math.Abs(bias) > 2e-6 || tr.ratio() < 2 {
			t.Errorf("%d ranks: the mean error is %g and the ratio %.2f", len(hostOf), bias, tr.ratio())
		}
	}
}

func TestBytesSentAt64Ranks(t *testing.T) {
	const n = 1 << 17
	for name, c := range map[string]struct {
		inputs [][]float32
		bound  codec.Bound
		most   int
	}{
		"noise": {noiseInputs[float32](rand.New(rand.NewPCG(3, 3)), 64, n), codec.Bound{}, 2 * 4 * n},
		"wind":  {windInputs(64, n), codec.Rel(1e-4), 4 * n},
	} {
		tr := trial[float32]{call: "allreduce", hostOf: evenHosts(64, 1), inputs: c.inputs, inPlace: true, Options: Options{Bound: c.bound}}
		tr.mustHold(t)
		sent := slices.Max(tr.left)
		t.Logf("%s: a rank sent %.3f times its input", name, float64(sent)/(4*n))
		if sent > c.most || int64(tr.left[0]) != tr.stats[0].Wire {
			t.Errorf("%s: a rank sent %d bytes, where %d are allowed; rank 0 sent %d and reports %d", name, sent, c.most, tr.left[0], tr.stats[0].Wire)
		}
	}
}

func TestRanksOfAHostShareItsTraffic(t *testing.T) {
	const n = 1 << 16
	for call, copies := range map[string]int64{"allreduce": 4, "reducescatter": 2, "bcast": 2, "allgather": 2} {
		tr := trial[float32]{call: call, hostOf: evenHosts(3, 4), inputs: windInputs(12, n), Options: Options{Bound: codec.Rel(1e-4)}}
		tr.mustHold(t)
		var raw int64
		for _, s := range tr.stats {
			raw += s.Raw
		}
		if raw != copies*4*n || tr.ratio() < 1.8 {
			t.Errorf("%s: %d bytes crossed between hosts, not %d, at a ratio of %.2f", call, raw, copies*4*n, tr.ratio())
		}
	}
}

func TestSumsOfAwkwardTerms(t *testing.T) {
	cancelling := inputsOf(5, 1000, func(r, _ int) float64 { return []float64{1e16, 1, -1e16, 1, 1}[r] })
	(&trial[float64]{call: "allreduce", hostOf: evenHosts(5, 1), inputs: cancelling}).mustHold(t)

	for ranks := 2; ranks <= 3; ranks++ {
		zeros := inputsOf(ranks, 1000, func(int, int) float64 { return math.Copysign(0, -1) })
		tr := trial[float64]{call: "allreduce", hostOf: evenHosts(ranks, 1), inputs: zeros}
		if tr.mustHold(t); !bytes.Equal(memory.Bytes(tr.outputs[0]), memory.Bytes(zeros[0])) {
			t.Errorf("%d negative zeros lost their sign", ranks)
		}
		nans := inputsOf(ranks, 1000, func(r, _ int) float64 { return math.Float64frombits(0x7ff8<<48 | uint64(r+1)) })
		nearLargest := inputsOf(ranks, 1000, func(_, i int) float64 { return math.MaxFloat64 / float64(ranks) * (1 - float64(i+1)/1e7) })
		// One term is small enough for the codec to round, and the other fills the type.
		brimming := inputsOf(ranks, 1000, func(r, i int) float64 {
			small := float64(100_000+i) * 0x1p971
			return []float64{math.MaxFloat64 - small, small, 0}[r]
		})
		for _, b := range append(slices.Clone(everyKindOfBound), codec.Abs(1e300)) {
			for _, inputs := range [][][]float64{nans, nearLargest, brimming} {
				(&trial[float64]{call: "allreduce", hostOf: evenHosts(ranks, 1), inputs: inputs, Options: Options{Bound: b}}).mustHold(t)
			}
		}
	}
}

func TestResultsRepeatBitForBit(t *testing.T) {
	hostOf, inputs := []int{0, 1, 0, 2, 1}, windInputs(5, 1<<14)
	result := func(o Options) []byte {
		o.MinPieces = 30
		tr := trial[float32]{call: "allreduce", hostOf: hostOf, inputs: inputs, Options: o}
		tr.mustHold(t)
		return memory.Bytes(tr.outputs[0])
	}
	lossy := Options{Bound: codec.Rel(1e-3)}
	for _, pair := range [][2]Options{{lossy, lossy}, {{Raw: true}, {}}, {{Raw: true}, {Level: codec.Dense}}} {
		if !bytes.Equal(result(pair[0]), result(pair[1])) {
			t.Errorf("the sums with %+v and %+v differ", pair[0], pair[1])
		}
	}
}

func TestRangeIsNearlyTheWholeCalls(t *testing.T) {
	inputs := inputsOf(2, 1<<16, func(r, i int) float32 { return float32(100*r) + float32(i)/(1<<16) })
	tr := trial[float32]{call: "allreduce", hostOf: []int{0, 1}, inputs: inputs, Options: Options{Bound: codec.Rel(1e-4), MinPieces: 32}}
	if tr.mustHold(t); tr.stats[0].Bound < 100e-4 {
		t.Errorf("the bound reached only %g", tr.stats[0].Bound)
	}
}

func TestMeasurements(t *testing.T) {
	tr := trial[float32]{call: "bcast", hostOf: []int{0, 1}, inputs: windInputs(2, 5000)}
	tr.Options = Options{Bound: codec.Pointwise(1e-3), MeasureBound: true, MeasureError: true}
	tr.mustHold(t)
	var worst, largest float64
	for i, x := range tr.inputs[0] {
		worst, largest = max(worst, math.Abs(float64(tr.outputs[1][i])-float64(x))), max(largest, math.Abs(float64(x)))
	}
	if s := tr.stats[0]; s.MaxError != worst || worst == 0 || s.Bound != 1e-3*largest {
		t.Errorf("got %+v, want an error of %g and a bound of %g", s, worst, 1e-3*largest)
	}
}

func TestMinPieces(t *testing.T) {
	for _, bytes := range []int{800, 1000, 4096, 100_000, 1 << 22} {
		for _, least := range []int{0, 2, 7, 100} {
			piece, rounds := (&Options{MinPieces: least}).cutEvenly(bytes, 3, maxPieceBytes)
			if ceilDiv(bytes, piece) < least || piece > maxPieceBytes || 3*rounds*piece < bytes {
				t.Errorf("%d bytes in at least %d pieces: %d rounds of %d", bytes, least, rounds, piece)
			}
		}
	}
}

func TestOtherTypesMoveExactly(t *testing.T) {
	for _, length := range []int{40000, 40001} {
		want := memory.Bytes(windInputs(1, 1<<14)[0])[:length]
		err := onCluster([]int{0, 1}, func(e *Engine, c *cluster) error {
			buf, o := make([]byte, length), Options{Bound: codec.Abs(1), Width: 8}
			if c.Rank() == 0 {
				buf, o.Width = slices.Clone(want), 0
			}
			if err := e.Bcast(buf, 0, o); err != nil || bytes.Equal(buf, want) {
				return err
			}
			return fmt.Errorf("%d bytes changed", length)
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestLengthsThatDisagree(t *testing.T) {
	for _, call := range engineCalls {
		for _, longer := range []int{1200, 600_000} {
			err := onCluster([]int{0, 1, 2}, func(e *Engine, c *cluster) error {
				n := []int{900, longer, 900}[c.Rank()]
				tr := trial[float32]{call: call, hostOf: c.hostOf, inputs: windInputs(3, n), cuts: []int{0, n / 3, 2 * n / 3, n}}
				tr.Width = 4
				_, err := tr.runRank(e, c.Rank())
				return err
			})
			if err == nil || !strings.Contains(err.Error(), "lengths disagree") {
				t.Errorf("%s with %d values on one rank: the error is %v", call, longer, err)
			}
		}
	}
}

// damager changes one byte of every message.
type damager struct {
	*cluster
	at    int
	value byte
}

func (d damager) Isend(buf []byte, to, tag int) (transport.Request, error) {
	buf[d.at] = d.value
	return d.cluster.Isend(buf, to, tag)
}

func TestDamagedMessages(t *testing.T) {
	const length, width, bits, node = 13, 14, 15, headerBytes
	for _, d := range []damager{{at: length, value: 1}, {at: width}, {at: width, value: 5}, {at: bits, value: 63}, {at: node, value: 99}} {
		err := onCluster([]int{0, 1}, func(_ *Engine, c *cluster) error {
			buf := memory.Bytes(windInputs(1, 1000)[0])
			return NewEngine(damager{c, d.at, d.value}).Allreduce(buf, buf, Options{Bound: codec.Abs(1e-2), Width: 4})
		})
		if err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("with %d in byte %d, the error is %v", d.value, d.at, err)
		}
	}
}

func TestSteadyCallsDoNotAllocate(t *testing.T) {
	const ranks, rounds = 3, 40
	inputs := windInputs(ranks, 3<<11)
	err := local.Run(t.Context(), ranks, local.Options{}, func(c transport.Comm) error {
		e, tr := NewEngine(c), trial[float32]{hostOf: c.Hosts().Of, cuts: []int{0, 1 << 11, 2 << 11, 3 << 11}}
		in, out := inputs[c.Rank()], make([]float32, 3<<11)
		dst, src, dsts, srcs, counts := memory.Bytes(out), memory.Bytes(in), tr.parts(out), tr.parts(in), []int{4 << 11, 4 << 11, 4 << 11}
		o := Options{Bound: codec.Rel(1e-4), Width: 4}
		var before, after runtime.MemStats
		for round := range 2 * rounds {
			if round == rounds {
				runtime.ReadMemStats(&before)
			}
			for _, err := range [...]error{
				e.Allreduce(dst, src, o), e.Reduce(dst, src, 1, o), e.ReduceScatter(dsts[0], src, counts, o), e.Bcast(dst, 1, o),
				e.Allgather(dsts, srcs[0], o), e.Alltoall(dsts, srcs, o), e.Gather(dsts, srcs[0], 1, o), e.Scatter(dsts[0], srcs, 1, o),
			} {
				if err != nil {
					return err
				}
			}
		}
		// The count is the whole process's, and the runtime makes a few of its own.
		if runtime.ReadMemStats(&after); after.Mallocs-before.Mallocs >= rounds {
			return fmt.Errorf("%d rounds allocated %d times", rounds, after.Mallocs-before.Mallocs)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
