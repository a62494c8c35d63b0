package series

import (
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
)

const (
	// MaxParents is the most earlier records, or parents, that one array is
	// predicted from.
	MaxParents = kernel.MaxTerms
	// Candidates is the number of earlier records that are worth giving to [Coder.Choose].
	Candidates = 32
	// MaxOthers is the most records from other series that [Coder.Choose] takes.
	MaxOthers = 3
	// MaxOrder is the most steps of one series that a polynomial passes through.
	MaxOrder = 6

	// Besides the records of a chain, a fit may use the fitLatest newest ones.
	fitLatest = 4
	// chain compares only the first chainSamples samples to find the most similar
	// record. An older record wins only if it is cheaper by olderMargin bits a
	// value.
	chainSamples, olderMargin = 16, 0.25
	// lengthBits is about the bits a value that coding the residuals' lengths adds
	// to their mean length.
	lengthBits = 1.5
	// leastFitted is the shortest array that repays the time of a least-squares
	// fit.
	leastFitted = 1024
	// A shorter array is fitted while that saves fitBytes, and otherwise once in
	// fitGap steps of its series.
	fitBytes, fitGap = 32, 16
)

// A model says how to predict an array: its parents, and their weights as
// [kernel.Blend] takes them. cost is the estimated bits a value.
type model struct {
	count   int
	parents [MaxParents]*Record
	weights [MaxParents]float64
	fitted  bool // the weights come from least squares, and not from extrapolation
	cost    float64
}

// extrapolation is the model that continues the polynomial through equally
// spaced parents, given newest first.
func extrapolation(parents []*Record) model {
	r := model{count: len(parents)}
	copy(r.parents[:], parents)
	binomial := float64(r.count)
	for j := 1; j < r.count; j++ {
		binomial = -binomial * float64(r.count-j) / float64(j+1)
		r.weights[j] = binomial
	}
	r.weights[0] = 1
	return r
}

func (r *model) predict(predictions *sketch) {
	lead := &r.parents[0].sketch
	clear(predictions[:])
	for j := 1; j < r.count; j++ {
		for i, v := range &r.parents[j].sketch {
			predictions[i] += float64(r.weights[j] * (v - lead[i]))
		}
	}
	for i, v := range lead {
		predictions[i] += float64(r.weights[0] * v)
	}
}

// Choose picks the parents that Append will predict the array from. The
// candidates are earlier, which are records of the array's shape, newest first,
// and others, which may be from any series. A prediction must save
// more than the fraction share of the array's bytes. Choose returns the
// parents, or none if the array is best coded alone, and an estimate of the
// bits a value.
func (c *Coder) Choose(earlier, others []*Record, share float64) (parents []*Record, bits float64) {
	c.model, c.repeats = model{}, false
	if len(earlier) == 0 && len(others) == 0 {
		return nil, float64(8 * c.Width)
	}
	var predictions, best sketch
	alone := c.costAlone()

	var room [MaxOrder + fitLatest + MaxOthers]*Record
	chain, chosen := c.chain(room[:0], earlier), model{cost: math.Inf(1)}
	if len(chain) > 0 && c.previous == 0 {
		c.previous, c.alone = chain[0].ID, chain[0].alone
		c.unfitted = chain[0].unfitted + 1
	}
	if c.alone > 0 {
		alone = min(alone, c.alone)
	}
	for order := 1; order <= len(chain); order++ {
		r := extrapolation(chain[:order])
		r.predict(&predictions)
		if r.cost = c.numbering.cost(c.sketch[:], predictions[:]); r.cost < chosen.cost {
			chosen, best = r, predictions
		} else if r.cost > chosen.cost+0.5 {
			break
		}
	}
	if (c.count() >= leastFitted || c.FitsShort && c.count() >= samples && c.unfitted%fitGap == 1) && chosen.cost > 1 {
		if chosen.cost > alone {
			clear(best[:])
		}
		if r := c.fit(widen(chain, earlier, others), &best); r.cost < chosen.cost {
			if (min(chosen.cost, alone)-r.cost)*float64(c.count()) >= 8*fitBytes {
				c.unfitted = 0
			}
			chosen = r
		}
	}
	if bits = chosen.cost + lengthBits; bits+float64(share*float64(8*c.Width)) >= alone {
		return nil, alone
	}
	c.model = chosen
	return c.model.parents[:chosen.count], bits
}

// costAlone estimates the bits a value that the array takes without parents.
func (c *Coder) costAlone() float64 {
	var neighbours sketch
	neighbours.take(c.values, c.Width, 1)
	return min(c.numbering.cost(c.sketch[:], neighbours[:])+lengthBits+1, float64(8*c.Width))
}

// chain appends the record most similar to the array, then the one that was
// most similar to that record, and so on. These are likely the earlier steps of
// the same series.
func (c *Coder) chain(chain, earlier []*Record) []*Record {
	at, least := -1, math.Inf(1)
	for i, r := range earlier {
		if cost := c.numbering.cost(c.sketch[:chainSamples], r.sketch[:chainSamples]); cost < least-olderMargin {
			at, least = i, cost
		}
	}
	for at >= 0 && len(chain) < MaxOrder {
		link := earlier[at]
		chain, earlier = append(chain, link), earlier[at+1:]
		at = slices.IndexFunc(earlier, func(r *Record) bool { return r.ID == link.previous })
	}
	return chain
}

// widen adds to a chain the other records that a fit may use.
func widen(chain, earlier, others []*Record) []*Record {
	for _, r := range earlier[:min(len(earlier), fitLatest)] {
		if !slices.Contains(chain, r) {
			chain = append(chain, r)
		}
	}
	return append(chain, others...)
}

// Repeat reports whether r holds exactly the array's rounded values. If so, r
// becomes the only parent.
func (c *Coder) Repeat(r *Record) bool {
	if c.repeats = r.Bytes == c.Bytes && r.Checksum == c.Checksum && r.holds(c.values); c.repeats {
		c.model, c.alone = model{}, r.alone
	}
	return c.repeats
}
