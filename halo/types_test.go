package halo

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

type label uint16

func otherCellTypes(c *skein.Comm) error {
	for _, brick := range [][]int{nil, {3}} {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{41, 9, 6}, Depth: []int{2}, Periodic: []bool{true, true, false}, Brick: brick}))
		cellsOfType(l, func(i int) complex64 { return complex(float32(i), float32(-2*i)) })
		cellsOfType(l, func(i int) complex128 { return complex(float64(i), 0.5) })
		cellsOfType(l, func(i int) int8 { return int8(i) })
		cellsOfType(l, func(i int) label { return label(i) })
		cellsOfType(l, func(i int) int32 { return int32(-i) })
		cellsOfType(l, func(i int) int { return i<<50 + 1 })
	}
	l := layoutOf(c, 12)
	a := ranktest.Must(NewHeapArray[int8](l, 1))
	ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{}, skein.Within(codec.Abs(1)))), "needs floats", "int8")
	ranktest.Refused(ranktest.ErrorOf(NewStencil[int](l, Tap{Weight: 0.5})), "tap 0", "0.5 is not a whole number")
	ranktest.Refused(a.FillBoundary(0, Boundary{Value: 128}), "128 is not a whole number that fits")
	if c.Size() > 1 && c.Rank() == 0 {
		ranktest.Refused(ranktest.ErrorOf(NewArray[int32](l, 1)), "element type")
	} else if c.Size() > 1 {
		ranktest.Refused(ranktest.ErrorOf(NewArray[float32](l, 1)), "element type")
	}
	return a.Close()
}

func TestComplexGhostsKeepTheBound(t *testing.T) {
	const bound = 1e-3
	runLocal(t, 2, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{100, 100}, Depth: []int{20}, Periodic: periodic}))
		a := ranktest.Must(NewArray[complex128](l, 1))
		wave := func(p Point) complex128 { return cmplx.Rect(1, float64(wrapped(l, p).dot(Point{1, 2}))/50) }
		for p, v := range a.Cells(0, l.Owned()) {
			*v = wave(p)
		}
		for _, m := range []Method{Runs, Views, Shift, Pack} {
			ranktest.Check(ranktest.Must(NewPlan(a, PlanConfig{Method: m}, skein.Within(codec.Abs(bound)))).Exchange())
			worst := 0.0
			for p, v := range a.Cells(0, l.Stored()) {
				worst = max(worst, math.Abs(real(*v-wave(p))), math.Abs(imag(*v-wave(p))))
			}
			ranktest.Assert(worst > 0 && worst <= bound, "%v: the largest error is %v", m, worst)
		}
		return a.Close()
	}, skein.WithMode(skein.Always))
}

// cellsOfType takes an array through every method, a boundary, a stencil, the reverse exchange, a move and a file.
func cellsOfType[T skein.Number](l *Layout, number func(int) T) {
	a, b := ranktest.Must(NewArray[T](l, 1)), ranktest.Must(NewArray[T](l, 1))
	owner := func(p Point) (v T) {
		if index, exists := globalIndex(l, p); exists {
			return number(index)
		}
		return v
	}
	owned := func(value func(Point) T) []T {
		return picture(l, func(p Point) (v T) {
			if l.Owned().holds(p) {
				return value(p)
			}
			return v
		})
	}
	for _, m := range methods {
		plan := ranktest.Must(NewPlan(a, PlanConfig{Method: m}))
		ranktest.Check(errors.Join(a.CopyFrom(owned(owner), 0, l.Stored()), plan.Exchange(), plan.Close()))
		ranktest.Check(comparePictures(l, pictureOf(a, 0), picture(l, owner)))
	}

	ranktest.Check(a.FillBoundary(0, Boundary{Value: 3, Mirror: -1}))
	if p := l.Owned().Lo; p[2] == 0 {
		ranktest.Equal(a.At(0, p.plus(Point{2: -1})), 3-owner(p))
	}
	s := ranktest.Must(NewStencil[T](l, Tap{Offset: Point{-2, 1}, Weight: 5}, Tap{Weight: -1}))
	ranktest.Check(s.Apply(b, 0, a, l.Owned()))
	ranktest.Check(comparePictures(l, pictureOf(b, 0), owned(func(p Point) T { return 5*owner(p.plus(Point{-2, 1})) - owner(p) })))

	// Adding every ghost to its owner makes the owned cells sum to what all the exchanged cells did.
	total := func(box Box) (sum T) {
		for _, v := range a.Cells(0, box) {
			sum += *v
		}
		return ranktest.Must(skein.AllreduceValue(l.comm, sum, skein.Sum))
	}
	before := total(l.Grown(2))
	ranktest.Check(ranktest.Must(NewPlan(a, PlanConfig{Reverse: true})).Exchange())
	ranktest.Equal(total(l.Owned()), before)

	want := owned(func(p Point) T { return a.At(0, p) })
	ranktest.Check(ranktest.Must(NewMovePlan(b, a)).Exchange())
	ranktest.Check(comparePictures(l, pictureOf(b, 0), want))

	path := filepath.Join(os.TempDir(), fmt.Sprint("skein-", ranktest.Must(skein.BcastValue(l.comm, rand.Uint64(), 0)), ".npy"))
	defer os.Remove(path)
	ranktest.Check(errors.Join(a.Save(path), b.CopyFrom(make([]T, len(want)), 0, l.Stored()), b.Load(path)))
	ranktest.Check(comparePictures(l, pictureOf(b, 0), want))
	ranktest.Check(errors.Join(a.Close(), b.Close()))
}
