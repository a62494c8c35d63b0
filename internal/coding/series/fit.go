package series

import (
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
)

const (
	// leastExplained is the fraction of the remaining error that one more parent
	// must explain. Chance alone explains 1/samples.
	leastExplained = 0.1
	// A column counts as linearly dependent on those already taken once its squared
	// length has shrunk to this fraction.
	independent = 0x1p-96
	// overfit is the penalty for each weight, in bits a value: a fit looks better
	// on its own samples than on the array.
	overfit = 0.04
)

// dot is the dot product. Throughout this file, products are converted
// explicitly so that the compiler cannot fuse them with a sum, and all
// processors choose the same model.

func dot(a, b *sketch) float64 { return kernel.Dot(a[:], b[:]) }

// deflate subtracts from s its projection on direction, whose squared length is
// given, and returns the multiple of direction that it subtracted.
func (s *sketch) deflate(direction *sketch, length float64) float64 {
	multiple := dot(s, direction) / length
	kernel.Deduct(s[:], direction[:], multiple)
	return multiple
}

// importance weights each sample by the inverse of its current residual, since
// the bits that a residual costs grow only with its logarithm.
func importance(values, predictions *sketch) (weights sketch) {
	var exponents, nonzero uint64
	for i, g := range predictions {
		if weights[i] = math.Abs(values[i] - g); weights[i] > 0 {
			exponents, nonzero = exponents+math.Float64bits(weights[i])>>52, nonzero+1
		}
	}
	typical := math.Float64frombits((exponents/max(nonzero, 1) + 1) << 52)
	for i, residual := range weights {
		weights[i] = 1 / (residual + typical)
	}
	return weights
}

type column struct {
	sketch
	record int                 // its index among the candidates
	whole  float64             // the squared length before any deflation
	along  [MaxParents]float64 // the multiples of earlier columns that deflation subtracted
}

func (k *column) weigh(record int, values, weights *sketch) {
	s := &k.sketch
	for i := 0; i < samples; i += 4 {
		s[i], s[i+1], s[i+2], s[i+3] = weights[i]*values[i], weights[i+1]*values[i+1], weights[i+2]*values[i+2], weights[i+3]*values[i+3]
	}
	k.record, k.whole = record, dot(s, s)
}

// A columnOrder is the order in which a fit adds its candidates.
type columnOrder bool

const (
	bestFirst   columnOrder = false // the one that explains most of the remaining error
	newestFirst columnOrder = true  // as they are given, which takes a third of the time
)

// fit finds a model by weighted least squares. predictions holds the best
// model's so far, which set the samples' weights.
func (c *Coder) fit(candidates []*Record, predictions *sketch, order columnOrder) model {
	weights, columns, target := importance(&c.sketch, predictions), c.columns[:len(candidates)], &c.columns[len(candidates)]
	for j := range weights {
		if c.views.lacking>>j&1 != 0 || c.outliers != nil && c.outliers.Has(plane.Scatter(j, c.count())) {
			weights[j] = 0 // No prediction helps a new value or an outlier, and either would outweigh all the rest.
		}
	}
	target.weigh(0, &c.sketch, &weights)
	for j, r := range candidates {
		columns[j].weigh(j, &r.sketch, &weights)
	}
	r := model{fitted: true, cost: math.Inf(1)}
	for at := 0; at < MaxParents && at < len(columns); at++ {
		taken, choices := &columns[at], columns[at:]
		if order == newestFirst {
			choices = choices[:1]
		}
		next, length, explains := bestColumn(choices, &target.sketch)
		if next == nil || !explains && order == bestFirst {
			break
		}
		if explains {
			r.count = at + 1
		}
		if next != taken {
			*taken, *next = *next, *taken
		}
		for j := at + 1; j <= len(columns); j++ {
			c.columns[j].along[at] = c.columns[j].deflate(&taken.sketch, length)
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
		r.parents[j], r.weights[j], sum = candidates[columns[j].record], w, sum+w
	}
	// If the array is a scaled copy of a parent, the factor is most likely a round
	// number: snap to it.
	if r.weights[0] = sum; math.Abs(float64(float32(sum))-sum) < 0x1p-48*math.Abs(sum) {
		r.weights[0] = float64(float32(sum))
	}
	for j := 0; j < r.count && c.Width == 4; j++ {
		r.weights[j] = float64(float32(r.weights[j]))
	}
	r.predict(&weights)
	if !math.IsNaN(dot(&weights, &weights)) {
		r.cost = c.numbering.cost(c.sketch[:], weights[:]) + float64(float64(r.count)*(overfit+float64(8*c.Width)/float64(c.count())))
	}
	return r
}

// bestColumn returns the column that explains most of target, its squared
// length, and whether it explains enough. It returns nil if all depend on the
// columns already taken.
func bestColumn(columns []column, target *sketch) (best *column, length float64, enough bool) {
	most := -1.0
	for j := range columns {
		k := &columns[j]
		left, shared := dot(&k.sketch, &k.sketch), dot(&k.sketch, target)
		if explained := shared / left * shared; left > independent*k.whole && explained > most {
			best, length, most = k, left, explained
		}
	}
	return best, length, most > leastExplained*dot(target, target)
}
