package vecop_test

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

// randomRanges deals short, long and empty ranges to the ranks, half the time in shuffled order.
func randomRanges(w *world, r *rand.Rand, length int) (own [][2]int) {
	var all [][2]int
	for first := 0; first < length; {
		end := min(first+r.IntN([]int{3, 9, length/2 + 2}[r.IntN(3)]), length)
		all, first = append(all, [2]int{first, end}), end
	}
	if r.IntN(2) == 0 {
		r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	}
	for _, next := range all {
		if r.IntN(w.ranks) == w.rank {
			own = append(own, next)
		}
	}
	return own
}

func indicesIn(ranges [][2]int) (indices []int) {
	for _, r := range ranges {
		for i := r[0]; i < r[1]; i++ {
			indices = append(indices, i)
		}
	}
	return indices
}

func anyRanges(c *skein.Comm) error {
	w, r := newWorld(c), rand.New(rand.NewPCG(1, 2))
	for range 6 {
		ranges := randomRanges(w, r, len(ramp))
		s, indices := ranktest.Must(vecop.NewSpaceInRanges[float64](c, ranges)), indicesIn(ranges)
		data := make([]float64, len(indices))
		x := ranktest.Must(s.WrapPieces([][]float64{data[:len(data)/3], data[len(data)/3:]}))
		var seen []int
		note := vecop.Transform[float64]{Name: "note", Inputs: 1, Apply: func(c chunk) error {
			for i, v := range c.In[0] {
				ranktest.Equal(v, float64(c.Offset+i))
				seen = append(seen, c.Offset+i)
			}
			return nil
		}}
		var sum vecop.Exact[float64]
		ranktest.Check(s.Apply(vecop.Ascending(x, 0), note.On(x), vecop.ReproducibleSum(&sum, x)))
		ranktest.Equal(seen, slices.Sorted(slices.Values(indices)))
		ranktest.Equal(sum.Value(), 49995000.0)
		ranktest.Equal(whole(s, x), ramp)

		got, want := slices.Repeat([]float64{-1}, len(ramp)), slices.Repeat([]float64{-1}, len(ramp))
		for k, i := range indices {
			ranktest.Equal(data[k], float64(i))
			want[i] = float64(i)
		}
		ranktest.Check(s.Apply(vecop.GetRange(got[7:], x, 7).Local()))
		ranktest.Equal(got[7:], want[7:])

		var tie vecop.Element[float64]
		ranktest.Check(s.Apply(vecop.Fill(x, 1), vecop.Max(&tie, x)))
		ranktest.Equal(tie.Index(), 0)
		ranktest.Check(s.Close())
	}
	return nil
}

func badRanges(c *skein.Comm) error {
	w := newWorld(c)
	first := 4 * w.rank
	space := func(onRank0 ...[2]int) (*space, error) {
		if w.rank == 0 {
			return vecop.NewSpaceInRanges[float64](c, onRank0)
		}
		return vecop.NewSpaceInRanges[float64](c, [][2]int{{first, first + 4}})
	}
	ranktest.Refused(ranktest.ErrorOf(space([2]int{0, 1}, [2]int{2, 4})), "vecop: NewSpaceInRanges: ", "index 1 is in no rank's")
	ranktest.Refused(ranktest.ErrorOf(space([2]int{0, 2}, [2]int{1, 3})), "index 1 is in a range of rank 0 and in one of rank 0")
	ranktest.Refused(ranktest.ErrorOf(space([2]int{0, 4}, [2]int{3, 2})), "range 1 runs from 3 to 2")
	ranktest.Refused(ranktest.ErrorOf(space([2]int{-1, 3})), "range 0 runs from -1")

	// Vectors mix if the ranks store the same indices in the same order, however their spaces were made.
	s, same, turned := ranktest.Must(vecop.NewSpace[float64](c, 4)), ranktest.Must(space([2]int{0, 1}, [2]int{1, 4})), ranktest.Must(space([2]int{1, 4}, [2]int{0, 1}))
	ranktest.Check(s.Apply(vecop.Copy(s.New(), same.New())))
	ranktest.Refused(s.Apply(vecop.Copy(s.New(), turned.New())), "other places")
	return errors.Join(s.Close(), same.Close(), turned.Close())
}

// sparsePaths sets few and many unsorted entries, alone and beside another task, which SetSparse does in different ways.
func sparsePaths(_ *world, s *space, x *vector) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, count := range []int{3, 6000} {
		for _, others := range [][]task{nil, {vecop.Scale(x, 1)}} {
			sparse := vecop.Sparse[float64]{Len: s.Len(), Count: count, Values: ramp[1:], Indices: r.Perm(s.Len()), ValueStride: 1, IndexStride: 1}
			want := make([]float64, s.Len())
			for k, i := range sparse.Indices[:count] {
				want[i] = sparse.Values[k]
			}
			tasks := append([]task{vecop.SetSparse(x, &sparse)}, others...)
			ranktest.Check(s.Apply(tasks...))
			sparse.Indices[0] = sparse.Indices[count-1]
			ranktest.Refused(s.Apply(tasks...), "listed twice")
			ranktest.Equal(whole(s, x), want)
		}
	}
}
