package halo

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func lexicographic(dims int) []string {
	names := bestOrder(dims)
	slices.SortFunc(names, func(a, b string) int {
		rank := strings.NewReplacer("-", "a", "0", "b", "+", "c")
		return strings.Compare(rank.Replace(a), rank.Replace(b))
	})
	return names
}

// With two ranks on every axis, no rank is its own neighbor.
func TestMessageCounts(t *testing.T) {
	for _, row := range []struct {
		method Method
		order  func(int) []string
		want   [MaxDims]int64
	}{
		{Runs, lexicographic, [...]int64{2, 12, 62, 312, 1562}},
		{Runs, bestOrder, [...]int64{2, 9, 42, 209, 1042}},
		{Views, bestOrder, [...]int64{2, 8, 26, 80, 242}},
		{Pack, bestOrder, [...]int64{2, 8, 26, 80, 242}},
		{Shift, bestOrder, [...]int64{2, 4, 6, 8, 10}},
	} {
		for dims := 1; dims <= MaxDims && (dims <= 3 || !testing.Short()); dims++ {
			cfg := Config{
				Size: slices.Repeat([]int{6}, dims), Ranks: slices.Repeat([]int{2}, dims),
				Depth: []int{1}, Periodic: periodic, Order: row.order(dims),
			}
			newArray := NewArray[float32]
			if row.method == Runs || row.method == Pack {
				newArray = NewHeapArray[float32]
			}
			runLocal(t, 1<<dims, func(c *skein.Comm) error {
				a := ranktest.Must(newArray(ranktest.Must(NewLayout(c, cfg)), 1))
				if got := sentBy(c, ranktest.Must(NewPlan(a, PlanConfig{Method: row.method}))).Messages; got != row.want[dims-1] {
					return fmt.Errorf("%v on %d axes sends %d messages, want %d", row.method, dims, got, row.want[dims-1])
				}
				return a.Close()
			})
		}
	}
}

// The counts that the orders improve on, which no method sends.
func TestRegionsTimesNeighbors(t *testing.T) {
	runLocal(t, 1, func(c *skein.Comm) error {
		for k, want := range []int{2, 16, 98, 544, 2882} {
			l := ranktest.Must(NewLayout(c, Config{Size: slices.Repeat([]int{3}, k+1), Depth: []int{1}, Periodic: periodic}))
			if got := len(l.blocks) - l.group(Point{}).hi; got != want {
				return fmt.Errorf("%d axes have %d ghost regions, want %d", k+1, got, want)
			}
		}
		return nil
	})
}

func TestWorkedExample(t *testing.T) {
	runLocal(t, 8, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{64, 64, 64}, Ranks: []int{2, 2, 2}, Depth: []int{8}, Brick: []int{8}, Periodic: periodic}))
		if interior, surface, ghosts := l.Ends(); interior != 9 || surface != 65 || ghosts != 217 {
			return fmt.Errorf("the ends are %d, %d and %d", interior, surface, ghosts)
		}
		a := ranktest.Must(NewArray[float64](l, 1))
		if l.page != 4096 {
			return a.Close() // larger pages add padding
		}
		for _, m := range methods {
			if got := sentBy(c, ranktest.Must(NewPlan(a, PlanConfig{Method: m}))); got.Bytes != 622_592 {
				return fmt.Errorf("%v sends %+v", m, got)
			}
			if got := sentBy(c, ranktest.Must(NewPlan(a, PlanConfig{Method: m, Star: true}))); got.Bytes != 6*32*32*8*8 {
				return fmt.Errorf("%v sends %+v for a star", m, got)
			}
		}
		return a.Close()
	})
}

func TestPaddingAtTheEndsIsNotSent(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{20, 10}, Ranks: []int{2, 1}, Depth: []int{3, 1}}))
		a := ranktest.Must(NewArray[float64](l, 1))
		got := sentBy(c, ranktest.Must(NewPlan(a, PlanConfig{Method: Views})))
		// Three regions go: two padded to a page, and the last as it is.
		if last := got.Bytes - 2*int64(l.page); got.Messages != 1 || last != 3*8 && last != 3*8*8 {
			return fmt.Errorf("sent %+v", got)
		}
		return a.Close()
	})
}

func TestARankSendsItselfNothing(t *testing.T) {
	runLocal(t, 1, func(c *skein.Comm) error {
		a := ranktest.Must(NewArray[float64](ranktest.Must(NewLayout(c, Config{Size: []int{9, 9}, Depth: []int{2}, Periodic: periodic})), 1))
		for _, m := range methods {
			if got := sentBy(c, ranktest.Must(NewPlan(a, PlanConfig{Method: m}))); got != (skein.Traffic{}) {
				return fmt.Errorf("%v sends %+v", m, got)
			}
		}
		return a.Close()
	})
}
