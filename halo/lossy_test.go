package halo

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

const fillValue = -9999

// temperature lies between 280 and 300 times scale, far from the zeros of fresh
// padding, except where a fill value marks it as missing.
func temperature(l *Layout, p Point, scale float64) float64 {
	index, _ := globalIndex(l, p)
	if index%1009 == 0 {
		return fillValue
	}
	return scale * (290 + 10*math.Sin(float64(index%l.size[0])/9+float64(index/l.size[0])/50))
}

// lossyGrid exchanges fields of the given scales. It checks that each ghost is
// within what allowed gives, that some were rounded, and that fewer bytes went.
func lossyGrid(l *Layout, m Method, bound codec.Bound, allowed func(x, scale float64) float64, scales ...float64) error {
	a := ranktest.Must(NewArray[float64](l, len(scales)))
	for f, scale := range scales {
		for p, v := range a.Cells(f, l.Owned()) {
			*v = temperature(l, p, scale)
		}
	}
	sent := sentBy(l.comm, ranktest.Must(NewPlan(a, PlanConfig{Method: m}, skein.Within(bound))))
	rounded, remote := 0, 0
	for f, scale := range scales {
		for p, v := range a.Cells(f, l.Stored()) {
			want := temperature(l, p, scale)
			if off := math.Abs(*v - want); !(off <= allowed(want, scale)) || off > 0 && axesOutside(l, p) == 0 {
				return fmt.Errorf("%v within %v: field %d of cell %v is %v, want %v", m, bound, f, p, *v, want)
			} else if off > 0 {
				rounded++
			}
		}
	}
	for _, from := range (&setup{layout: l}).links() {
		if _, ghosts := l.facing(from.side); from.rank != l.comm.Rank() {
			remote += l.Count(ghosts) * len(scales)
		}
	}
	if rounded < remote/4 || sent.Bytes > int64(8*remote/2) {
		return fmt.Errorf("%v within %v: rounded %d of %d ghosts, and sent %d bytes", m, bound, rounded, remote, sent.Bytes)
	}
	return a.Close()
}

func everyBound(c *skein.Comm, methods ...Method) error {
	ranks := map[int][]int{2: {1, 1, 2}, 8: {2, 2, 2}}[c.Size()]
	l := ranktest.Must(NewLayout(c, Config{Size: []int{27 * ranks[0], 26 * ranks[1], 25 * ranks[2]}, Ranks: ranks, Depth: []int{7}, Periodic: periodic}))
	rel := func(_, scale float64) float64 { return 1e-3 * 20 * scale }
	for _, m := range methods {
		if err := cmp.Or(
			lossyGrid(l, m, codec.Abs(0.01), func(_, _ float64) float64 { return 0.01 }, 1, 2),
			lossyGrid(l, m, codec.Rel(1e-3), rel, 1),
			lossyGrid(l, m, codec.Pointwise(1e-4), func(x, _ float64) float64 { return 1e-4 * math.Abs(x) }, 1),
		); err != nil {
			return err
		}
	}
	return lossyGrid(l, Pack, codec.Rel(1e-3), rel, 1, 1e-6)
}

func exactCompression(c *skein.Comm) error {
	l := ranktest.Must(NewLayout(c, Config{Size: []int{32, 32, 64}, Depth: []int{8}, Periodic: periodic}))
	a := ranktest.Must(NewArray[float64](l, 1))
	if err := checkExchange(a, false, methods...); err != nil {
		return err
	}
	if sent := sentBy(c, ranktest.Must(NewPlan(a, PlanConfig{Method: Shift}))); sent.Bytes > 2*32*32*8*8/10 {
		return fmt.Errorf("a field of zeros took %d bytes", sent.Bytes)
	}
	return a.Close()
}

func TestCompressedGhosts(t *testing.T) {
	ranktest.Everywhere(t, []int{2}, []ranktest.Case{
		{Name: "every bound", Run: func(c *skein.Comm) error { return everyBound(c, Runs, Views, Shift, Pack) }},
		{Name: "exact", Run: exactCompression},
	}, skein.WithMode(skein.Always))
}

// Here Shift forwards corners twice.
func TestBoundsHoldOnEightRanks(t *testing.T) {
	runLocal(t, 8, func(c *skein.Comm) error { return everyBound(c, Shift) }, skein.WithMode(skein.Always))
}

// A ghost that is rounded once has the bits of the ghost that it was forwarded from.
func TestShiftRoundsAGhostOnce(t *testing.T) {
	runLocal(t, 4, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{400, 400}, Ranks: []int{2, 2}, Depth: []int{50}, Periodic: periodic}))
		a := ranktest.Must(NewArray[float64](l, 1))
		for p, v := range a.Cells(0, l.Owned()) {
			*v = temperature(l, p, float64(1+c.Rank()))
		}
		ranktest.Check(ranktest.Must(NewPlan(a, PlanConfig{Method: Shift}, skein.Within(codec.Rel(1e-2)))).Exchange())

		lo, hi := l.Owned().Lo, l.Owned().Hi
		corner, face, original := make([]float64, 50*50), make([]float64, 50*50), make([]float64, 50*50)
		ranktest.Check(a.CopyTo(corner, 0, Box{Point{hi[0], hi[1]}, Point{hi[0] + 50, hi[1] + 50}}))
		ranktest.Check(a.CopyTo(face, 0, Box{Point{hi[0], lo[1]}, Point{hi[0] + 50, lo[1] + 50}}))
		other := l.Neighbor(Point{0, 1})
		ranktest.Must(skein.Sendrecv(c, original, other, 0, face, other, 0))
		if !slices.Equal(corner, original) {
			return errors.New("a corner differs from the ghosts that it was forwarded from")
		}
		if corner[1] == temperature(l, Point{hi[0] + 1, hi[1]}, float64(1+l.Neighbor(Point{1, 1}))) {
			return errors.New("the corner was never rounded")
		}
		return a.Close()
	}, skein.WithMode(skein.Always))
}

func TestRelBoundKeepsFieldsApart(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		a := ranktest.Must(NewArray[float64](ranktest.Must(NewLayout(c, Config{Size: []int{20}, Depth: []int{1}})), 2))
		within := skein.Within(codec.Rel(1e-3))
		if m := ranktest.Must(NewPlan(a, PlanConfig{}, within)).Method(); m != Pack && m != OneSided {
			return fmt.Errorf("Auto chose %v", m)
		}
		ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{Method: Views}, within)), "each field's own range")
		return a.Close()
	})
}
