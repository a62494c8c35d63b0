package halo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

// withRandomCuts divides the grid of cfg anew, and often leaves ranks with nothing.
func withRandomCuts(r *rand.Rand, cfg Config, ranks int) Config {
	cfg.Ranks, cfg.Cuts = nil, make([][]int, len(cfg.Size))
	for k, n := range randomRanks(r, ranks, len(cfg.Size)) {
		cuts := []int{0}
		for range n - 1 {
			last := cuts[len(cuts)-1]
			cut := last + r.IntN(1+min(cfg.Size[k]-last, 2*cfg.Size[k]/n))
			if cut-last < cfg.Depth[k] || cfg.Size[k]-cut < cfg.Depth[k] {
				cut = last
			}
			cuts = append(cuts, cut)
		}
		cfg.Cuts[k] = append(cuts, cfg.Size[k])
	}
	return cfg
}

// onRandomCuts runs test on grids of every number of axes. r is alike on all ranks.
func onRandomCuts(c *skein.Comm, count int, test func(*rand.Rand, Config, *Layout) error) error {
	for i := range count {
		r := rand.New(rand.NewPCG(uint64(i), uint64(c.Size())))
		cfg := randomConfig(r, c.Size(), 1+i%MaxDims)
		if i%3 > 0 {
			cfg = withRandomCuts(r, cfg, c.Size())
		}
		if err := test(r, cfg, ranktest.Must(NewLayout(c, cfg))); err != nil {
			return fmt.Errorf("%+v: %w", cfg, err)
		}
	}
	return nil
}

var cutCases = []struct {
	name string
	test func(*rand.Rand, Config, *Layout) error
}{
	{"exchange", func(r *rand.Rand, _ Config, l *Layout) error { return everyMethod[float32](l, 2, r.IntN(4) == 0) }},
	{"owners", checkOwners},
	{"resized", checkResized},
	{"ranges", checkRanges},
	{"move", checkMove},
	{"reverse", checkReverse},
	{"boundaries", checkBoundaries},
	{"vectors", checkVectors},
	{"files", checkFiles},
}

func cutCasesOf(count int) (cases []ranktest.Case) {
	for _, row := range cutCases {
		cases = append(cases, ranktest.Case{Name: row.name, Run: func(c *skein.Comm) error { return onRandomCuts(c, count, row.test) }})
	}
	return cases
}

func TestRandomCuts(t *testing.T) {
	count := 9
	if testing.Short() {
		count = 3
	}
	for _, row := range cutCasesOf(count) {
		t.Run(row.Name, func(t *testing.T) {
			for _, ranks := range []int{1, 4, 5, 12} {
				runLocal(t, ranks, row.Run)
			}
		})
	}
}

func wrapped(l *Layout, p Point) Point {
	for k := range l.dims {
		if l.periodic[k] {
			p[k] = (p[k] + l.size[k]) % l.size[k]
		}
	}
	return p
}

func checkOwners(_ *rand.Rand, cfg Config, l *Layout) error {
	owned := l.Owned()
	position := ranktest.Must(l.Grid().Coords(l.comm.Rank()))
	for k, cuts := range cfg.Cuts {
		ranktest.Equal([]int{owned.Lo[k], owned.Hi[k]}, cuts[position[k]:][:2])
	}
	ranktest.Equal(ranktest.Must(skein.AllreduceValue(l.comm, l.Count(owned), skein.Sum)), l.size.product())
	ranktest.Equal(l.Count(l.Stored()) == 0, owned.empty())
	for i := range signCount(l.dims) {
		side, p := signsAt(i, l.dims), owned.Lo
		for k, sign := range side {
			p[k] = []int{p[k] - 1, p[k], owned.Hi[k]}[sign+1]
		}
		want := skein.NoRank
		for rank := range l.comm.Size() {
			if l.OwnedBy(rank).holds(wrapped(l, p)) {
				want = rank
			}
		}
		ranktest.Equal(l.Owner(p), want)
		if owned.empty() {
			want = skein.NoRank
		}
		ranktest.Equal(l.Neighbor(side), want)
	}
	return nil
}

func checkResized(r *rand.Rand, cfg Config, l *Layout) error {
	size, want := slices.Clone(cfg.Size), l.Owned()
	for k := range min(l.dims, 3) {
		factor := 1 + r.IntN(3)
		size[k], want.Lo[k], want.Hi[k] = factor*size[k], factor*want.Lo[k], factor*want.Hi[k]
	}
	finer := ranktest.Must(l.Resized(size...))
	ranktest.Equal(finer.Owned(), want)
	ranktest.Equal(ranktest.Must(finer.Resized(cfg.Size...)).Owned(), l.Owned())
	for k := range size {
		size[k] = max(1+r.IntN(cfg.Size[k]), cfg.Depth[k])
	}
	a := ranktest.Must(NewHeapArray[float64](ranktest.Must(l.Resized(size...)), 1))
	return checkExchange(a, false, Runs)
}

func TestResizedCellsGoToTheOwnerOfTheirCenter(t *testing.T) {
	d := division{0, 3, 4, 4, 11, 17}
	for size := 1; size < 60; size++ {
		for x := range size {
			if got, want := d.resized(size, 1).owner(x), d.owner((2*x+1)*17/(2*size)); got != want {
				t.Fatalf("cell %d of %d goes to %d, want %d", x, size, got, want)
			}
		}
	}
	ranktest.Equal(division{0, 1 << 40, 1 << 50}.resized(1<<51, 1), division{0, 1 << 41, 1 << 51})
}

func TestIdleRanks(t *testing.T) {
	runLocal(t, 5, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{7}, Depth: []int{2}, Periodic: periodic, Idle: true}))
		ranktest.Equal(l.Count(l.Owned()), []int{3, 2, 2, 0, 0}[c.Rank()])
		ranktest.Refused(ranktest.ErrorOf(l.Resized(1)), "halo: Resized: ", "thinner than the depth")
		ranktest.Refused(ranktest.ErrorOf(l.Resized(0)), "size of axis 0 is 0")
		ranktest.Refused(ranktest.ErrorOf(l.Resized(4, 4)), "has 2 axes")
		ranktest.Refused(ranktest.ErrorOf(l.Resized(8+c.Rank())), "differs from rank 0's")
		a := ranktest.Must(NewArray[float64](l, 1))
		return errors.Join(checkExchange(a, false, Auto), a.Close())
	})
}

// checkRanges exchanges ghosts with nothing but the tables.
func checkRanges(_ *rand.Rand, _ Config, l *Layout) error {
	a := ranktest.Must(NewArray[float64](l, 1))
	before, after := numbered[float64](l, 0, false)
	ranktest.Check(a.CopyFrom(before, 0, l.Stored()))
	starts := map[int]*float64{}
	for b := range a.Bricks(l.Stored()) {
		starts[b.Number()] = &b.Field(0)[0]
	}
	surface, ghosts := a.Ranges()
	_, owned, _ := l.Ends()
	var sends, recvs []skein.Transfer[float64]
	for _, r := range surface {
		ranktest.Assert(r.Lo < r.Hi && r.Hi <= owned && starts[r.Lo] == &r.Data[0], "surface bricks %d to %d", r.Lo, r.Hi)
		sends = append(sends, skein.Transfer[float64]{Rank: r.Rank, Tag: signIndex(r.Side, l.dims), Buf: r.Data})
	}
	for _, r := range ghosts {
		ranktest.Assert(owned <= r.Lo && r.Lo < r.Hi && starts[r.Lo] == &r.Data[0], "ghost bricks %d to %d", r.Lo, r.Hi)
		recvs = append(recvs, skein.Transfer[float64]{Rank: r.Rank, Tag: signIndex(r.Side.negated(), l.dims), Buf: r.Data})
	}
	x := ranktest.Must(skein.NewExchange[float64](l.comm))
	return errors.Join(x.Start(recvs, sends), x.Finish(), comparePictures(l, pictureOf(a, 0), after), a.Close())
}
