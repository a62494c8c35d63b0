package sliced

import (
	"math"
	"math/bits"
)

const (
	sites     = 8
	siteWords = 2 * maxStride
)

// sample is short runs of integers, by which a record's stride and shift are chosen.
type sample [sites][siteWords]int32

// siteOf is where a run of the sample starts among n integers. n is at least
// siteWords. The runs are unevenly spaced, so that they match no period of the
// data.
func siteOf(site, n int) int {
	return int(uint64(uint32(site+1)*0x9e3779b9) * uint64(n-siteWords+1) >> 32)
}

// stride returns the best stride, and about the width of the residuals that it
// leaves.
func (s *sample) stride() (best, width int) {
	var costs [maxStride + 1]int
	for i := range s {
		run := &s[i]
		a, b, c, d := run[4], run[5], run[6], run[7]
		costs[0] += widthOf(a, b, c, d)
		costs[1] += widthOf(a-run[3], b-a, c-b, d-c)
		costs[2] += widthOf(a-run[2], b-run[3], c-a, d-b)
		costs[3] += widthOf(a-run[1], b-run[2], c-run[3], d-a)
		costs[4] += widthOf(a-run[0], b-run[1], c-run[2], d-run[3])
	}
	best = 1
	for stride, cost := range costs {
		if cost < costs[best] {
			best = stride
		}
	}
	return best, costs[best] / sites
}

func widthOf(a, b, c, d int32) int {
	return bits.Len32((changes(a) | changes(b) | changes(c) | changes(d)) & math.MaxInt32)
}

func (s *sample) union() (union uint32) {
	for i := range s {
		for _, v := range &s[i] {
			union |= uint32(v)
		}
	}
	return union
}
