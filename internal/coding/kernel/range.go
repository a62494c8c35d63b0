package kernel

import "math"

// Range finds the range of finite values without their lowest and their highest
// distinct value, from pieces given in any order. The zero value is ready to use.
type Range[T Float] struct {
	started   bool
	low, high [2]T // the extreme, then the next distinct value
}

// Add takes in a piece.
func (r *Range[T]) Add(piece []T) {
	if !r.started {
		inf := T(math.Inf(1))
		*r = Range[T]{true, [2]T{inf, inf}, [2]T{-inf, -inf}}
	}
	if narrow[T]() {
		r.add(piece[addExtremes[uint32](r, piece):])
	} else {
		r.add(piece[addExtremes[uint64](r, piece):])
	}
}

func addExtremes[W Word, T Float](r *Range[T], piece []T) (done int) {
	if done = vectorized(sized[W]().extremes != nil, len(piece), 64); done > 0 {
		var found [16]uint64 // candidates for the ends
		ends := [4]T{r.low[0], r.low[1], r.high[0], r.high[1]}
		sized[W]().extremes(firstAs[W](found[:]), firstAs[W](ends[:]), firstAs[W](piece), done)
		r.add(As[T](found[:]))
	}
	return done
}

func (r *Range[T]) add(values []T) {
	for _, x := range values {
		if math.IsInf(float64(x), 0) {
			continue
		}
		if x < r.low[1] && x != r.low[0] {
			r.low = [2]T{min(x, r.low[0]), max(x, r.low[0])}
		}
		if x > r.high[1] && x != r.high[0] {
			r.high = [2]T{max(x, r.high[0]), min(x, r.high[0])}
		}
	}
}

// Width is the range so far, rounded down and so finite. It is zero with fewer
// than four distinct values.
func (r *Range[T]) Width() float64 {
	if r.high[1] <= r.low[1] {
		return 0
	}
	return math.Nextafter(float64(r.high[1])-float64(r.low[1]), 0)
}

// Times is the absolute bound that a relative one of e stands for. It is finite.
func (r *Range[T]) Times(e float64) float64 { return min(e*r.Width(), math.MaxFloat64) }

// Ends returns the lowest two and the highest two distinct values, the extreme
// first. A missing one is +Inf in low and -Inf in high.
func (r *Range[T]) Ends() (low, high [2]T) {
	r.Add(nil)
	return r.low, r.high
}
