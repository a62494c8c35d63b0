package halo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

var (
	methods  = []Method{Runs, Views, Shift, OneSided, Pack}
	periodic = []bool{true}
)

// runLocal runs main on goroutine ranks, with a time limit.
func runLocal(tb testing.TB, ranks int, main func(*skein.Comm) error, opts ...skein.Option) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	defer cancel()
	if err := skein.RunLocal(ctx, ranks, main, opts...); err != nil {
		tb.Fatal(err)
	}
}

func panics(do func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	do()
	return nil
}

func randomRanks(r *rand.Rand, ranks, dims int) []int {
	grid := slices.Repeat([]int{1}, dims)
	for factor := 2; ranks > 1; factor++ {
		for ; ranks%factor == 0; ranks /= factor {
			grid[r.IntN(dims)] *= factor
		}
	}
	return grid
}

// randomConfig can always be divided among the ranks. A quarter of its axes are
// thinner than twice the depth, and most are split unevenly.
func randomConfig(r *rand.Rand, ranks, dims int) Config {
	cfg := Config{Ranks: randomRanks(r, ranks, dims)}
	room := []int{0, 40, 9, 4, 2, 1}[dims]
	for _, n := range cfg.Ranks {
		depth := 1 + r.IntN(room)
		if r.IntN(10) == 0 {
			depth = 0
		}
		cfg.Depth = append(cfg.Depth, depth)
		cfg.Size = append(cfg.Size, n*max(depth, 1)+r.IntN(n*(2*depth+room)))
		cfg.Periodic = append(cfg.Periodic, r.IntN(3) > 0)
		cfg.Brick = append(cfg.Brick, 1+r.IntN(room+1))
		if k := len(cfg.Size) - 1; n == 1 && !cfg.Periodic[k] {
			cfg.Size[k] = 1 + r.IntN(cfg.Size[k])
		}
	}
	if r.IntN(4) == 0 {
		cfg.Ranks, cfg.Brick = nil, nil
	}
	if len(cfg.Size)%2 == 1 && cfg.Size[0]%2 == 1 {
		cfg.RankMap = rand.New(rand.NewPCG(1, uint64(cfg.Size[0]))).Perm(ranks)
	}
	if r.IntN(3) == 0 {
		cfg.Order = bestOrder(dims)
		r.Shuffle(len(cfg.Order), func(i, j int) { cfg.Order[i], cfg.Order[j] = cfg.Order[j], cfg.Order[i] })
	}
	return cfg
}

// globalIndex finds the cell that p is or mirrors. It is false beyond a bounded side.
func globalIndex(l *Layout, p Point) (int, bool) {
	p = wrapped(l, p)
	return p.dot(l.size.strides()), Box{Hi: l.size}.holds(p)
}

// axesOutside is 0 for an owned cell, 1 for a ghost on a face, and so on.
func axesOutside(l *Layout, p Point) (axes int) {
	for k := range l.dims {
		if p[k] < l.axes[k].lo || p[k] >= l.axes[k].hi {
			axes++
		}
	}
	return axes
}

// picture is a field on all the stored cells, as a plain array.
func picture[T skein.Number](l *Layout, value func(Point) T) []T {
	values := make([]T, 0, l.Count(l.Stored()))
	for p := range l.Stored().points(everyCell) {
		values = append(values, value(p))
	}
	return values
}

func pictureOf[T skein.Number](a *Array[T], field int) []T {
	values := make([]T, a.layout.Count(a.layout.Stored()))
	ranktest.Check(a.CopyTo(values, field, a.layout.Stored()))
	return values
}

func comparePictures[T skein.Number](l *Layout, got, want []T) error {
	if slices.Equal(got, want) {
		return nil
	}
	i := 0
	for p := range l.Stored().points(everyCell) {
		if got[i] != want[i] {
			return fmt.Errorf("cell %v is %v, want %v", p[:l.dims], got[i], want[i])
		}
		i++
	}
	return fmt.Errorf("%d cells, want %d", len(got), len(want))
}

// numbered gives a field before and after an exchange. Each owned cell holds its
// global index plus base, and an untouched ghost a mark of its rank.
func numbered[T codec.Float](l *Layout, base int, star bool) (before, after []T) {
	upTo := func(axes int) []T {
		return picture(l, func(p Point) T {
			if index, exists := globalIndex(l, p); exists && axesOutside(l, p) <= axes {
				return T(base + index)
			}
			return T(-1 - l.comm.Rank())
		})
	}
	if star {
		return upTo(0), upTo(1)
	}
	return upTo(0), upTo(MaxDims)
}

// checkExchange plans each method for a, and checks every cell after it has run.
func checkExchange[T codec.Float](a *Array[T], star bool, methods ...Method) error {
	l := a.layout
	before, after := make([][]T, a.fields), make([][]T, a.fields)
	for f := range a.fields {
		before[f], after[f] = numbered[T](l, f*l.size.product(), star)
	}
	for _, m := range methods {
		plan := ranktest.Must(NewPlan(a, PlanConfig{Method: m, Star: star}))
		ranktest.Check(plan.Exchange()) // a second exchange must bring new values
		for f := range a.fields {
			ranktest.Check(a.CopyFrom(before[f], f, l.Stored()))
		}
		ranktest.Check(plan.Exchange())
		for f := range a.fields {
			if err := comparePictures(l, pictureOf(a, f), after[f]); err != nil {
				return fmt.Errorf("%v, field %d: %w", m, f, err)
			}
			ranktest.Check(a.CopyFrom(make([]T, len(before[f])), f, l.Stored()))
		}
		ranktest.Check(plan.Close())
	}
	return nil
}

// sentBy is what this rank sends in one exchange.
func sentBy(c *skein.Comm, plan *Plan) skein.Traffic {
	before := c.Traffic()
	ranktest.Check(plan.Exchange())
	after := c.Traffic()
	return skein.Traffic{Messages: after.Messages - before.Messages, Bytes: after.Bytes - before.Bytes}
}

func (b Box) holds(p Point) bool { return b.contains(&p) }
