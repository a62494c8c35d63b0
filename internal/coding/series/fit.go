package series

import (
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
)

const (
	// A further parent must explain this share of what is left. Chance explains 1/samples.
	leastExplained = 0.1
	// A column of which less is left, by its squared length, is made of those already taken.
	independent = 0x1p-96
	// Bits a value by which each weight flatters the samples that it was fitted to.
	overfit = 0.04
)

// The conversions of products keep the compiler from fusing them, so all processors choose alike.

func dot(a, b *sketch) float64 { return kernel.Dot(a[:], b[:]) }

// deflate takes out of s its part along a direction of some squared length, and gives the multiple.
func (s *sketch) deflate(direction *sketch, length float64) float64 {
	multiple := dot(s, direction) / length
	kernel.Deduct(s[:], direction[:], multiple)
	return multiple
}

// importance weighs each sample by the inverse of its miss so far, since a miss costs its logarithm.
func importance(values, guesses *sketch) (weights sketch) {
	var exponents, missed uint64
	for i, g := range guesses {
		if weights[i] = math.Abs(values[i] - g); weights[i] > 0 {
			exponents, missed = exponents+math.Float64bits(weights[i])>>52, missed+1
		}
	}
	typical := math.Float64frombits((exponents/max(missed, 1) + 1) << 52)
	for i, miss := range weights {
		weights[i] = 1 / (miss + typical)
	}
	return weights
}

type column struct {
	sketch
	record *Record
	whole  float64             // its squared length at first
	along  [MaxParents]float64 // what was taken out of it, in multiples of the columns before
}

func (k *column) weigh(r *Record, values, weights *sketch) {
	for i, w := range weights {
		k.sketch[i] = w * values[i]
	}
	k.record, k.whole = r, dot(&k.sketch, &k.sketch)
}

// fit takes the candidates that explain most, one at a time, by weighted least squares.
// guesses is the best prediction so far.
func (c *Coder) fit(candidates []*Record, guesses *sketch) recipe {
	weights, columns, target := importance(&c.sketch, guesses), c.columns[:len(candidates)], &c.columns[len(candidates)]
	for j := range weights {
		if c.strays != nil && c.strays.Has(plane.Scatter(j, c.count())) {
			weights[j] = 0 // No guess helps a stray, and a fill value would outweigh all the rest.
		}
	}
	target.weigh(nil, &c.sketch, &weights)
	for j, r := range candidates {
		columns[j].weigh(r, &r.sketch, &weights)
	}
	r := recipe{fitted: true, cost: math.Inf(1)}
	for ; r.count < MaxParents; r.count++ {
		next, length := mostTelling(columns[r.count:], &target.sketch)
		if next == nil {
			break
		}
		taken := &columns[r.count]
		*taken, *next = *next, *taken
		for j := r.count + 1; j <= len(columns); j++ {
			c.columns[j].along[r.count] = c.columns[j].deflate(&taken.sketch, length)
		}
	}
	if r.count == 0 {
		return r
	}
	sum := 0.0
	for j := r.count - 1; j >= 0; j-- {
		w := target.along[j]
		for k := j + 1; k < r.count; k++ {
			w -= float64(r.weights[k] * columns[k].along[j])
		}
		r.parents[j], r.weights[j], sum = columns[j].record, w, sum+w
	}
	// A parent that was only scaled was most likely scaled by a round number.
	if r.weights[0] = sum; math.Abs(float64(float32(sum))-sum) < 0x1p-48*math.Abs(sum) {
		r.weights[0] = float64(float32(sum))
	}
	for j := 0; j < r.count && c.Width == 4; j++ {
		r.weights[j] = float64(float32(r.weights[j]))
	}
	r.guess(&weights)
	if !math.IsNaN(dot(&weights, &weights)) {
		r.cost = c.lattice.cost(c.sketch[:], weights[:]) + float64(float64(r.count)*(overfit+float64(8*c.Width)/float64(c.count())))
	}
	return r
}

// mostTelling is the column that explains most of a target, if any explains enough, and its squared length.
func mostTelling(columns []column, target *sketch) (best *column, length float64) {
	most := leastExplained * dot(target, target)
	for j := range columns {
		k := &columns[j]
		left, shared := dot(&k.sketch, &k.sketch), dot(&k.sketch, target)
		if explained := shared / left * shared; left > independent*k.whole && explained > most {
			best, length, most = k, left, explained
		}
	}
	return best, length
}
