package speedup

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
)

// allowed is the error that a bound permits: relative if it is pointwise, and
// otherwise absolute.
func (j *job[T]) allowed(b codec.Bound) float64 {
	if b.Kind() != codec.KindRel {
		return b.Value()
	}
	sources := j.plain.Size()
	if j.call == config.Bcast || j.call == config.Scatter || j.call == config.Send {
		sources = 1
	}
	var r kernel.Range[T]
	for rank := range sources {
		start, n := len(j.field)/j.plain.Size()*rank, min(j.count, len(j.field))
		r.Add(j.field[start:min(start+n, len(j.field))])
		r.Add(j.field[:max(start+n-len(j.field), 0)])
	}
	return r.Times(b.Value())
}

// terms appends the inputs from which this rank's i-th result comes: all the
// terms of a sum, or the one value of a copy.
func (j *job[T]) terms(terms []float64, i int) []float64 {
	part := j.count / j.plain.Size()
	if j.call == config.ReduceScatter || j.call == config.Scatter {
		i += j.plain.Rank() * part
	}
	switch {
	case j.call.IsSum():
		for rank := range j.plain.Size() {
			terms = append(terms, float64(j.input(rank, i)))
		}
		return terms
	case j.call == config.Alltoall:
		return append(terms, float64(j.input(i/part, j.plain.Rank()*part+i%part)))
	}
	return append(terms, float64(j.input(i/j.count, i%j.count)))
}

// largestError is the largest error in this rank's output, in the unit of
// allowed. In a sum it leaves out the rounding error that a plain sum may have
// too.
func (j *job[T]) largestError(b codec.Bound) (largest float64) {
	rounding, limit := 0x1p-53, math.MaxFloat64
	if memory.SizeOf[T]() == 4 {
		rounding, limit = 0x1p-24, math.MaxFloat32
	}
	if rounding *= float64(j.plain.Size()); !j.call.IsSum() {
		rounding = 0
	}
	var terms []float64
	for i, got := range j.out {
		terms = j.terms(terms[:0], i)
		distance, size := distanceFromSum(float64(got), terms)
		if !(size <= limit) { // the bounds say nothing of a sum that may overflow
			continue
		}
		e := distance - rounding*size
		if math.IsNaN(e) {
			return math.MaxFloat64
		}
		if e > 0 && b.Kind() == codec.KindPointwise {
			e /= size
		}
		largest = max(largest, e)
	}
	return min(largest, math.MaxFloat64)
}

// distanceFromSum returns how far got is from the sum of terms, and the sum of
// their magnitudes. It uses compensated summation, so that its own rounding
// errors are not taken for the collective's.
func distanceFromSum(got float64, terms []float64) (distance, size float64) {
	var sum, lost float64
	for _, x := range terms {
		next := sum + x
		kept := next - sum
		lost += (sum - (next - kept)) + (x - kept)
		sum, size = next, size+math.Abs(x)
	}
	return math.Abs(sum - got + lost), size
}
