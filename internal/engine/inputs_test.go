package engine

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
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

func randomTrial[T codec.Float](rng *rand.Rand, call config.Call) *trial[T] {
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
	tr.Level, tr.MinPieces = []config.Level{fast, dense, fastest}[rng.IntN(3)], rng.IntN(2)*rng.IntN(60)
	tr.Direct, tr.scatter = rng.IntN(4) == 0, rng.IntN(4) == 0
	return tr
}

var fast, dense, fastest = config.LevelOf(codec.Fast), config.LevelOf(codec.Dense), config.LevelOf(codec.Fastest)
