package halo

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func TestBadConfigs(t *testing.T) {
	one, square := []int{1}, []int{8, 8}
	for want, cfg := range map[string]Config{
		"Size has 0 axes":                  {Depth: one},
		"Size has 6 axes":                  {Size: make([]int, 6), Depth: one},
		"Depth is missing":                 {Size: square},
		"Depth has 3 entries":              {Size: square, Depth: []int{1, 1, 1}},
		"Periodic has 3 entries":           {Size: square, Depth: one, Periodic: make([]bool, 3)},
		"rank grid has 1 axes":             {Size: square, Depth: one, Ranks: []int{6}},
		"size of axis 1 is 0":              {Size: []int{8, 0}, Depth: one},
		"depth of axis 0 is -1":            {Size: square, Depth: []int{-1}},
		"extent on axis 0 is 0":            {Size: square, Depth: one, Brick: []int{0}},
		"rank count of axis 0 is -2":       {Size: square, Depth: one, Ranks: []int{-2, -3}},
		"[4 0] cannot hold 6 ranks":        {Size: square, Depth: one, Ranks: []int{4, 0}},
		"the limit is 2^56":                {Size: []int{math.MaxInt, math.MaxInt}, Depth: one},
		"[6 1], a size of [12 8] or more":  {Size: square, Depth: []int{2}, Ranks: []int{6, 1}},
		"[2 3], a size of [8 9] or more":   {Size: square, Depth: []int{3}},
		"a size of [6] or more":            {Size: []int{5}, Depth: []int{0}},
		"Cuts have 1 axes":                 {Size: square, Depth: one, Cuts: [][]int{{0, 8}}},
		"rise from 0 to the size, 8":       {Size: square, Depth: one, Cuts: [][]int{nil, {0, 5, 4, 8}}},
		"[3] of axis 0: they must rise":    {Size: square, Depth: one, Cuts: [][]int{{3}, nil}},
		"from 7 to 8 is thinner":           {Size: square, Depth: []int{2}, Cuts: [][]int{{0, 7, 8}, nil}},
		"2 parts, and its rank count is 3": {Size: square, Depth: one, Ranks: []int{3, 2}, Cuts: [][]int{{0, 7, 8}, nil}},
		"[2 1] cannot hold 6 ranks":        {Size: square, Depth: one, Cuts: [][]int{{0, 7, 8}, {0, 8}}},
		"lists 1 regions":                  {Size: []int{8}, Depth: one, Order: []string{"-"}},
		`region "x" is not 1 of the signs`: {Size: []int{8}, Depth: one, Order: []string{"-", "x"}},
		"which is the interior":            {Size: []int{8}, Depth: one, Order: []string{"-", "0"}},
		`region "-" twice`:                 {Size: []int{8}, Depth: one, Order: []string{"-", "-"}},
	} {
		runLocal(t, 6, func(c *skein.Comm) error {
			ranktest.Refused(ranktest.ErrorOf(NewLayout(c, cfg)), "halo: NewLayout: ", want)
			return nil
		})
	}
}

func TestChosenRankGrids(t *testing.T) {
	for _, row := range []struct {
		size, given, want []int
	}{
		{[]int{64, 64, 64}, nil, []int{1, 1, 2}},
		{[]int{64, 64, 64}, nil, []int{4, 4, 4}},
		{[]int{1000, 10}, nil, []int{6, 1}},
		{[]int{9, 4, 4}, nil, []int{3, 2, 2}},
		{[]int{64, 64}, []int{2, 0}, []int{2, 3}},
	} {
		want := everyCell
		copy(want[:], row.want)
		s, err := newShape(&Config{Size: row.size, Ranks: row.given, Depth: []int{2}, Periodic: periodic}, want.product())
		if err != nil || s.ranks != want {
			t.Errorf("size %v: got %+v, %v, want ranks %v", row.size, s, err, row.want)
		}
	}
}

func TestHugeGridsAreLaidOutButNotAllocated(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{1 << 33, 1 << 20}, Depth: []int{8}, Brick: []int{8}}))
		if _, surface, _ := l.Ends(); l.Count(l.Owned()) != 1<<52 || surface != 1<<46+1 || !slices.Equal(l.Ranks(), []int{2, 1}) {
			return fmt.Errorf("rank %d owns %v in %d bricks", c.Rank(), l.Owned(), surface)
		}
		ranktest.Refused(ranktest.ErrorOf(NewArray[float32](l, 1)), "GiB, and the machine has")
		ranktest.Refused(ranktest.ErrorOf(NewHeapArray[float32](l, math.MaxInt)), "GiB, and the machine has")
		ranktest.Refused(ranktest.ErrorOf(NewArray[float32](l, 0)), "the field count is 0")
		return nil
	})
}
