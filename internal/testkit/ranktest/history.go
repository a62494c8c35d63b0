package ranktest

import (
	"math/rand/v2"

	"github.com/skein-hpc/skein"
)

// Drift is a value between 1 and 2 that is unlike those of other keys, and moves slowly from step to step.
func Drift(key, step int) float64 {
	var source rand.PCG
	source.Seed(uint64(key), 1)
	start, speed := float64(source.Uint64()>>11)*0x1p-53, float64(source.Uint64()>>11)*0x1p-53
	return 1 + start + speed*1e-8*float64(step)
}

// Gains checks that history pays. It is collective. It runs step several times,
// and fails the case unless the last sends under half the bytes of the first,
// which had no history.
func Gains(c *skein.Comm, name string, step func(int)) {
	sent := make([]int64, 7)
	for i := range sent {
		before := c.Traffic().Bytes
		step(i)
		sent[i] = Must(skein.AllreduceValue(c, c.Traffic().Bytes-before, skein.Sum))
	}
	Assert(2*sent[len(sent)-1] < sent[0], "%s: the steps sent %v bytes", name, sent)
}
