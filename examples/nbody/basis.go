package main

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	proxyCount = 200
	tolerance  = 4e-5
)

// basis replaces the charges at a cell's candidate points with charges at a few of those points, the skeleton,
// which give nearly the same field on all far cells. The kernel is symmetric, so the transposed weights spread
// potentials the other way.
type basis struct {
	skeleton []int       // positions among the candidates
	weights  [][]float64 // for each skeleton point, its share of each candidate
}

// newBasis picks the skeleton that matches the candidates' field on a surface between the cell's box and its far
// cells.
func newBasis(candidates []point, low, high point) basis {
	diagonal := floats.Distance(low[:], high[:], 2)
	if diagonal == 0 {
		diagonal = 1
	}
	// Coordinates are taken relative to the box and its size, so that a small cell loses no digits.
	inBox := func(p point) point {
		return point{(p[0] - low[0]) / diagonal, (p[1] - low[1]) / diagonal, (p[2] - low[2]) / diagonal}
	}
	surface := proxies(inBox(high))
	fields := make([][]float64, len(candidates))
	for i, candidate := range candidates {
		fields[i], candidate = make([]float64, len(surface)), inBox(candidate)
		for j := range surface {
			fields[i][j] = kernel(&candidate, &surface[j])
		}
	}
	return interpolate(fields)
}

// proxies returns points round the box that reaches from the origin to corner, no further from it than the nearest
// far cell may be. Their directions lie on a Fibonacci spiral.
func proxies(corner point) []point {
	surface := make([]point, proxyCount)
	for i := range surface {
		z := 1 - (2*float64(i)+1)/proxyCount
		sin, cos := math.Sincos(2 * math.Pi * math.Phi * float64(i))
		direction := point{cos * math.Sqrt(1-z*z), sin * math.Sqrt(1-z*z), z}
		longest := floats.Norm(direction[:], math.Inf(1))
		for axis, d := range direction {
			surface[i][axis] = corner[axis]*(1+d/longest)/2 + separation*d
		}
	}
	return surface
}

// interpolate is Gram-Schmidt with pivoting, stopped at the tolerance, and then
// back substitution. It overwrites the fields.
func interpolate(fields [][]float64) basis {
	left := make([]float64, len(fields)) // each field's squared residual
	for i, field := range fields {
		left[i] = floats.Dot(field, field)
	}
	var b basis
	for enough := tolerance * tolerance * floats.Max(left); floats.Max(left) > enough; {
		pivot := floats.MaxIdx(left)
		direction, weights := fields[pivot], make([]float64, len(fields))
		squared := floats.Dot(direction, direction)
		fields[pivot], left[pivot], weights[pivot] = nil, 0, 1
		for i, field := range fields {
			if field != nil {
				weights[i] = floats.Dot(direction, field) / squared
				floats.AddScaled(field, -weights[i], direction)
				left[i] -= weights[i] * weights[i] * squared
			}
		}
		b.skeleton, b.weights = append(b.skeleton, pivot), append(b.weights, weights)
	}
	for k := len(b.skeleton) - 1; k > 0; k-- {
		for _, earlier := range b.weights[:k] {
			floats.AddScaled(earlier, -earlier[b.skeleton[k]], b.weights[k])
		}
	}
	return b
}

// gather adds the charges of the candidates from first on to the skeleton's.
func (b basis) gather(skeleton, charges []float64, first int) {
	for k, weights := range b.weights {
		skeleton[k] += floats.Dot(weights[first:first+len(charges)], charges)
	}
}

// spread adds the skeleton's potentials to those of the candidates from first on.
func (b basis) spread(potentials, skeleton []float64, first int) {
	for k, weights := range b.weights {
		floats.AddScaled(potentials, skeleton[k], weights[first:first+len(potentials)])
	}
}
