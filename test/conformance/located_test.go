package conformance

import (
	"math"

	"github.com/skein-hpc/skein"
)

var locatedSuite = suite{{"MinLocAndMaxLoc", func(c *skein.Comm) {
	type at = skein.Located[float64]
	rank, last := c.Rank(), c.Size()-1
	own := []at{{float64(rank), rank}, {7, 10 - rank}, {math.Inf(-1), rank}, {math.Inf(1), rank}}
	if rank == last/2 {
		own[2].Value, own[3].Value = math.NaN(), math.NaN()
	}
	least, most := make([]at, len(own)), make([]at, len(own))
	check(skein.AllreduceFunc(c, least, own, skein.MinLoc))
	check(skein.AllreduceFunc(c, most, own, skein.MaxLoc))
	same(least[:2], []at{{0, 0}, {7, 10 - last}})
	same(most[:2], []at{{float64(last), last}, {7, 10 - last}})
	for _, got := range append(least[2:], most[2:]...) {
		assert(math.IsNaN(got.Value) && got.Index == last/2, "a NaN gave %v", got)
	}
}}}
