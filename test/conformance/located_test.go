package conformance

import (
	"math"

	"github.com/skein-hpc/skein"
)

var locatedSuite = suite{{"MinLocAndMaxLoc", func(c *skein.Comm) {
	at := func(value float64, index int) skein.Located[float64] {
		return skein.Located[float64]{Value: value, Index: index}
	}
	rank, last := c.Rank(), c.Size()-1
	own := []skein.Located[float64]{at(float64(rank), rank), at(7, 10-rank), at(math.Inf(-1), rank), at(math.Inf(1), rank)}
	if rank == last/2 {
		own[2].Value, own[3].Value = math.NaN(), math.NaN()
	}
	least, most := make([]skein.Located[float64], len(own)), make([]skein.Located[float64], len(own))
	check(skein.AllreduceFunc(c, least, own, skein.MinLoc))
	check(skein.AllreduceFunc(c, most, own, skein.MaxLoc))
	same(least[:2], []skein.Located[float64]{at(0, 0), at(7, 10-last)})
	same(most[:2], []skein.Located[float64]{at(float64(last), last), at(7, 10-last)})
	for _, got := range append(least[2:], most[2:]...) {
		assert(math.IsNaN(got.Value) && got.Index == last/2, "a NaN gave %v", got)
	}
}}}
