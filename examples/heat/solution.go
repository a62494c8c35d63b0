package main

import (
	"math"

	"github.com/skein-hpc/skein/halo"
)

// centre is where the spot is, as a fraction of the box. It lies off the middle,
// so that heat crosses the periodic sides.
var centre = [3]float64{0.3, 0.6, 0.5}

// solution is the temperature of the continuous problem after some steps: on
// each axis, a constant and one cosine that decays.
func (p *problem) solution(steps int) func(halo.Point) float64 {
	var profile [3][]float64
	for k, n := range p.size {
		wavenumber := 2 * math.Pi / float64(n)
		amplitude := math.Exp(-diffusivity * wavenumber * wavenumber * float64(steps))
		for x := range n {
			profile[k] = append(profile[k], (1+float64(amplitude*cosTurns(float64(x)/float64(n)-centre[k])))/2)
		}
	}
	return func(cell halo.Point) float64 {
		return profile[0][cell[0]] * profile[1][cell[1]] * profile[2][cell[2]]
	}
}

// cosTurns is cos(2πt), by its Taylor series. The last bits of math.Cos depend on
// whether the compiler fuses multiply-adds, which the conversions here forbid.
func cosTurns(t float64) float64 {
	x := 2 * math.Pi * (t - math.Round(t))
	sum := 1.0
	for n := 30.0; n > 0; n -= 2 {
		sum = 1 - float64(sum*x*x/(n*(n-1)))
	}
	return sum
}
