package engine

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
)

func TestBoundsHoldOnRandomCalls(t *testing.T) {
	for i, call := range engineCalls {
		t.Run(call.String(), func(t *testing.T) {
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
			tr := trial[float32]{call: call, hostOf: hostOf, inputs: inputs, root: 1, inPlace: true}
			tr.mustHold(t)
		}
	}
}

func TestLongSumsOfFloat64(t *testing.T) {
	const n = 1<<20 + 5
	wind := windInputs(3, n)
	for _, c := range []struct {
		hostOf []int
		bound  codec.Bound
	}{{[]int{0, 1}, codec.Rel(1e-4)}, {[]int{0, 1, 2}, codec.Bound{}}, {[]int{0, 0, 1}, codec.Rel(1e-4)}} {
		inputs := inputsOf(len(c.hostOf), n, func(r, i int) float64 { return float64(wind[r][i]) })
		tr := trial[float64]{call: config.Allreduce, hostOf: c.hostOf, inputs: inputs, inPlace: true, Request: Request{Bound: c.bound}}
		if tr.mustHold(t); tr.ratio() < 2 {
			t.Errorf("hosts %v: the ratio is %.2f", c.hostOf, tr.ratio())
		}
	}
}

func TestEveryCallCompressesWind(t *testing.T) {
	inputs := windInputs(4, 1<<15)
	for _, call := range engineCalls {
		for _, b := range everyKindOfBound[1:] {
			tr := trial[float32]{call: call, hostOf: evenHosts(4, 1), inputs: inputs, Request: Request{Bound: b}}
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
		tr := trial[float64]{call: config.Allreduce, hostOf: hostOf, inputs: inputs, Request: Request{Bound: codec.Abs(1e-4)}}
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
		tr := trial[float32]{call: config.Allreduce, hostOf: evenHosts(64, 1), inputs: c.inputs, inPlace: true, Request: Request{Bound: c.bound}}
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
	for call, copies := range map[config.Call]int64{config.Allreduce: 4, config.ReduceScatter: 2, config.Bcast: 2, config.Allgather: 2} {
		tr := trial[float32]{call: call, hostOf: evenHosts(3, 4), inputs: windInputs(12, n), Request: Request{Bound: codec.Rel(1e-4)}}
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
	(&trial[float64]{call: config.Allreduce, hostOf: evenHosts(5, 1), inputs: cancelling}).mustHold(t)

	for ranks := 2; ranks <= 3; ranks++ {
		zeros := inputsOf(ranks, 1000, func(int, int) float64 { return math.Copysign(0, -1) })
		tr := trial[float64]{call: config.Allreduce, hostOf: evenHosts(ranks, 1), inputs: zeros}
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
				(&trial[float64]{call: config.Allreduce, hostOf: evenHosts(ranks, 1), inputs: inputs, Request: Request{Bound: b}}).mustHold(t)
			}
		}
	}
}

func TestExactSumsDoNotDependOnTheLevel(t *testing.T) {
	var first []byte
	for _, tr := range []trial[float32]{{raw: true}, {}, {Options: Options{Level: dense}}} {
		tr.call, tr.hostOf, tr.inputs, tr.MinPieces = config.Allreduce, []int{0, 1, 0, 2, 1}, windInputs(5, 1<<14), 30
		if tr.mustHold(t); first == nil {
			first = memory.Bytes(tr.outputs[0])
		}
		if !bytes.Equal(first, memory.Bytes(tr.outputs[0])) || tr.raw != (tr.ratio() < 1) {
			t.Errorf("at a ratio of %.2f, %+v gives another sum", tr.ratio(), tr.Options)
		}
	}
}

func TestRangeIsNearlyTheWholeCalls(t *testing.T) {
	inputs := inputsOf(2, 1<<16, func(r, i int) float32 { return float32(100*r) + float32(i)/(1<<16) })
	tr := trial[float32]{call: config.Allreduce, hostOf: []int{0, 1}, inputs: inputs, Request: Request{Bound: codec.Rel(1e-4)}, Options: Options{MinPieces: 32}}
	if tr.mustHold(t); tr.stats[0].Bound < 100e-4 {
		t.Errorf("the bound reached only %g", tr.stats[0].Bound)
	}
}

func TestMeasurements(t *testing.T) {
	tr := trial[float32]{call: config.Bcast, hostOf: []int{0, 1}, inputs: windInputs(2, 5000)}
	tr.Bound, tr.MeasureError = codec.Pointwise(1e-3), true
	tr.mustHold(t)
	var worst, largest float64
	for i, x := range tr.inputs[0] {
		worst, largest = max(worst, math.Abs(float64(tr.outputs[1][i])-float64(x))), max(largest, math.Abs(float64(x)))
	}
	if s := tr.stats[0]; s.MaxError != worst || worst == 0 || s.Bound != 1e-3*largest {
		t.Errorf("got %+v, want an error of %g and a bound of %g", s, worst, 1e-3*largest)
	}
}
