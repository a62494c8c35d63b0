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
	MaxOrder = MaxParents

	// Besides the records of a chain, a fit may use the fitLatest newest ones.
	fitLatest  = 4
	mostFitted = MaxOrder + fitLatest + MaxOthers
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
	// A shorter array, and one that continues a line, is fitted while that saves
	// fitBytes, and otherwise once in fitGap choices for its series.
	fitBytes, fitGap = 32, 16
)

// A model says how to predict an array: its parents, and their weights as
// [kernel.Blend] takes them. cost is the estimated bits a value.
type model struct {
	count   int
	parents [MaxParents]*Record
	weights [MaxParents]float64
	cost    float64

	fitted    bool // the weights come from least squares, and not from extrapolation
	inherited bool // they are those that the first parent was predicted with
	aligned   bool // some parents are views
}

func (r *model) form() byte {
	switch {
	case !r.fitted:
		return formExtrapolated
	case r.inherited:
		return formInherited
	}
	return formFitted
}

// binomials has the weights that continue the polynomial through each number of equally spaced parents.
var binomials = func() (all [MaxOrder + 1][MaxParents]float64) {
	for count := range all {
		binomial := float64(count)
		for j := 1; j < count; j++ {
			binomial = -binomial * float64(count-j) / float64(j+1)
			all[count][j] = binomial
		}
		all[count][0] = 1
	}
	return all
}()

// extrapolate makes r the model that continues the polynomial through equally
// spaced parents, given newest first.
func (r *model) extrapolate(parents []*Record) {
	*r = model{count: len(parents), weights: binomials[len(parents)]}
	copy(r.parents[:], parents)
}

// predict predicts the samples of a sketch.
func (r *model) predict(predictions *sketch) {
	var terms [MaxParents][]uint64
	for j, parent := range r.parents[:r.count] {
		terms[j] = kernel.As[uint64](parent.sketch[:])
	}
	kernel.Blend(kernel.As[uint64](predictions[:]), terms[:r.count], kernel.As[uint64](r.weights[:r.count]))
}

// Choose picks the parents that Append will predict the array from. The
// candidates are earlier, which are records of the array's shape, newest first,
// and others, which may be from any series. A prediction must save
// more than the fraction share of the array's bytes. Choose returns the
// parents, or none if the array is best coded alone, and an estimate of the
// bits a value.
func (c *Coder) Choose(earlier, others []*Record, share float64) (parents []*Record, bits float64) {
	c.model, c.repeats, c.plan, c.mixed = model{}, false, plan{}, false
	if len(earlier) == 0 && len(others) == 0 {
		return nil, float64(8 * c.Width)
	}
	chain, nearness := c.chain(c.candidates[:0], earlier)
	if len(chain) > 0 && c.previous == 0 {
		c.descend(chain[0], nearness)
		c.unfitted, c.strays = c.unfitted+1, chain[0].predicted && !chain[0].mixed && nearness > chain[0].nearness+nearMargin
	}
	var best sketch
	alone, chosen := c.costAlone(), c.bestExtrapolation(chain, &best)
	if c.count() >= leastFitted || c.Messages && c.fitIsDue() {
		for _, r := range others {
			r.takeSketch()
		}
		c.tryFit(&chosen, widen(chain, earlier, others), &best, alone, bestFirst)
	}
	parents, bits = c.adopt(&chosen, alone, share)
	c.predicted = len(parents) > 0 && len(chain) > 0
	c.mixed = slices.ContainsFunc(parents, func(r *Record) bool { return !slices.Contains(chain, r) })
	return parents, bits
}

// descend makes the array the step after r in its series.
func (c *Coder) descend(r *Record, nearness float64) {
	c.previous, c.nearness, c.alone, c.steps, c.unfitted = r.ID, nearness, r.alone, r.steps+1, r.unfitted
	c.twin = c.Messages && r.hasTwinAt(nearness)
}

// bestExtrapolation gives the best polynomial through the newest records of a chain, and sets best to its predictions.
func (c *Coder) bestExtrapolation(chain []*Record, best *sketch) model {
	var r model
	var predictions sketch
	chosen := model{cost: math.Inf(1)}
	for order := 1; order <= len(chain); order++ {
		r.extrapolate(chain[:order])
		r.predict(&predictions)
		if r.cost = c.numbering.cost(c.sketch[:], predictions[:]); r.cost < chosen.cost {
			chosen, *best = r, predictions
		} else if r.cost > chosen.cost+0.5 {
			break
		}
	}
	return chosen
}

func (c *Coder) fitIsDue() bool {
	return c.count() >= samples/2 && (c.unfitted == 1 || c.unfitted%fitGap == fitLatest)
}

// tryFit replaces a model, whose predictions are given, by a fit to some candidates if that is better.
func (c *Coder) tryFit(chosen *model, candidates []*Record, predictions *sketch, alone float64, order columnOrder) {
	if chosen.cost <= 1 {
		return
	}
	if chosen.cost > alone {
		clear(predictions[:])
	}
	if r := c.fit(candidates, predictions, order); r.cost < chosen.cost {
		if (min(chosen.cost, alone)-r.cost)*float64(c.count()) >= 8*fitBytes {
			c.unfitted = 0
		}
		*chosen = r
	}
}

// adopt makes chosen the model of the array, if it saves more than share. Its results are those of [Coder.Choose].
func (c *Coder) adopt(chosen *model, alone, share float64) (parents []*Record, bits float64) {
	if bits = chosen.cost + lengthBits; bits+float64(share*float64(8*c.Width)) >= alone {
		c.model = model{}
		return nil, alone
	}
	c.model, c.weights = *chosen, chosen.weights
	return c.model.parents[:chosen.count], bits
}

// costAlone estimates the bits a value that the array takes without parents.
func (c *Coder) costAlone() float64 {
	var neighbours sketch
	neighbours.take(c.values, c.Width, 1)
	bits := min(c.numbering.cost(c.sketch[:], neighbours[:])+lengthBits+1, float64(8*c.Width))
	if c.alone > 0 {
		return min(bits, c.alone)
	}
	return bits
}

// chain appends the record most similar to the array, then the one that was
// most similar to that record, and so on. These are likely the earlier steps of
// the same series. It also gives the nearness of the first.
func (c *Coder) chain(chain, earlier []*Record) (_ []*Record, nearness float64) {
	at, least := -1, math.Inf(1)
	for i, r := range earlier {
		if cost := c.nearnessOf(r); cost < least-olderMargin {
			at, least = i, cost
		}
	}
	if at >= 0 && earlier[at].twin && least > earlier[at].nearness+twinMargin { // The series goes on from its original.
		if original := slices.IndexFunc(earlier, func(r *Record) bool { return r.ID == earlier[at].previous }); original >= 0 {
			at = original
		}
	}
	for at >= 0 && len(chain) < MaxOrder {
		link := earlier[at]
		chain, earlier = append(chain, link), earlier[at+1:]
		at = slices.IndexFunc(earlier, func(r *Record) bool { return r.ID == link.previous })
	}
	return chain, least
}

func (c *Coder) nearnessOf(r *Record) float64 {
	return c.numbering.cost(c.sketch[:chainSamples], r.sketch[:chainSamples])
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
		c.model, c.lineage = model{}, lineage{alone: r.alone}
	}
	return c.repeats
}
