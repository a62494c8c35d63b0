package vecop_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

func TestStandardOperatorsOnRandomSplits(t *testing.T) {
	seeds := 40
	if testing.Short() {
		seeds = 1
	}
	for ranks := 1; ranks <= 5; ranks++ {
		runLocal(t, ranks, func(c *skein.Comm) error { return checkAllTypes(c, 100*ranks, seeds) })
	}
}

func checkAllTypes(c *skein.Comm, firstSeed, seeds int) error {
	for seed := firstSeed; seed < firstSeed+seeds; seed++ {
		err := errors.Join(
			try(c, seed, reductions[float32], transformations, searches, bounds),
			try(c, seed, reductions[float64], transformations, searches, bounds),
			try(c, seed, reductions[complex64], transformations),
			try(c, seed, reductions[complex128], transformations))
		if err != nil {
			return err
		}
	}
	return nil
}

// trial is four random vectors, cut, strided and windowed at random. All ranks draw
// the same numbers, so each can run a plain loop over the whole of them.
type trial[T vecop.Scalar] struct {
	*rand.Rand
	space           *vecop.Space[T]
	vectors         [4]*vecop.Vector[T]
	values          [4][]complex128
	indices         []int // of this rank's elements, in the order stored
	seed            int
	first, n, index int // the window
}

func try[T vecop.Scalar](c *skein.Comm, seed int, checks ...func(*trial[T])) error {
	t := &trial[T]{seed: seed, Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
	length := t.IntN([]int{4, 40, 200}[seed%3])
	if seed%50 == 1 {
		length += 9000
	}
	var ranges [][2]int
	if seed/2%2 == 0 {
		t.space = ranktest.Must(vecop.NewSpace[T](c, randomCut(newWorld(c), t.Rand, length)))
		ranges = [][2]int{{t.space.Offset(), t.space.Offset() + t.space.LocalLen()}}
	} else {
		ranges = randomRanges(newWorld(c), t.Rand, length)
		t.space = ranktest.Must(vecop.NewSpaceInRanges[T](c, ranges))
	}
	t.indices = indicesIn(ranges)
	if t.n = length; seed%2 == 0 {
		t.first = t.IntN(length + 1)
		t.n, t.index = t.IntN(length-t.first+1), t.IntN(100)
	}
	for k := range t.vectors {
		stride := []int{1, 1, -1, 3, -2}[t.IntN(5)]
		t.vectors[k] = ranktest.Must(t.space.WrapStrided(make([]T, 3*t.space.LocalLen()), stride))
		t.fill(k, func(int) complex128 { return widen(t.draw()) })
	}
	for _, check := range checks {
		check(t)
	}
	return t.space.Close()
}

// randomCut gives this rank's count. About a third of the ranks get nothing.
func randomCut(w *world, r *rand.Rand, length int) int {
	cuts := []int{0, length}
	for range w.ranks - 1 {
		cuts = append(cuts, []int{cuts[r.IntN(len(cuts))], r.IntN(length + 1), r.IntN(length + 1)}[r.IntN(3)])
	}
	slices.Sort(cuts)
	return cuts[w.rank+1] - cuts[w.rank]
}

func narrow[T vecop.Scalar](c complex128) (v T) {
	if p := reflect.ValueOf(&v).Elem(); p.CanFloat() {
		p.SetFloat(real(c))
	} else {
		p.SetComplex(c)
	}
	return v
}

func widen[T vecop.Scalar](v T) complex128 {
	p := reflect.ValueOf(v)
	if p.CanFloat() {
		return complex(p.Float(), 0)
	}
	return p.Complex()
}

// draw gives multiples of a half, so that ties and zeros are common and sums are exact.
func (t *trial[T]) draw() T {
	return narrow[T](complex(float64(t.IntN(13)-6)/2, float64(t.IntN(5)-2)/2))
}

// place is where vector k keeps this rank's i'th element.
func (t *trial[T]) place(k, i int) *T {
	v := t.vectors[k]
	if v.Stride() < 0 {
		i -= v.LocalLen() - 1
	}
	return &v.Data()[i*v.Stride()]
}

func (t *trial[T]) fill(k int, value func(i int) complex128) {
	values := make([]complex128, t.space.Len())
	for i := range values {
		values[i] = value(i)
	}
	t.values[k] = values
	for i := range t.space.LocalLen() {
		*t.place(k, i) = narrow[T](values[t.indices[i]])
	}
}

func (t *trial[T]) apply(task vecop.Task[T]) {
	ranktest.Check(t.space.Apply(task.Window(t.first, t.n, t.index)))
}

func (t *trial[T]) near(what string, got, want complex128) {
	tolerance := 1e-12
	if reflect.TypeFor[T]().Kind() == reflect.Float32 || reflect.TypeFor[T]().Kind() == reflect.Complex64 {
		tolerance = 1e-5
	}
	wild := func(v complex128) bool { return cmplx.IsNaN(v) || cmplx.IsInf(v) }
	if wild(got) != wild(want) || cmplx.Abs(got-want) > tolerance*(1+cmplx.Abs(want)) {
		t.equal(what, got, want)
	}
}

func (t *trial[T]) equal(what string, got, want any) {
	ranktest.Assert(reflect.DeepEqual(got, want), "seed %d, %s of %v: got %v, want %v", t.seed, what, reflect.TypeFor[T](), got, want)
}

// elements is the four vectors' values at one index.
type elements struct{ x, y, u, v complex128 }

func (t *trial[T]) at(i int) elements {
	return elements{t.values[0][i], t.values[1][i], t.values[2][i], t.values[3][i]}
}

func (t *trial[T]) total(term func(e elements) complex128) (sum complex128) {
	for i := range t.n {
		sum += term(t.at(t.first + i))
	}
	return sum
}

// best is the first greatest of the window's candidates, or none and −1.
func (t *trial[T]) best(none float64, candidate func(e elements) (float64, bool)) (value float64, index int) {
	value, index = none, -1
	for i := range t.n {
		if v, ok := candidate(t.at(t.first + i)); ok && (index < 0 || v > value) {
			value, index = v, t.index+i
		}
	}
	return value, index
}

func size(v complex128) complex128 { return complex(cmplx.Abs(v), 0) }

func count(b bool) complex128 { return map[bool]complex128{true: 1}[b] }

func reductions[T vecop.Scalar](t *trial[T]) {
	var (
		sum, dot           T
		one, inf, relative float64
		two, weighted      vecop.Norm
		exactSum, exactDot vecop.Exact[T]
		exactNorm          vecop.ExactNorm
		nonzero            int
		largest            vecop.Element[float64]
	)
	x, y := t.vectors[0], t.vectors[1]
	for _, task := range []vecop.Task[T]{
		vecop.Sum(&sum, x), vecop.Dot(&dot, x, y), vecop.Norm1(&one, x), vecop.Norm2(&two, x), vecop.NormInf(&inf, x),
		vecop.WeightedNorm2(&weighted, y, x), vecop.RelativeStep(&relative, x, y), vecop.CountNonzero(&nonzero, x), vecop.MaxAbs(&largest, x),
		vecop.ReproducibleSum(&exactSum, x), vecop.ReproducibleDot(&exactDot, x, y), vecop.ReproducibleNorm2(&exactNorm, x),
	} {
		t.apply(task)
	}
	t.near("Sum", widen(sum), t.total(func(e elements) complex128 { return e.x }))
	t.near("Dot", widen(dot), t.total(func(e elements) complex128 { return cmplx.Conj(e.x) * e.y }))
	t.near("Norm1", widen(one), t.total(func(e elements) complex128 { return size(e.x) }))
	t.near("Norm2", widen(two.Value()), cmplx.Sqrt(t.total(func(e elements) complex128 { return cmplx.Conj(e.x) * e.x })))
	t.near("WeightedNorm2", widen(weighted.Squared()), t.total(func(e elements) complex128 { return widen(real(e.y)) * cmplx.Conj(e.x) * e.x }))
	t.near("CountNonzero", widen(float64(nonzero)), t.total(func(e elements) complex128 { return count(e.x != 0) }))
	t.equal("reproducible", []any{exactSum.Value(), exactDot.Value(), exactNorm.Value()}, []any{sum, dot, two.Value()})
	most, at := t.best(0, func(e elements) (float64, bool) { return cmplx.Abs(e.x), true })
	t.equal("NormInf and MaxAbs", []any{inf, largest.Value(), largest.Index()}, []any{most, most, at})
	most, _ = t.best(0, func(e elements) (float64, bool) { return cmplx.Abs(e.y) / (1 + cmplx.Abs(e.x)), true })
	t.equal("RelativeStep", relative, most)
	fetches(t)
	nonFinite(t)
}

func fetches[T vecop.Scalar](t *trial[T]) {
	lo := t.IntN(t.n + 1)
	got := make([]T, t.IntN(t.n-lo+1))
	t.apply(vecop.GetRange(got, t.vectors[0], t.index+lo))
	for i, v := range got {
		t.near("GetRange", widen(v), t.values[0][t.first+lo+i])
	}
	if lo < t.n {
		one := T(99)
		t.apply(vecop.Get(&one, t.vectors[0], t.index+lo))
		t.near("Get", widen(one), t.values[0][t.first+lo])
	}
}

func nonFinite[T vecop.Scalar](t *trial[T]) {
	t.fill(3, func(int) complex128 { return widen([]float64{math.NaN(), math.Inf(-1), 1}[min(t.IntN(12), 2)]) })
	var n int
	var first vecop.Element[T]
	t.apply(vecop.CountNonFinite(&n, t.vectors[3]))
	t.apply(vecop.FirstNonFinite(&first, t.vectors[3]))
	t.near("CountNonFinite", widen(float64(n)), t.total(func(e elements) complex128 { return count(e.v != 1) }))
	_, at := t.best(0, func(e elements) (float64, bool) { return 0, e.v != 1 })
	if t.equal("FirstNonFinite", first.Index(), at); at >= 0 {
		t.equal("its value", fmt.Sprint(real(widen(first.Value()))), fmt.Sprint(real(t.values[3][t.first+at-t.index])))
	}
}

// search checks a search for the greatest candidate, or with sign −1 the least.
func search[T vecop.Real](t *trial[T], name string, task func(*vecop.Element[T]) vecop.Task[T], sign, none T, candidate func(x, y, u, v T) (T, bool)) {
	var got vecop.Element[T]
	t.apply(task(&got))
	value, index := t.best(float64(sign*none), func(e elements) (float64, bool) {
		v, ok := candidate(T(real(e.x)), T(real(e.y)), T(real(e.u)), T(real(e.v)))
		return float64(sign * v), ok
	})
	t.equal(name, []any{got.Value(), got.Index()}, []any{sign * T(value), index})
}

func searches[T vecop.Real](t *trial[T]) {
	type (
		element = *vecop.Element[T]
		task    = vecop.Task[T]
	)
	t.fill(2, func(i int) complex128 { return t.values[0][i] + widen(float64(t.IntN(9)-7)) })
	t.fill(3, func(i int) complex128 { return t.values[2][i] + widen(float64(t.IntN(12))) })
	vx, vy, vu, vv, b, inf := t.vectors[0], t.vectors[1], t.vectors[2], t.vectors[3], t.draw(), T(math.Inf(1))
	search(t, "Min", func(e element) task { return vecop.Min(e, vx) }, -1, inf, func(x, _, _, _ T) (T, bool) { return x, true })
	search(t, "Max", func(e element) task { return vecop.Max(e, vx) }, 1, -inf, func(x, _, _, _ T) (T, bool) { return x, true })
	search(t, "MinAbove", func(e element) task { return vecop.MinAbove(e, vx, b) }, -1, inf, func(x, _, _, _ T) (T, bool) { return x, x > b })
	search(t, "MaxBelow", func(e element) task { return vecop.MaxBelow(e, vx, b) }, 1, -inf, func(x, _, _, _ T) (T, bool) { return x, x < b })
	search(t, "MaxStep", func(e element) task { return vecop.MaxStep(e, vx, vy, -3) }, -1, inf, func(x, d, _, _ T) (T, bool) { return (-3 - x) / d, d < 0 })
	search(t, "MaxViolation", func(e element) task { return vecop.MaxViolation(e, vx, vu, vv) }, 1, 0,
		func(x, _, l, u T) (T, bool) { return max(l-x, x-u), x < l || x > u })
	search(t, "FractionToBoundary", func(e element) task { return vecop.FractionToBoundary(e, vx, vy, vu, vv, 0.75) }, -1, 1,
		func(x, d, l, u T) (T, bool) {
			step := map[bool]T{true: 0.75 * (x - l) / -d, false: 0.75 * (u - x) / d}[d < 0]
			return step, d != 0 && step < 1
		})
}

func bounds[T vecop.Real](t *trial[T]) {
	x, z, lower, upper := t.vectors[0], t.vectors[1], t.vectors[2], t.vectors[3]
	t.fill(2, func(i int) complex128 { return t.values[0][i] - widen(float64(1+t.IntN(4))) })
	t.fill(3, func(i int) complex128 { return t.values[0][i] + widen(float64(1+t.IntN(4))) })
	var barrier T
	t.apply(vecop.LogBarrier(&barrier, x, lower, upper))
	t.near("LogBarrier", widen(barrier), t.total(func(e elements) complex128 { return cmplx.Log(e.x-e.u) + cmplx.Log(e.v-e.x) }))

	t.fill(2, func(int) complex128 { return widen([]float64{-1, math.Inf(-1)}[t.IntN(2)]) })
	t.fill(3, func(int) complex128 { return widen([]float64{2, math.Inf(1)}[t.IntN(2)]) })
	var n int
	t.apply(vecop.CountBounded(&n, lower, upper))
	t.near("CountBounded", widen(float64(n)), t.total(func(e elements) complex128 { return count(e.u == -1 || e.v == 2) }))

	t.changes("MaxWithScalar", vecop.MaxWithScalar(z, 1), func(e elements, _ int) complex128 { return widen(max(real(e.y), 1)) })
	t.changes("MaxWith", vecop.MaxWith(z, x), func(e elements, _ int) complex128 { return widen(max(real(e.y), real(e.x))) })
	t.changes("Clamp", vecop.Clamp(z, lower, upper), func(e elements, _ int) complex128 { return widen(min(max(real(e.y), real(e.u)), real(e.v))) })
}
