package vecop_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/skeintest"
	"github.com/skein-hpc/skein/vecop"
)

type (
	space  = vecop.Space[float64]
	vector = vecop.Vector[float64]
	task   = vecop.Task[float64]
	chunk  = vecop.Chunk[float64]
)

// cases run on every back end. They also take a nil communicator.
var cases = []ranktest.Case{
	{Name: "WorkedExample", Run: on(worked, workedExample)},
	{Name: "StandardOperators", Run: func(c *skein.Comm) error { return checkAllTypes(c, 1002, 4) }},
	{Name: "AnyRanges", Run: anyRanges},
	{Name: "BadRanges", Run: badRanges},
	{Name: "SparsePaths", Run: on(ramp, sparsePaths)},
	{Name: "Reproducible", Run: reproducible},
	{Name: "Fusion", Run: on(ramp, fusion)},
	{Name: "OneCollective", Run: on(worked, oneCollective)},
	{Name: "RootsCostAReduce", Run: on(ramp, rootsCostAReduce)},
	{Name: "StartFinish", Run: on(worked, startFinish)},
	{Name: "RankOrder", Run: on(ramp, rankOrder)},
	{Name: "StateColumns", Run: on(worked, stateColumns)},
	{Name: "GrowingObject", Run: on(ramp, growingObject)},
	{Name: "FailureOnOneRank", Run: on(worked, failureOnOneRank)},
	{Name: "BadTasks", Run: on(worked, badTasks)},
	{Name: "MismatchedVectors", Run: on(worked, mismatchedVectors)},
}

func TestEverywhere(t *testing.T) { ranktest.Everywhere(t, []int{1, 2, 3}, cases) }

func TestSerial(t *testing.T) {
	for _, c := range cases {
		if err := c.Run(nil); err != nil {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
}

func TestSevenRanks(t *testing.T) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) { runLocal(t, 7, c.Run) })
	}
}

func runLocal(t *testing.T, ranks int, main func(*skein.Comm) error) {
	t.Helper()
	skeintest.Run(t, []int{ranks}, func(_ *testing.T, c *skein.Comm) error { return main(c) })
}

// world is a communicator that may be nil.
type world struct {
	comm        *skein.Comm
	rank, ranks int
}

func newWorld(c *skein.Comm) *world {
	if c == nil {
		return &world{ranks: 1}
	}
	return &world{comm: c, rank: c.Rank(), ranks: c.Size()}
}

var (
	worked = []float64{3, -4, 0, 12, -4}
	// ramp is several chunks long.
	ramp = func() (x []float64) {
		for i := range 10000 {
			x = append(x, float64(i))
		}
		return x
	}()
)

// on gives a test a copy of data, of which the first rank holds two fifths and the last the rest.
func on(data []float64, test func(w *world, s *space, x *vector)) func(*skein.Comm) error {
	return func(c *skein.Comm) error {
		w := newWorld(c)
		lo, hi := len(data)*2/5, len(data)*2/5
		if w.rank == 0 {
			lo = 0
		}
		if w.rank == w.ranks-1 {
			hi = len(data)
		}
		s := ranktest.Must(vecop.NewSpace[float64](c, hi-lo))
		test(w, s, ranktest.Must(s.Wrap(slices.Clone(data[lo:hi]))))
		return s.Close()
	}
}

func whole[T vecop.Scalar](s *vecop.Space[T], x *vecop.Vector[T]) []T {
	all := make([]T, s.Len())
	ranktest.Check(s.Apply(vecop.GetRange(all, x, 0)))
	return all
}

func workedExample(w *world, s *space, x *vector) {
	var (
		sum, one, inf, window float64
		two                   vecop.Norm
		least, below          vecop.Element[float64]
	)
	ranktest.Check(s.Apply(vecop.Sum(&sum, x), vecop.Norm1(&one, x), vecop.Norm2(&two, x), vecop.NormInf(&inf, x),
		vecop.Min(&least, x), vecop.MaxBelow(&below, x, 3), vecop.Sum(&window, x).Window(1, 3, 0)))
	ranktest.Equal([]float64{sum, one, two.Squared(), inf, window}, []float64{7, 23, 185, 12, 8})
	ranktest.Equal(fmt.Sprint(least.Value(), least.Index(), below.Value(), below.Index()), "-4 1 0 2")

	all, root, local := 10.0, 10.0, 10.0
	ranktest.Check(s.Apply(vecop.Sum(&all, x), vecop.Sum(&root, x).Root(w.ranks-1), vecop.Sum(&local, x).Local()))
	ranktest.Equal(all, 17.0)
	ranktest.Equal(root, map[bool]float64{false: 10, true: 17}[w.rank == w.ranks-1])
	for _, v := range x.Data() {
		local -= v
	}
	ranktest.Equal(local, 10.0)

	var columns [2]float64
	twice := s.New()
	ranktest.Check(s.Apply(vecop.Axpy(twice, 2, x)))
	ranktest.Check(s.Apply(vecop.Sum(&columns[0], x), vecop.Sum(&columns[1], twice)))
	ranktest.Equal(columns, [...]float64{7, 14})

	ranktest.Check(s.Apply(vecop.SetSparse(x, &vecop.Sparse[float64]{Offset: 1, Len: 3, Count: 1, Values: []float64{9}, Indices: []int{1}})))
	ranktest.Equal(whole(s, x), []float64{3, 0, 9, 0, -4})
}

func fusion(_ *world, s *space, x *vector) {
	var offsets []int
	note := vecop.Transform[float64]{Name: "note", Apply: func(c chunk) error {
		offsets = append(offsets, c.Offset)
		return nil
	}}
	var before, after float64
	var most vecop.Element[float64]
	ranktest.Check(s.Apply(note.On(), vecop.Sum(&before, x), vecop.Scale(x, 2), vecop.Sum(&after, x), vecop.Max(&most, x), note.On()))
	ranktest.Equal([]float64{before, after, most.Value()}, []float64{49995000, 99990000, 19998})
	ranktest.Equal(slices.IsSorted(offsets) && (len(offsets) > 2 || s.LocalLen() < 5000), true)
}

func startFinish(_ *world, s *space, x *vector) {
	var sum, between float64
	ranktest.Refused(s.Finish(), "nothing was started")
	ranktest.Check(s.Start(vecop.Sum(&sum, x)))
	ranktest.Refused(s.Start(), "has not finished")
	ranktest.Check(s.Apply(vecop.Fill(x, 1), vecop.Sum(&between, x)))
	ranktest.Equal(sum, 0.0)
	ranktest.Check(s.Finish())
	ranktest.Equal([]float64{sum, between}, []float64{7, 5})

	ranktest.Check(s.Start(vecop.Sum(&sum, x)))
	ranktest.Refused(s.Close(), "has not been finished")
	ranktest.Check(s.Finish())
	ranktest.Check(s.Close())
	ranktest.Equal(sum, 12.0)
	ranktest.Equal(errors.Is(s.Apply(), skein.ErrClosed), true)
}
