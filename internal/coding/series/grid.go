package series

import (
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
)

// grid is the points that an absolute bound rounds to. It uses narrow or wide, by the floats' width.
type grid struct {
	narrow kernel.Grid32
	wide   kernel.Grid64

	perStep float64 // of a wide grid
	knee    uint32  // of a narrow one, as bits
	// Its coarse and fine parts, for positive values and then negative. A branch would often be mispredicted.
	parts [4]struct{ perStep, skipped float64 }
}

func gridOf(narrow kernel.Grid32, wide kernel.Grid64, width int) grid {
	if width == 8 {
		return grid{wide: wide, perStep: 1 / wide.Step}
	}
	g := grid{narrow: narrow, knee: math.Float32bits(kernel.KneeSteps * narrow.Coarse)}
	perFine, perCoarse, skipped := 1/float64(narrow.Fine), 1/float64(narrow.Coarse), float64(kernel.KneeSteps-narrow.FineCodes)
	g.parts = [4]struct{ perStep, skipped float64 }{{perCoarse, skipped}, {perFine, 0}, {perCoarse, -skipped}, {perFine, 0}}
	return g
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
func (g *grid) steps32(float uint32) float64 {
	part := &g.parts[float>>31<<1|(float<<1>>1-g.knee)>>31]
	return float64(float64(math.Float32frombits(float))*part.perStep) - part.skipped
}

func (g *grid) code64(float uint64) uint64 {
	return nearest(float64(math.Float64frombits(float) * g.perStep))
}

// misses32 replaces each guess by how many points some codes are from it, in zigzag order.
func (g *grid) misses32(guesses []uint32, codes kernel.Codes) {
	for i, code := range codes.Low[:len(guesses)] {
		guesses[i] = kernel.Zigzag(uint32(code) - uint32(nearest(g.steps32(guesses[i]))))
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
		guesses[i] = uint32(nearest(g.steps32(guesses[i]))) + kernel.Unzigzag(miss)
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
