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
	sources := j.t.Size()
	if j.call == config.Bcast || j.call == config.Scatter || j.call == config.Send {
		sources = 1
	}
	var r kernel.Range[T]
	for rank := range sources {
		start, n := len(j.field)/j.t.Size()*rank, min(j.count, len(j.field))
		r.Add(j.field[start:min(start+n, len(j.field))])
		r.Add(j.field[:max(start+n-len(j.field), 0)])
	}
	return r.Times(b.Value())
}

// terms appends the inputs that this rank's i-th result is the sum or the copy of.
func (j *job[T]) terms(terms []float64, i int) []float64 {
	part := j.count / j.t.Size()
	if j.call == config.ReduceScatter || j.call == config.Scatter {
		i += j.t.Rank() * part
	}
	switch {
	case j.call.IsSum():
		for rank := range j.t.Size() {
			terms = append(terms, float64(j.input(rank, i)))
		}
		return terms
	case j.call == config.Alltoall:
		return append(terms, float64(j.input(i/part, j.t.Rank()*part+i%part)))
	}
	return append(terms, float64(j.input(i/j.count, i%j.count)))
}

// largestError is in the unit of allowed. In a sum it leaves out the rounding
// that a plain sum may also commit.
func (j *job[T]) largestError(b codec.Bound) (largest float64) {
	rounding, limit := 0x1p-53, math.MaxFloat64
	if memory.SizeOf[T]() == 4 {
		rounding, limit = 0x1p-24, math.MaxFloat32
	}
	if rounding *= float64(j.t.Size()); !j.call.IsSum() {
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

// distanceFromSum carries the rounding errors of its additions along, so that
// they are not taken for the collective's. size is the sum of the magnitudes.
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
