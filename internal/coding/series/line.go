package series

import "math/bits"

// A line is the latest steps of one series, newest first: each record is the previous of the one before it. A caller
// that can guess an array's line spares the search of [Coder.Choose], and mostly the choice of a model too.

const (
	// An array resembles a record unless it is further from it, by nearMargin bits a value, than the record was from
	// its own previous. A plan still holds unless it costs planMargin bits a value more than when it was reviewed.
	nearMargin, planMargin = 2.5, 1.5
	// A plan is reviewed at intervals that double up to longestPlan steps, while no model beats it by reviewGain
	// bits a value.
	longestPlan, reviewGain = 32, 0.3
	// A series is searched at steps that double up to longestUnsearched, since another may predict it better.
	longestUnsearched = 128
	// A series that others predict is searched at every step, and tried as a line once in mixedGap.
	mixedGap = 8
	// A twin is nearer to its previous than that was to its own, by twinMargin bits a value.
	twinMargin = 6
)

// A plan is the model by which an array was predicted from its line, kept for the next step.
type plan struct {
	count     uint8 // of parents; zero if there is no plan
	fitted    bool
	reviewed  uint8   // the length of the line at the last review
	gap, left uint8   // the steps between reviews, and until the next
	cost      float32 // on the first chainSamples samples, at the last review
}

// Resembles reports whether the array is likely to be the step after r, which has the array's shape.
func (c *Coder) Resembles(r *Record) bool {
	return r.predicted && (!r.mixed || r.steps%mixedGap == 0) && c.nearnessOf(r) <= r.nearness+nearMargin
}

// IsTwin reports whether the array was a near copy of its previous, and not the next step after it. A program with a
// symmetry sends such pairs.
func (s *Summary) IsTwin() bool { return s.twin }

// IsTwinOf reports whether the array is far nearer to r, which has its shape, than r was to its own previous.
func (c *Coder) IsTwinOf(r *Record) bool { return r.hasTwinAt(c.nearnessOf(r)) }

func (r *Record) hasTwinAt(nearness float64) bool { return nearness < r.nearness-twinMargin }

// Moved reports whether the array is predicted from a line in which its values were at other places.
func (c *Coder) Moved() bool { return c.runs > 0 }

// Continue is [Coder.Choose] for an array that follows a line. The line's first record is one that the array
// resembles, or the one that [Coder.Align] has taken. The parents are the first records of the line.
func (c *Coder) Continue(line []*Record, share float64) (parents []*Record, bits float64) {
	last, planned := line[0].plan, model{}
	views, _ := c.views.align(&c.Summary, c.ownRuns[:c.runs], line, true)
	defer func() { c.views.lacking = 0 }()
	c.descend(line[0], c.nearnessOf(views[0]))
	if last.count > 0 && int(last.count) <= len(line) {
		if planned.extrapolate(views[:last.count]); last.fitted {
			planned.fitted, planned.inherited, planned.weights = true, true, line[0].weights
		}
	}
	growing := len(line) > int(last.reviewed) && last.count+1 >= last.reviewed
	switch {
	case c.twin && c.runs == 0 && last.count > 1:
		c.model.extrapolate(views[:1])
		c.model.cost, bits = c.nearness, c.nearness+lengthBits
	case planned.count > 0 && last.left > 0 && !growing && c.runs == 0 && c.estimate(&planned) <= float64(last.cost)+planMargin:
		c.model, c.weights, c.plan = planned, planned.weights, last
		c.plan.left--
		bits = planned.cost + lengthBits
	default:
		bits = c.review(views, &planned, last.gap, share)
	}
	count := c.model.count
	c.predicted = count > 0
	if c.model.aligned = count > 0 && views[count-1] != line[count-1]; count == 0 && c.runs > 0 {
		c.lineage = lineage{} // The reader does not get the runs, so the line ends here.
	}
	return line[:count], bits
}

// estimate sets and gives a model's cost on the first chainSamples samples. Reading no more of the parents' sketches
// matters, since those are seldom in the processor's cache.
func (c *Coder) estimate(r *model) float64 {
	var predictions [chainSamples]float64
	lead := (*[chainSamples]float64)(r.parents[0].sketch[:])
	for j := 1; j < r.count; j++ {
		for i, v := range (*[chainSamples]float64)(r.parents[j].sketch[:]) {
			predictions[i] += float64(r.weights[j] * (v - lead[i]))
		}
	}
	for i, v := range lead {
		predictions[i] += float64(r.weights[0] * v)
	}
	r.cost = c.numbering.cost(c.sketch[:chainSamples], predictions[:])
	return r.cost
}

// review chooses a model among the planned one, which may have no parents, and new ones. It makes the array's plan.
func (c *Coder) review(line []*Record, planned *model, gap uint8, share float64) (bits float64) {
	var predictions sketch
	alone, chosen := c.costAlone(), c.bestExtrapolation(line, &predictions)
	// Particles are often moved in a step of their own, which spoils the equal spacing that a polynomial needs.
	if c.unfitted++; c.fitIsDue() || planned.fitted || c.runs > 0 {
		c.tryFit(&chosen, line, &predictions, alone, newestFirst)
	}
	c.plan = plan{reviewed: uint8(len(line)), gap: 1}
	if planned.count > 0 {
		planned.predict(&predictions)
		if planned.cost = c.numbering.cost(c.sketch[:], predictions[:]); planned.cost <= chosen.cost+reviewGain {
			c.plan.gap = min(2*gap, longestPlan)
		}
		if planned.cost <= chosen.cost {
			chosen = *planned
		}
	}
	if c.views.lacking != 0 {
		c.plan.gap = 1
	}
	if _, bits = c.adopt(&chosen, alone, share); c.model.count > 0 {
		c.plan.count, c.plan.fitted, c.plan.left, c.plan.cost = uint8(chosen.count), chosen.fitted, c.plan.gap-1, float32(c.estimate(&chosen))
	}
	return bits
}

// WantsSearch reports whether [Coder.Choose] should be tried too, after [Coder.Continue] has continued from last.
func (c *Coder) WantsSearch(last *Record) bool {
	return !c.predicted || last.mixed || c.steps%longestUnsearched == 0 || c.steps >= 4 && bits.OnesCount(uint(c.steps)) == 1
}

// Strays reports whether [Coder.Choose] has found the array much further from the most similar record than that was
// from its own. Its values may then have moved.
func (c *Coder) Strays() bool { return c.strays }

// A Choice is the parents and the model that were chosen for an array. The zero Choice has none.
type Choice struct {
	model   model
	lineage lineage
}

// Exchange swaps the coder's choice with another. One that [Coder.Continue] made is spoilt by its next call.
func (c *Coder) Exchange(other *Choice) {
	c.model, other.model = other.model, c.model
	c.lineage, other.lineage = other.lineage, c.lineage
}
