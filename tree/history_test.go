package tree_test

import (
	"math"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

// Every rank holds every leaf, so a Broadcast gives each its values, and a Reduce a multiple of them.
func driftingCells(c *skein.Comm, firstKey int, bound codec.Bound) error {
	const seg = 600
	tr := Must(tree.New(c, flatTree(4)))
	l := tr.Level(1)
	owned := func(i int) bool { return i/seg >= l.Offset() && i/seg < l.Offset()+l.Own() }
	for key, one := range []struct {
		name string
		plan planner
	}{{"Broadcast", tree.NewBroadcast[float64]}, {"Reduce", tree.NewReduce[float64]}} {
		o, data := Must(one.plan(l, seg, tree.ListedCells, skein.Within(bound))), make([]float64, l.Total()*seg)
		Gains(c, one.name, func(step int) {
			value := func(i int) float64 { return Drift((firstKey+key)<<20+l.Global(i/seg)*seg+i%seg, step) }
			for i := range data {
				if data[i] = 0; owned(i) || one.name == "Reduce" {
					data[i] = value(i)
				}
			}
			Check(o.Run(data))
			for i, got := range data {
				want, defined := value(i), true
				if one.name == "Reduce" {
					want, defined = want*float64(c.Size()), owned(i)
				}
				Assert(!defined || math.Abs(got-want) <= bound.Value(), "value %d is %v, want %v", i, got, want)
			}
		})
	}
	return tr.Close()
}

func TestHistoryShortensExchanges(t *testing.T) {
	Everywhere(t, []int{2}, []Case{
		{Name: "exact", Run: func(c *skein.Comm) error { return driftingCells(c, 0, codec.Bound{}) }},
		{Name: "lossy", Run: func(c *skein.Comm) error { return driftingCells(c, 10, codec.Abs(1e-10)) }},
	}, skein.WithMode(skein.Always))
}
