package series

import (
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
)

// grid is the points that an absolute bound rounds to. narrow is for float32,
// and wide for float64.
type grid struct {
	narrow kernel.Grid32
	wide   kernel.Grid64

	perStep float64 // 1 / wide.Step
	knee    uint32  // the bits of narrow's knee
	// parts describes narrow's coarse and fine regions, for positive values and
	// then for negative ones. It is a table because a branch would often be
	// mispredicted.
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

// nearest rounds a number of steps to an integer, or returns zero if it is too
// large for a code.
func nearest(steps float64) uint64 {
	const magic, magicBits = 0x1.8p52, 0x4338 << 48 // Adding it leaves an integer in the mantissa.
	if math.Abs(steps) < 0x1p50 {
		return math.Float64bits(steps+magic) - magicBits
	}
	return 0
}

// Products here are converted explicitly, so that the compiler cannot fuse them
// with a sum.

// steps32 is the position of a float32 on the grid, in codes, before rounding
// to an integer.
func (g *grid) steps32(float uint32) float64 {
	part := &g.parts[float>>31<<1|(float<<1>>1-g.knee)>>31]
	return float64(float64(math.Float32frombits(float))*part.perStep) - part.skipped
}

func (g *grid) code64(float uint64) uint64 {
	return nearest(float64(math.Float64frombits(float) * g.perStep))
}

// residuals32 replaces each prediction by the value's code minus its own, in
// zigzag order.
func (g *grid) residuals32(predictions []uint32, codes kernel.Codes) {
	for i, code := range codes.Low[:len(predictions)] {
		predictions[i] = kernel.Zigzag(uint32(code) - uint32(nearest(g.steps32(predictions[i]))))
	}
}

func (g *grid) residuals64(predictions []uint64, codes kernel.Codes) {
	for i, low := range codes.Low[:len(predictions)] {
		code := uint64(low)
		if codes.High != nil {
			code += uint64(codes.High[i]) << 32
		}
		predictions[i] = kernel.Zigzag(code - g.code64(predictions[i]))
	}
}

// correct32 undoes residuals32, and sets values to what the codes stand for. It
// overwrites the predictions.
func (g *grid) correct32(values, residuals, predictions []uint32) {
	for i, residual := range residuals[:len(predictions)] {
		predictions[i] = uint32(nearest(g.steps32(predictions[i]))) + kernel.Unzigzag(residual)
	}
	points := kernel.Grid[uint32]{Narrow: g.narrow}
	points.Dequantize(values, kernel.Codes{Low: kernel.As[int32](predictions)})
}

func (g *grid) correct64(values, residuals, predictions []uint64) {
	residuals, predictions = residuals[:len(values)], predictions[:len(values)]
	for i, residual := range residuals {
		values[i] = math.Float64bits(float64(int64(g.code64(predictions[i])+kernel.Unzigzag(residual))) * g.wide.Step)
	}
}
