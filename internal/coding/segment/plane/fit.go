package plane

import "math"

// equations is a linear system, each row followed by its right-hand side.
//
// Every product here is converted explicitly, which forbids fusing it with a
// sum, so that all processors find the same weights.
type equations [maxTaps][maxTaps + 1]float64

// fit sets the weights by least squares on a sample of p. Each sample is
// weighted by the inverse of its neighbours' magnitude, since an error costs
// fewer extra bits where values are large.
func (f *filter) fit(p *Plane) {
	var e equations
	var t [4][maxTaps + 1]float64 // four samples at a time share the loads and stores of e
	n := f.count
	for j := 0; j < min(128+p.n/128, 2048); j += len(t) {
		for s := range t {
			f.sample(&t[s], p.data, margin+Scatter(j+s, p.n))
		}
		for a := range n {
			t0, t1, t2, t3, row := t[0][a], t[1][a], t[2][a], t[3][a], &e[a]
			for b := uint(a); b <= min(uint(n), maxTaps); b++ {
				row[b] += (float64(t0*t[0][b]) + float64(t1*t[1][b])) + (float64(t2*t[2][b]) + float64(t3*t[3][b]))
			}
		}
	}
	for k, w := range e.solve(n) {
		if math.Abs(w) < maxWeight>>weightBits {
			f.taps[k].Weight = int32(math.RoundToEven(w * (1 << weightBits)))
		}
	}
}

// sample sets terms to one row of the least-squares problem: the values at the
// taps behind index i, then the value at i, all weighted.
func (f *filter) sample(terms *[maxTaps + 1]float64, data []int32, i int) {
	terms[f.count] = float64(data[i])
	size := float64(f.count) + math.Abs(terms[f.count])
	for k, t := range f.taps[:f.count] {
		terms[k] = float64(data[i-int(t.Lag)])
		size += math.Abs(terms[k])
	}
	scale := 1 / size
	for k := range terms[:f.count+1] {
		terms[k] *= scale
	}
}

// solve solves the first n equations, which are symmetric and given by their upper triangle.
func (e *equations) solve(n int) (x [maxTaps]float64) {
	for a := range n {
		e[a][a] = float64(e[a][a]*(1+0x1p-16)) + 0x1p-20 // regularizes, so that redundant taps do not get huge weights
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
