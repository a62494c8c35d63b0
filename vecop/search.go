package vecop

import (
	"fmt"
	"math"
)

// Element is the value that a search found, and where. Its zero value has found
// nothing. Among equal candidates a search takes the lowest index, and in a search
// for the least or greatest, a NaN comes before any number.
type Element[T Scalar] struct {
	value T
	place int // the index plus one
}

// Value is the value found. If there was no candidate, it is what the search's
// own comment says. It is not collective.
func (e Element[T]) Value() T { return e.value }

// Index is the value's index, or −1 if there was no candidate. It is not collective.
func (e Element[T]) Index() int { return e.place - 1 }

func isNaN[T Real](v T) bool { return math.IsNaN(float64(v)) }

// lower updates a search for the least value with a candidate. Candidates must come in ascending order of index.
func lower[T Real](e *Element[T], v T, index int) {
	if v >= e.value && e.place != 0 {
		return
	}
	if !isNaN(e.value) || e.place == 0 {
		*e = Element[T]{v, index + 1}
	}
}

// raise is [lower] for a search for the greatest value.
func raise[T Real](e *Element[T], v T, index int) {
	if v <= e.value && e.place != 0 {
		return
	}
	if !isNaN(e.value) || e.place == 0 {
		*e = Element[T]{v, index + 1}
	}
}

// lowerAll offers each of x to [lower]. The first has the index first.
func lowerAll[T Real](e *Element[T], x []T, first int) {
	lower(e, x[0], first)
	least := e.value
	for i, v := range x {
		if v >= least {
			continue
		}
		if lower(e, v, first+i); isNaN(e.value) {
			return
		}
		least = v
	}
}

// raiseAll is [lowerAll] for a search for the greatest value.
func raiseAll[T Real](e *Element[T], x []T, first int) {
	raise(e, x[0], first)
	most := e.value
	for i, v := range x {
		if v <= most {
			continue
		}
		if raise(e, v, first+i); isNaN(e.value) {
			return
		}
		most = v
	}
}

// choose merges the search x into acc, using offer, which is lower or raise. If neither found anything, acc gets
// the value none.
func choose[T Real](acc, x *Element[T], offer func(*Element[T], T, int), none float64) {
	first, second := *acc, *x
	if first.place > second.place {
		first, second = second, first
	}
	if *acc = first; second.place == 0 {
		acc.value = T(none)
		return
	}
	offer(acc, second.value, second.Index())
}

type least[T Real] struct{}

func (least[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[Element[T]](into, from)
	choose(acc, x, lower, math.Inf(1))
}

type greatest[T Real] struct{}

func (greatest[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[Element[T]](into, from)
	choose(acc, x, raise, math.Inf(-1))
}

// largest is [greatest] for values that are never negative, so an empty search gives 0.
type largest[T Scalar, V Real] struct{}

func (largest[T, V]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[Element[V]](into, from)
	choose(acc, x, raise, 0)
}

// Min searches for the least element. With none, the value is +Inf.
func Min[T Real](dst *Element[T], x *Vector[T]) (t Task[T]) {
	reduction(&t, "Min", minimum[T]{}, least[T]{}, dst, x)
	return t
}

type minimum[T Real] struct{ indexed }

func (minimum[T]) Run(j *job[T]) error {
	lowerAll(accumulator[Element[T]](j), j.In[0], j.Offset)
	return nil
}

// Max searches for the greatest element. With none, the value is −Inf.
func Max[T Real](dst *Element[T], x *Vector[T]) (t Task[T]) {
	reduction(&t, "Max", maximum[T]{}, greatest[T]{}, dst, x)
	return t
}

type maximum[T Real] struct{ indexed }

func (maximum[T]) Run(j *job[T]) error {
	raiseAll(accumulator[Element[T]](j), j.In[0], j.Offset)
	return nil
}

// MaxAbs searches for the greatest |x|. With no elements, the value is 0.
func MaxAbs[T Scalar](dst *Element[float64], x *Vector[T]) (t Task[T]) {
	reduction(&t, "MaxAbs", maxAbs[T]{}, largest[T, float64]{}, dst, x)
	return t
}

type maxAbs[T Scalar] struct{ indexed }

func (maxAbs[T]) Run(j *job[T]) error {
	raiseAll(accumulator[Element[float64]](j), magnitudes(&j.space.work.first, j.In[0]), j.Offset)
	return nil
}

// MinAbove searches for the least element strictly above bound. With none, the value is +Inf.
func MinAbove[T Real](dst *Element[T], x *Vector[T], bound T) (t Task[T]) {
	reduction(&t, "MinAbove", minAbove[T]{}, least[T]{}, dst, x)
	t.a = bound
	return t
}

type minAbove[T Real] struct{ indexed }

func (minAbove[T]) Run(j *job[T]) error {
	acc, bound := accumulator[Element[T]](j), j.a
	for i, v := range j.In[0] {
		if v > bound && (v < acc.value || acc.place == 0) {
			*acc = Element[T]{v, j.Offset + i + 1}
		}
	}
	return nil
}

// MaxBelow searches for the greatest element strictly below bound. With none, the value is −Inf.
func MaxBelow[T Real](dst *Element[T], x *Vector[T], bound T) (t Task[T]) {
	reduction(&t, "MaxBelow", maxBelow[T]{}, greatest[T]{}, dst, x)
	t.a = bound
	return t
}

type maxBelow[T Real] struct{ indexed }

func (maxBelow[T]) Run(j *job[T]) error {
	acc, bound := accumulator[Element[T]](j), j.a
	for i, v := range j.In[0] {
		if v < bound && (v > acc.value || acc.place == 0) {
			*acc = Element[T]{v, j.Offset + i + 1}
		}
	}
	return nil
}

// FirstNonFinite searches for the first element that is NaN or infinite. With none, the value is 0.
func FirstNonFinite[T Scalar](dst *Element[T], x *Vector[T]) (t Task[T]) {
	reduction(&t, "FirstNonFinite", firstNonFinite[T]{}, firstNonFinite[T]{}, dst, x)
	return t
}

type firstNonFinite[T Scalar] struct{ indexed }

func (firstNonFinite[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[Element[T]](into, from)
	if x.place != 0 && (acc.place == 0 || x.place < acc.place) {
		*acc = *x
	}
}

func (firstNonFinite[T]) Run(j *job[T]) error {
	acc := accumulator[Element[T]](j)
	if acc.place != 0 {
		return nil
	}
	var i int
	if isSingle[T]() {
		i = indexNonFinite(viewAs[float32](j.In[0]))
	} else {
		i = indexNonFinite(viewAs[float64](j.In[0]))
	}
	if i >= 0 {
		i /= width[T]()
		*acc = Element[T]{j.In[0][i], j.Offset + i + 1}
	}
	return nil
}

// indexNonFinite is the index of the first NaN or infinity in x, or −1.
func indexNonFinite[F Real](x []F) int {
	for i, v := range x {
		if !finite(v) {
			return i
		}
	}
	return -1
}

// MaxStep searches for the largest α ≥ 0 that keeps x+α·d ≥ bound, and for the element
// that limits it. If none does, the value is +Inf. An x below the bound is an error.
func MaxStep[T Real](dst *Element[T], x, d *Vector[T], bound T) (t Task[T]) {
	reduction(&t, "MaxStep", maxStep[T]{}, least[T]{}, dst, x, d)
	t.a = bound
	return t
}

type maxStep[T Real] struct{ indexed }

func (maxStep[T]) Run(j *job[T]) error {
	acc := accumulator[Element[T]](j)
	d := j.In[1]
	for i, x := range j.In[0] {
		if x < j.a {
			return fmt.Errorf("element %d is %v, which is already below the bound %v", j.Offset+i, x, j.a)
		}
		if d[i] >= 0 {
			continue
		}
		if step := (x - j.a) / -d[i]; !math.IsInf(float64(step), 1) {
			lower(acc, step, j.Offset+i)
		}
	}
	return nil
}

// FractionToBoundary searches for the least of τ(x−lower)/(−d) where d < 0 and
// τ(upper−x)/d where d > 0. If none is below 1, the value is 1.
func FractionToBoundary[T Real](dst *Element[T], x, d, lower, upper *Vector[T], tau T) (t Task[T]) {
	reduction(&t, "FractionToBoundary", fractionToBoundary[T]{}, fractionToBoundary[T]{}, dst, x, d, lower, upper)
	t.a = tau
	return t
}

type fractionToBoundary[T Real] struct{ indexed }

func (fractionToBoundary[T]) Merge(_ *job[T], into, from []byte) {
	acc, x := objects[Element[T]](into, from)
	choose(acc, x, lower, 1)
}

func (fractionToBoundary[T]) Run(j *job[T]) error {
	acc := accumulator[Element[T]](j)
	x, below, above := j.In[0], j.In[2], j.In[3]
	for i, d := range j.In[1] {
		if d == 0 {
			continue
		}
		gap := above[i] - x[i]
		if d < 0 {
			gap, d = x[i]-below[i], -d
		}
		if step := j.a * gap / d; step < 1 || isNaN(step) {
			lower(acc, step, j.Offset+i)
		}
	}
	return nil
}

// MaxViolation searches for the greatest distance by which x breaks lower ≤ x ≤ upper.
// If no element does, the value is 0.
func MaxViolation[T Real](dst *Element[T], x, lower, upper *Vector[T]) (t Task[T]) {
	reduction(&t, "MaxViolation", maxViolation[T]{}, largest[T, T]{}, dst, x, lower, upper)
	return t
}

type maxViolation[T Real] struct{ indexed }

func (maxViolation[T]) Run(j *job[T]) error {
	acc := accumulator[Element[T]](j)
	below, above := j.In[1], j.In[2]
	for i, x := range j.In[0] {
		if inside := x >= below[i]; !inside { // A NaN is never inside.
			raise(acc, below[i]-x, j.Offset+i)
		}
		if inside := x <= above[i]; !inside {
			raise(acc, x-above[i], j.Offset+i)
		}
	}
	return nil
}
