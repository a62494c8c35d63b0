package mesh_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
	"github.com/skein-hpc/skein/skeintest"
)

// withMessenger makes a rank's main function of f.
func withMessenger(f func(*phase.Messenger)) func(*skein.Comm) error {
	return func(c *skein.Comm) error {
		m := Must(phase.New(c))
		f(m)
		return m.Close()
	}
}

func onRanks(t *testing.T, ranks int, f func(*phase.Messenger), opts ...skein.Option) {
	t.Helper()
	skeintest.Run(t, []int{ranks}, func(_ *testing.T, c *skein.Comm) error { return withMessenger(f)(c) }, opts...)
}

// forest is what every rank owns and needs.
type forest struct {
	owned, needed [][]int
	contiguous    bool
}

// randomForest has ranks that own or need nothing, repeated ghosts, ghosts of own values, and runs of both.
func randomForest(seed uint64, ranks int) forest {
	random := rand.New(rand.NewPCG(seed, 0))
	f := forest{make([][]int, ranks), make([][]int, ranks), seed%3 == 0}
	all := make([]int, 1+random.IntN(100*ranks))
	for i := range all {
		if all[i] = i; seed%3 == 2 {
			all[i] = math.MaxInt - i/5<<40 - 4 + i%5
		}
	}
	if seed%3 == 1 {
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	}
	rest := all
	for rank := range ranks {
		count := min(len(rest), random.IntN(3)*random.IntN(1+2*len(all)/ranks))
		if rank == ranks-1 {
			count = len(rest)
		}
		f.owned[rank], rest = rest[:count], rest[count:]
		for range random.IntN(4) * random.IntN(1+int(seed)%40) {
			first := random.IntN(len(all))
			f.needed[rank] = append(f.needed[rank], all[first:min(len(all), first+1+random.IntN(6))]...)
		}
	}
	return f
}

// term is a value whose sums depend on their order.
func term(rank, position, k int) float64 {
	return math.Ldexp(float64((rank*31+position*17+k*7)%101)-50.3, (rank+position)%7*9)
}

func arrayOf(rank, positions, width int) []float64 {
	array := make([]float64, positions*width)
	for i := range array {
		array[i] = term(rank, i/width, i%width)
	}
	return array
}

func (f forest) check(m *phase.Messenger, width int) {
	rank := m.Comm().Rank()
	owned, needed := f.owned[rank], f.needed[rank]
	var g *mesh.Ghosts
	if f.contiguous {
		g = Must(mesh.NewContiguousGhosts(m, len(owned), needed))
	} else {
		g = Must(mesh.NewGhosts(m, owned, needed))
	}
	wantGhosts, wantSums := []float64{}, arrayOf(rank, len(owned), width)
	for ghost, index := range needed {
		owner, position := g.Owner(ghost)
		Equal(f.owned[owner][position], index)
		for k := range width {
			wantGhosts = append(wantGhosts, term(owner, position, k))
		}
	}
	for reader, indices := range f.needed {
		for ghost, index := range indices {
			for k, position := 0, slices.Index(owned, index); position >= 0 && k < width; k++ {
				wantSums[position*width+k] += term(reader+1, ghost, k)
			}
		}
	}
	fill, add := Must(mesh.NewFill[float64](g, width)), Must(mesh.NewAdd[float64](g, width))
	for turn := range 2 {
		values, ghosts := arrayOf(rank, len(owned), width), make([]float64, len(needed)*width)
		sums, terms := slices.Clone(values), arrayOf(rank+1, len(needed), width)
		if turn == 0 {
			Check(errors.Join(fill.Run(ghosts, values), add.Run(sums, terms)))
		} else {
			Check(errors.Join(fill.Start(ghosts, values), add.Start(sums, terms), add.Finish(), fill.Finish()))
		}
		Equal([][]float64{ghosts, sums}, [][]float64{wantGhosts, wantSums})
		Equal([][]float64{values, terms}, [][]float64{arrayOf(rank, len(owned), width), arrayOf(rank+1, len(needed), width)})
	}
	Check(g.Close())
}

func TestRandomForests(t *testing.T) {
	for seed := range 66 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			f := randomForest(uint64(seed), 1+seed%11)
			onRanks(t, len(f.owned), func(m *phase.Messenger) { f.check(m, 1+seed%4) }, skein.WithCheck(seed%2 == 0))
		})
	}
}

func badIndices(m *phase.Messenger) {
	rank, last := m.Comm().Rank(), m.Comm().Size()-1
	onLast := func(indices ...int) []int {
		if rank == last {
			return indices
		}
		return nil
	}
	Refused(ErrorOf(mesh.NewGhosts(m, onLast(4, -2), nil)), "mesh: NewGhosts: ", "owned[1] is -2")
	Refused(ErrorOf(mesh.NewGhosts(m, nil, onLast(-1))), "needed[0] is -1")
	Refused(ErrorOf(mesh.NewGhosts(m, nil, onLast(7))), fmt.Sprintf("needed[0] on rank %d is the index 7, which no rank owns", last))
	Refused(ErrorOf(mesh.NewGhosts(m, append([]int{2 * rank, 2*rank + 1}, onLast(1)...), nil)),
		fmt.Sprintf("index 1 is owned twice: at position 1 on rank 0, and at position 2 on rank %d", last))
	Refused(ErrorOf(mesh.NewContiguousGhosts(m, 3, onLast(0, 3*last+3))), fmt.Sprintf("is the index %d, which no rank owns", 3*last+3))
	Refused(ErrorOf(mesh.NewContiguousGhosts(m, 3-5*len(onLast(0)), nil)), "this rank owns -2 indices")
}

// ring gives each rank count values, and ghosts of all of the next rank's.
func ring(m *phase.Messenger, count int) *mesh.Ghosts {
	needed := make([]int, count)
	for i := range needed {
		needed[i] = (m.Comm().Rank()+1)%m.Comm().Size()*count + i
	}
	return Must(mesh.NewContiguousGhosts(m, count, needed))
}

func misuse(m *phase.Messenger) {
	g := ring(m, 3)
	rank, position := g.Owner(3)
	Equal([]int{rank, position}, []int{-1, -1})
	Refused(ErrorOf(mesh.NewFill[int](g, 0)), "mesh: NewFill: the width 0 is outside 1 to")
	Refused(ErrorOf(mesh.NewFill[*int](g, 1)), "pointers")
	Refused(ErrorOf(mesh.NewAdd[float64](g, 1, skein.Within(codec.Abs(-1)))), "bound")
	p, data := Must(mesh.NewFill[int](g, 2)), make([]int, 12)
	Refused(p.Run(data[7:], data[:6]), "mesh: Run: dst holds 5 values, and must be the ghost array: 3 positions of width 2")
	Refused(p.Start(data[6:], data), "mesh: Start: src holds 12 values, and must be the owned array")
	Refused(p.Run(data[5:11], data[:6]), "dst and src overlap")
	Refused(p.Finish(), "has not been started")
	Check(p.Start(data[6:], data[:6]))
	Refused(p.Start(data[6:], data[:6]), "started and not finished")
	Refused(g.Close(), "started and not finished")
	Check(errors.Join(p.Finish(), g.Close(), g.Close()))
	for _, err := range []error{p.Run(data[6:], data[:6]), ErrorOf(mesh.NewAdd[int](g, 1))} {
		Assert(errors.Is(err, skein.ErrClosed), "the use of a closed Ghosts gives %v", err)
	}
}

func TestEverywhere(t *testing.T) {
	Everywhere(t, []int{1, 2, 5}, []Case{
		{Name: "random forests", Run: withMessenger(func(m *phase.Messenger) {
			for seed := range 3 {
				randomForest(uint64(30+seed), m.Comm().Size()).check(m, 1+seed)
			}
		})},
		{Name: "bad indices", Run: withMessenger(badIndices)},
		{Name: "misuse", Run: withMessenger(misuse)},
		{Name: "migration", Run: withMessenger(func(m *phase.Messenger) { checkMigration(m, 1) })},
		{Name: "bad migration", Run: withMessenger(badMigration)},
		{Name: "partition", Run: withMessenger(func(m *phase.Messenger) { checkPartition(m, 2, 40_000) })},
		{Name: "bad points", Run: withMessenger(badPoints)},
	})
}

func TestRanksThatDifferInWidthAreToldTheValues(t *testing.T) {
	err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
		width := 2 + c.Rank()
		return Must(mesh.NewFill[int](ring(Must(phase.New(c)), 1), width)).Run(make([]int, width), make([]int, width))
	})
	Refused(err, "mesh: Run: with width ", "values")
}

func TestAWidthOfZeroOnOneRankIsAnError(t *testing.T) {
	err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
		p, err := mesh.NewFill[int](ring(Must(phase.New(c)), 1), c.Rank())
		if err != nil {
			return err
		}
		return p.Run(make([]int, 1), make([]int, 1))
	})
	Refused(err, "mesh: NewFill: the width 0 is outside 1 to")
}

func TestStartDoesNotWaitAndCheckingModeSpoilsGhosts(t *testing.T) {
	onRanks(t, 2, func(m *phase.Messenger) {
		g, c := ring(m, 1), m.Comm()
		p, ghost := Must(mesh.NewFill[float64](g, 1)), []float64{5}
		for turn := range 2 {
			if turn == c.Rank() {
				Check(p.Start(ghost, []float64{float64(c.Rank())}))
			}
			Check(c.Barrier())
		}
		Assert(math.IsNaN(ghost[0]), "before Finish the ghost is %v", ghost[0])
		Check(errors.Join(p.Finish(), g.Close()))
		Equal(ghost[0], float64(1-c.Rank()))
	}, skein.WithCheck(true))
}

func TestRunsDoNotAllocate(t *testing.T) {
	const runs = 200
	f := randomForest(37, 3)
	onRanks(t, 3, func(m *phase.Messenger) {
		rank := m.Comm().Rank()
		needed := slices.Concat(f.owned...) // Every rank waits for the others in each run.
		g := Must(mesh.NewGhosts(m, f.owned[rank], needed))
		fill, add := Must(mesh.NewFill[complex64](g, 1)), Must(mesh.NewAdd[complex64](g, 1))
		owned, ghosts := make([]complex64, len(f.owned[rank])), make([]complex64, len(needed))
		both := func() {
			Check(fill.Run(ghosts, owned))
			Check(add.Run(owned, ghosts))
		}
		if rank > 0 {
			for range runs + 1 {
				both()
			}
		} else if allocations := testing.AllocsPerRun(runs, both); allocations != 0 {
			t.Errorf("%v allocations in each run", allocations)
		}
		Check(g.Close())
	}, skein.WithCheck(false))
}

func bytesSent(c *skein.Comm, f func()) int64 {
	before := c.Traffic().Bytes
	f()
	return Must(skein.AllreduceValue(c, c.Traffic().Bytes-before, skein.Max))
}

func TestWithinCompressesAndHoldsOnTheResult(t *testing.T) {
	const count, e = 1 << 14, 1e-3
	t.Setenv("SKEIN_HISTORY", "0") // The same values go again and again.
	// Every rank has two ghosts of each of rank 0's values. They are rounded the same way, so their errors add up.
	random, input, needed := rand.New(rand.NewPCG(1, 1)), make([]float64, 2*count), make([]int, 2*count)
	for i := range count {
		x := 0.5 + 0.4*math.Sin(float64(i)/50) + 0.01*random.Float64()
		input[i], input[count+i], needed[i], needed[count+i] = x, x, i, i
	}
	onRanks(t, 4, func(m *phase.Messenger) {
		c, g := m.Comm(), Must(mesh.NewContiguousGhosts(m, count, needed))
		for i, plan := range []func(*mesh.Ghosts, int, ...skein.CallOption) (*mesh.Plan[float64], error){mesh.NewFill[float64], mesh.NewAdd[float64]} {
			run := func(opts ...skein.CallOption) ([]float64, int64) {
				dst, src := make([]float64, (2-i)*count), input[:(1+i)*count]
				return dst, bytesSent(c, func() { Check(Must(plan(g, 1, opts...)).Run(dst, src)) })
			}
			want, exactBytes := run()
			got, lossyBytes := run(skein.Within(codec.Abs(e)))
			worst := 0.0
			for i := range got {
				worst = max(worst, math.Abs(got[i]-want[i]))
			}
			if worst = Must(skein.AllreduceValue(c, worst, skein.Max)); worst == 0 || worst > e || lossyBytes > exactBytes/2 {
				t.Errorf("plan %d: the error is %g, with %d bytes against %d", i, worst, lossyBytes, exactBytes)
			}
		}
		Check(g.Close())
	}, skein.WithMode(skein.Always))
}

// The homes answer as much as they are asked, so the busiest sender shows whether one home has too many indices.
func TestTheDirectoryIsSpreadOverTheRanks(t *testing.T) {
	const count = 256
	for _, stride := range []int{count, 1 << 32} {
		busiest := map[int]int64{}
		for _, ranks := range []int{8, 128} {
			onRanks(t, ranks, func(m *phase.Messenger) {
				c, owned, needed := m.Comm(), make([]int, count), make([]int, count)
				for i := range count {
					owned[i], needed[i] = c.Rank()*stride+i, (c.Rank()+1)%ranks*stride+i
				}
				if sent := bytesSent(c, func() { Check(Must(mesh.NewGhosts(m, owned, needed)).Close()) }); c.Rank() == 0 {
					busiest[ranks] = sent
				}
			}, skein.WithCheck(false))
		}
		if busiest[8] == 0 || busiest[128] > 3*busiest[8] {
			t.Errorf("with the stride %d, the busiest rank's bytes by the number of ranks are %v", stride, busiest)
		}
	}
}
