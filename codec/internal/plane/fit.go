package plane

import "math"

// equations is a linear system, each row followed by its right-hand side.
//
// Every product here is converted explicitly, which forbids fusing it with a
// sum, so that all processors find the same weights.
type equations [maxTaps][maxTaps + 1]float64

// fit sets the weights by least squares on a sample of p. Each sample counts in
// inverse proportion to its neighbourhood's size, as its cost in bits does.
func (f *filter) fit(p *Plane) {
	var e equations
	n := f.count
	for j := range min(max(p.n/64, 256), 2048) {
		i := history + Scatter(j, p.n)
		var terms [maxTaps + 1]float64
		size := float64(n)
		for k, t := range f.taps[:n] {
			terms[k] = float64(p.data[i-int(t.Lag)])
			size += math.Abs(terms[k])
		}
		terms[n] = float64(p.data[i])
		size += math.Abs(terms[n])
		weight := 1 / (size * size)
		for a := range n {
			weighted, row := terms[a]*weight, e[a][a:n+1]
			for b, term := range terms[a : n+1] {
				row[b] += float64(weighted * term)
			}
		}
	}
	for k, w := range e.solve(n) {
		if math.Abs(w) < maxWeight>>weightBits {
			f.taps[k].Weight = int32(math.RoundToEven(w * (1 << weightBits)))
		}
	}
}

// solve solves the first n equations, which are symmetric and given by their upper triangle.
func (e *equations) solve(n int) (x [maxTaps]float64) {
	for a := range n {
		e[a][a] = float64(e[a][a]*(1+0x1p-16)) + 0x1p-20 // keeps taps that say the same from blowing up
	}
	for a := range n {
		for b := a + 1; b < n; b++ {
			factor := e[a][b] / e[a][a]
			for k := b; k <= n; k++ {
				e[b][k] -= float64(factor * e[a][k])
			}
		}
	}
	for a := n - 1; a >= 0; a-- {
		sum := e[a][n]
		for k := a + 1; k < n; k++ {
			sum -= float64(e[a][k] * x[k])
		}
		x[a] = sum / e[a][a]
	}
	return x
}
