package history

import (
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
)

// grid is the points that an absolute bound rounds to. It uses narrow or wide, by the floats' width.
type grid struct {
	narrow kernel.Grid32
	wide   kernel.Grid64

	perStep, perCoarse float64
	knee, skipped      float64 // of a narrow grid: the least coarse magnitude, and its steps less its code
}

func gridOf(narrow kernel.Grid32, wide kernel.Grid64, width int) grid {
	if width == 8 {
		return grid{wide: wide, perStep: 1 / wide.Step}
	}
	coarse := float64(narrow.Coarse)
	return grid{
		narrow: narrow, perStep: 1 / float64(narrow.Fine), perCoarse: 1 / coarse,
		knee: kernel.KneeSteps * coarse, skipped: float64(kernel.KneeSteps - narrow.FineCodes),
	}
}

// nearest is the integer nearest to some steps, or zero if no code is so large.
func nearest(steps float64) uint64 {
	const magic, magicBits = 0x1.8p52, 0x4338 << 48 // Adding it leaves an integer in the mantissa.
	if math.Abs(steps) < 0x1p50 {
		return math.Float64bits(steps+magic) - magicBits
	}
	return 0
}

// The conversions of products keep the compiler from fusing them with a sum.

// steps32 is the code of a float of a narrow grid, before it is rounded.
func (g *grid) steps32(x float64) float64 {
	if math.Abs(x) < g.knee {
		return float64(x * g.perStep)
	}
	return float64(x*g.perCoarse) - math.Copysign(g.skipped, x)
}

func (g *grid) code64(float uint64) uint64 {
	return nearest(float64(math.Float64frombits(float) * g.perStep))
}

// misses32 replaces each guess by how many points some codes are from it, in zigzag order.
func (g *grid) misses32(guesses []uint32, codes kernel.Codes) {
	for i, code := range codes.Low[:len(guesses)] {
		guesses[i] = kernel.Zigzag(uint32(code) - uint32(nearest(g.steps32(float64(math.Float32frombits(guesses[i]))))))
	}
}

func (g *grid) misses64(guesses []uint64, codes kernel.Codes) {
	for i, low := range codes.Low[:len(guesses)] {
		code := uint64(low)
		if codes.High != nil {
			code += uint64(codes.High[i]) << 32
		}
		guesses[i] = kernel.Zigzag(code - g.code64(guesses[i]))
	}
}

// correct32 undoes misses32, and gives the values of the codes. It overwrites the guesses.
func (g *grid) correct32(values, misses, guesses []uint32) {
	for i, miss := range misses[:len(guesses)] {
		guesses[i] = uint32(nearest(g.steps32(float64(math.Float32frombits(guesses[i]))))) + kernel.Unzigzag(miss)
	}
	points := kernel.Grid[uint32]{Narrow: g.narrow}
	points.Dequantize(values, kernel.Codes{Low: kernel.As[int32](guesses)})
}

func (g *grid) correct64(values, misses, guesses []uint64) {
	misses, guesses = misses[:len(values)], guesses[:len(values)]
	for i, miss := range misses {
		values[i] = math.Float64bits(float64(int64(g.code64(guesses[i])+kernel.Unzigzag(miss))) * g.wide.Step)
	}
}
