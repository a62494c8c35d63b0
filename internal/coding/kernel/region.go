package kernel

import "math"

// Region is a range of magnitudes in which a Grid rounds each value to the
// nearest multiple of one step. Zero belongs to every region.
type Region struct {
	Step, PerStep uint64 // the bits of floats
	// Low, High and Tolerance are the high 32 bits of floats. Magnitudes are at
	// least Low and less than High, and errors are less than Tolerance.
	Low, High, Tolerance uint32
	// Plain says that [Grid.Quantize] calls the region's values plain.
	Plain bool
}

// RegionOf returns the region nearest to v. The difference of any two of its
// codes fits in 31 bits.
func (g *Grid[W]) RegionOf(v W) Region {
	const mostSteps = 1 << 28
	normal, _, sign := limits[W]()
	if !narrow[W]() {
		b, w := math.Float64bits, &g.Wide
		return Region{b(w.Step), b(1 / w.Step), uint32(uint64(normal) >> 32), uint32(min(w.limit(), b(mostSteps*w.Step)) >> 32), uint32(b(w.tolerance) >> 32), true}
	}
	b, n := math.Float32bits, &g.Narrow
	if uint32(v&^sign) < n.knee() {
		return Region{uint64(b(n.Fine)), uint64(b(1 / n.Fine)), uint32(normal), min(n.limit(), n.knee()), b(n.tolerance), true}
	}
	return Region{uint64(b(n.Coarse)), uint64(b(1 / n.Coarse)), n.knee(), min(n.limit(), b(mostSteps*n.Coarse)), b(n.tolerance), false}
}
