package vecop_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

func failureOnOneRank(w *world, s *space, x *vector) {
	fussy := product
	fussy.Apply = func(_ *matrix, c chunk) error {
		if c.Offset+c.Len == s.Len() {
			return errUnlucky
		}
		return nil
	}
	want := "task 1, product: unlucky"
	if w.ranks > 1 {
		want = fmt.Sprintf("rank %d: %s", w.ranks-1, want)
	}
	sum, m := 10.0, matrix{1, 2, 3, 4}
	ranktest.Refused(s.Apply(vecop.Sum(&sum, x), fussy.On(&m, x)), want)
	ranktest.Refused(s.Apply(vecop.Sum(&sum, x).Root(0), fussy.On(&m, x).Root(0)), want)
	ranktest.Check(s.Start(vecop.Sum(&sum, x), fussy.On(&m, x)))
	ranktest.Refused(s.Finish(), want)

	y, root := x, 0
	if w.rank == w.ranks-1 {
		y, root = nil, 99
	}
	ranktest.Refused(s.Apply(vecop.Dot(&sum, x, y)), "Dot: vector 1 is nil")
	ranktest.Refused(s.Apply(vecop.Sum(&sum, x).Root(root)), "root 99 is outside")
	if w.ranks > 1 {
		ranktest.Refused(s.Apply(vecop.Sum(&sum, x).Root(w.rank)), "the ranks differ")
		ranktest.Refused(s.Apply([]task{vecop.Sum(&sum, x), vecop.Norm1(&sum, x)}[w.rank%2]), "the ranks differ")
	}
	ranktest.Equal(fmt.Sprint(sum, m), "10 [1 2 3 4]")
	ranktest.Check(s.Apply(vecop.Sum(&sum, x)))
	ranktest.Equal(sum, 17.0)
}

func badTasks(_ *world, s *space, x *vector) {
	var (
		sum  float64
		m    matrix
		step vecop.Element[float64]
	)
	sparse := func(shift int, sorted bool, indices ...int) task {
		return vecop.SetSparse(x, &vecop.Sparse[float64]{
			Offset: 1, Len: 3, Count: len(indices), Values: []float64{1}, Indices: indices, IndexStride: 1, Shift: shift, Sorted: sorted,
		})
	}
	pointers := vecop.Operator[float64, []int]{Apply: func(*[]int, chunk) error { return nil }, Combine: func(_, _ *[]int) {}}
	for _, c := range []struct {
		task task
		want string
	}{
		{task{}, "it has no operator"},
		{vecop.Sum(&sum, new(vector)), "vector 0 was not made by a space"},
		{vecop.Sum(nil, x), "the object for the result is nil"},
		{vecop.ReproducibleSum(nil, x), "the object for the result is nil"},
		{vecop.Sum(&sum, x).Root(-1), "root -1 is outside the communicator's ranks 0 to"},
		{vecop.Get(&sum, x, 5), "index 5 is outside the vector's indices 0 to 4"},
		{vecop.Get(&sum, x, 1).Window(0, 2, 10), "index 1 is outside the vector's indices 10 to 11"},
		{vecop.Set(x, -1, 1), "index -1 is outside"},
		{vecop.GetRange(make([]float64, 3), x, 3), "3 elements from index 3 are outside"},
		{vecop.Sum(&sum, x).Window(math.MaxInt, 2, 0), "the window: 2 elements"},
		{vecop.Sum(&sum, x).Window(0, -2, 0), "the length -2 is negative"},
		{vecop.Sum(&sum, x).Window(0, 2, -1), "the window's index -1"},
		{vecop.Fill(ranktest.Must(s.WrapStrided([]float64{1}, 0)), 2), "its stride cannot be 0"},
		{vecop.SetRange(x, 0, 3, []float64{1, 2, 3, 4}, -2), "a slice of 4 is too short for 3 elements"},
		{vecop.SetRange(x, 0, 2, []float64{1, 2}, 0), "a stride of 0 repeats one value"},
		{sparse(0, false, 2, 0, 2), "index 2 is listed twice"},
		{sparse(0, true, 2, 0), "index 0 follows 2"},
		{sparse(1, false, 2), "index 2, shifted by 1, is outside the chunk's positions 0 to 2"},
		{sparse(math.MinInt, false, math.MinInt), "is outside the chunk's positions"},
		{vecop.SetSparse(x, nil), "the sparse chunk is nil"},
		{vecop.LinearCombination(x, 1, []float64{1}, nil), "1 coefficients for 0 vectors"},
		{vecop.Random(x, 1, 2, 1), "not finite and in order"},
		{product.On(&m, x, x), "takes 0 output and 1 input vectors, and was given 2"},
		{new(vecop.Transform[float64]).On(), "Apply is nil"},
		{pointers.On(new([]int)), "*[]int needs the methods"},
	} {
		ranktest.Refused(s.Apply(c.task), c.want)
		ranktest.Refused(s.Apply(vecop.Fill(x, 0), vecop.Sum(&sum, x), c.task), c.want)
	}
	ranktest.Refused(s.Apply(vecop.MaxStep(&step, x, x, 0)), "element 1 is -4, which is already below the bound 0")
	ranktest.Equal(fmt.Sprint(sum, m, step.Index()), "0 [0 0 0 0] -1")
	ranktest.Equal(whole(s, x), worked)
}

func mismatchedVectors(w *world, s *space, x *vector) {
	var dot float64
	longer := ranktest.Must(vecop.NewSpace[float64](w.comm, s.LocalLen()+1))
	ranktest.Refused(s.Apply(vecop.Dot(&dot, x, longer.New())), "and the space's vectors have 5")
	ranktest.Check(longer.Close())

	alike := ranktest.Must(vecop.NewSpace[float64](w.comm, s.LocalLen()))
	ranktest.Check(alike.Apply(vecop.Dot(&dot, x, x)))
	ranktest.Check(alike.Close())
	ranktest.Equal(dot, 185.0)

	if w.ranks > 1 {
		// Only the first two ranks' parts differ, and a transformation does not communicate.
		recut := ranktest.Must(vecop.NewSpace[float64](w.comm, s.LocalLen()+map[int]int{0: -1, 1: 1}[w.rank]))
		ranktest.Refused(s.Apply(vecop.Copy(x, recut.New())), "cut over the ranks in other places")
		ranktest.Check(recut.Close())
	}
	_, err := s.Wrap(make([]float64, 6))
	ranktest.Refused(err, "the slice holds 6 elements")
	_, err = vecop.NewSpace[float64](w.comm, map[int]int{0: -1}[w.rank])
	ranktest.Refused(err, "rank 0's length -1")
}

func TestRanksWithDifferentColumnCounts(t *testing.T) {
	runLocal(t, 3, func(c *skein.Comm) error {
		s := ranktest.Must(vecop.NewSpace[float64](c, 1))
		var sum float64
		t := vecop.Sum(&sum, s.New())
		ranktest.Refused(s.Apply([]task{t, t}[:1+c.Rank()%2]...), "vecop: Apply")
		return nil
	})
}

func TestOverlap(*testing.T) {
	s := ranktest.Must(vecop.NewSpace[float64](nil, 3))
	data := []float64{0, 1, 2, 3, 4, 5, 6, 7, 8}
	view := func(first, stride int) *vector { return ranktest.Must(s.WrapStrided(data[first:], stride)) }
	ranktest.Refused(s.Apply(vecop.Copy(view(0, 1), view(1, 1))), "overlaps")
	ranktest.Refused(s.Apply(vecop.Copy(view(0, 1), view(0, -1))), "overlaps")
	ranktest.Refused(s.Apply(vecop.Copy(view(1, 3), view(3, 1))), "overlaps")
	ranktest.Refused(s.Apply(vecop.SetRange(view(0, 1), 0, 2, data[1:], 1)), "overlap")
	ranktest.Check(s.Apply(vecop.Copy(view(0, 3), view(1, -3))))
	ranktest.Check(s.Apply(vecop.Copy(view(1, 1), view(0, 4))))
	ranktest.Equal(data, []float64{7, 7, 4, 8, 4, 5, 1, 7, 8})
	_, err := s.WrapStrided(data, math.MinInt)
	ranktest.Refused(err, "too short")
}
