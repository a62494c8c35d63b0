package mesh

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/phase"
)

// Partition chooses an owner for each of this rank's points, to pass to [Migrate]. It orders the points of all ranks
// along a Hilbert curve, so that near points mostly share a rank, and cuts the curve into one piece for each rank. No
// piece's weight differs from the mean by more than the heaviest point's, even if points coincide.
//
// coordinates holds one point after another, in 1 to 3 dimensions. weights has a weight for each point, or is nil to
// give each the weight 1. If all the weights are 0, the numbers of points are evened out instead.
//
// It is collective, and bad input on any rank is an error on all. The same input gives the same owners in every run.
func Partition(m *phase.Messenger, coordinates []float64, dimensions int, weights []float64) ([]int, error) {
	owners, err := partition(m, coordinates, dimensions, weights)
	return owners, failed("Partition", err)
}

// point is a point on its way through the sort.
type point struct {
	key    uint64
	weight float64
	source uint64 // its rank in the high half, and its position there in the low one
}

func (p point) compare(q point) int {
	return cmp.Or(cmp.Compare(p.key, q.key), cmp.Compare(p.source, q.source))
}

// pointsPerSorter is the fewest points that are worth a rank of their own in the sort. Fewer sorters mean fewer
// messages.
const pointsPerSorter = 1 << 14

func partition(m *phase.Messenger, coordinates []float64, dimensions int, weights []float64) ([]int, error) {
	c := m.Comm()
	all, err := surveyAll(c, coordinates, dimensions, weights)
	if err != nil || all.points == 0 {
		return nil, err
	}
	curve := newCurve(all.low[:dimensions], all.high[:dimensions])
	points := make([]point, len(coordinates)/dimensions)
	for i := range points {
		points[i] = point{curve.key(coordinates[i*dimensions:][:dimensions]), 1, uint64(c.Rank())<<32 | uint64(i)}
		if len(weights) > 0 && all.weight > 0 {
			points[i].weight = weights[i]
		}
	}
	total := cmp.Or(all.weight, float64(all.points))
	if sorters := min(c.Size(), all.points/pointsPerSorter); sorters > 1 {
		return cutOnSorters(m, points, all.points, sorters, total)
	}
	return cutOnRankZero(c, points, total)
}

// cutCurve sorts a stretch of the curve, and passes each of its points' places in points to assign, with its owner.
// before is the weight of the earlier stretches, and total that of all. Equal keys keep their order.
func cutCurve(points []point, before, total float64, ranks int, assign func(place, owner int)) {
	for _, k := range sortedKeys(points, func(p *point) uint64 { return p.key }) {
		// A point goes to the piece that holds the middle of its weight.
		weight := points[k.place].weight
		assign(k.place, min(int((before+weight/2)/total*float64(ranks)), ranks-1))
		before += weight
	}
}

// cutOnRankZero serves few points, for which two collectives cost less than two phases.
func cutOnRankZero(c *skein.Comm, points []point, total float64) ([]int, error) {
	var all skein.Parts[point]
	if err := skein.Gatherv(c, &all, points, 0); err != nil {
		return nil, err
	}
	owners := skein.Parts[int]{Values: make([]int, len(all.Values)), Counts: all.Counts}
	cutCurve(all.Values, 0, total, c.Size(), func(place, owner int) { owners.Values[place] = owner })
	return skein.Scatterv(c, make([]int, 0, len(points)), owners, 0)
}

// cutOnSorters is a sample sort. count is the number of points on all ranks.
func cutOnSorters(m *phase.Messenger, points []point, count, sorters int, total float64) ([]int, error) {
	c := m.Comm()
	ranks, err := chooseSorters(c, points, count, sorters)
	if err != nil {
		return nil, err
	}
	stretch, err := route(m, points, ranks) // They arrive in the order of their sources.
	if err != nil {
		return nil, err
	}
	weight := 0.0
	for _, p := range stretch {
		weight += p.weight
	}
	before, err := skein.ExscanValue(c, weight, skein.Sum)
	if err != nil {
		return nil, err
	}
	type verdict struct{ position, owner uint32 }
	verdicts, sources := make([]verdict, len(stretch)), make([]int, len(stretch))
	cutCurve(stretch, before, total, c.Size(), func(place, owner int) {
		source := stretch[place].source
		verdicts[place], sources[place] = verdict{uint32(source), uint32(owner)}, int(source>>32)
	})
	if verdicts, err = route(m, verdicts, sources); err != nil {
		return nil, err
	}
	for _, v := range verdicts {
		ranks[v.position] = int(v.owner)
	}
	return ranks, nil
}

// samplesPerSorter is the mean number of sampled points from which a sorter's share of the curve is judged.
const samplesPerSorter = 64

// chooseSorters gives each point the rank that will sort it. The sorters are spread evenly over the ranks, and
// get successive pieces of the curve, with about equal numbers of points.
func chooseSorters(c *skein.Comm, points []point, total, sorters int) ([]int, error) {
	var sample []point
	for _, p := range points {
		if mix(p.source) <= math.MaxUint64/uint64(total/(sorters*samplesPerSorter)) {
			sample = append(sample, p)
		}
	}
	var samples skein.Parts[point]
	if err := skein.Gatherv(c, &samples, sample, 0); err != nil {
		return nil, err
	}
	splitters := make([]point, sorters-1)
	if n := len(samples.Values); n > 0 {
		slices.SortFunc(samples.Values, point.compare)
		for i := range splitters {
			splitters[i] = samples.Values[(i+1)*n/sorters]
		}
	}
	if err := skein.Bcast(c, splitters, 0); err != nil {
		return nil, err
	}
	ranks := make([]int, len(points))
	for i, p := range points {
		sorter, _ := slices.BinarySearchFunc(splitters, p, point.compare)
		ranks[i] = sorter * c.Size() / sorters
	}
	return ranks, nil
}

// survey sums up the input of one rank, or of all.
type survey struct {
	low, high            [maxDimensions]float64
	weight               float64
	points, faults       int
	fewestAxes, mostAxes int
}

func joinSurveys(acc, x []survey) {
	for i := range acc {
		a, b := &acc[i], &x[i]
		for axis := range maxDimensions {
			a.low[axis], a.high[axis] = min(a.low[axis], b.low[axis]), max(a.high[axis], b.high[axis])
		}
		a.weight, a.points, a.faults = a.weight+b.weight, a.points+b.points, a.faults+b.faults
		a.fewestAxes, a.mostAxes = min(a.fewestAxes, b.fewestAxes), max(a.mostAxes, b.mostAxes)
	}
}

// surveyAll checks the input of all ranks, and sums it up in one reduction.
func surveyAll(c *skein.Comm, coordinates []float64, dimensions int, weights []float64) (survey, error) {
	all := []survey{{fewestAxes: dimensions, mostAxes: dimensions}}
	s := &all[0]
	fault := s.read(coordinates, dimensions, weights)
	if fault != nil {
		s.faults = 1
	}
	err := skein.AllreduceFunc(c, all, all, joinSurveys)
	switch {
	case err != nil:
	case s.faults > 0:
		err = c.Agree(fault)
	case s.fewestAxes != s.mostAxes:
		err = fmt.Errorf("some ranks pass %d dimensions, and others %d", s.fewestAxes, s.mostAxes)
	case math.IsInf(s.weight, 0):
		err = fmt.Errorf("the weights add up to more than %v", math.MaxFloat64)
	}
	return *s, err
}

func (s *survey) read(coordinates []float64, dimensions int, weights []float64) error {
	if dimensions < 1 || dimensions > maxDimensions {
		return fmt.Errorf("the number of dimensions is %d, outside 1 to %d", dimensions, maxDimensions)
	}
	switch s.points = len(coordinates) / dimensions; {
	case len(coordinates)%dimensions != 0 || s.points > maxLength:
		return fmt.Errorf("%d coordinates are not 0 to %d points of %d each", len(coordinates), maxLength, dimensions)
	case weights == nil:
		s.weight = float64(s.points)
	case len(weights) != s.points:
		return fmt.Errorf("there are %d points and %d weights", s.points, len(weights))
	}
	for i, w := range weights {
		if !(w >= 0 && w <= math.MaxFloat64) {
			return fmt.Errorf("point %d has the weight %v, which must be finite and not negative", i, w)
		}
		s.weight += w
	}
	for axis := range dimensions {
		low, high := math.Inf(1), math.Inf(-1)
		for i := range s.points {
			x := coordinates[i*dimensions+axis]
			if !(math.Abs(x) <= math.MaxFloat64) {
				return fmt.Errorf("point %d has the coordinate %v, which is not finite", i, x)
			}
			low, high = min(low, x), max(high, x)
		}
		s.low[axis], s.high[axis] = low, high
	}
	return nil
}
