package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
)

// hash spreads a value over all the bits of the result, the high ones best.
func hash[W kernel.Word](v W) uint64 { return (uint64(v) ^ uint64(v)>>32) * 0x9e3779b97f4a7c15 }

// commonValue looks in a sample for a value that is cheaper to flag than to
// predict: one that is frequent, or that recurs far from all the others, as a
// marker for missing data does. With asBits, for values that are coded as their
// bits, zero counts as such a marker.
func commonValue[W kernel.Word](values []W, asBits bool) (common W, found bool) {
	var (
		room          [64]W
		first, counts [256]uint8 // by hash: the index of the first sample, and how many samples equal it
		most          uint8
	)
	sample := room[:min(max(len(values)/384, 16), len(room), len(values)/2)]
	for j := range sample {
		sample[j] = values[plane.Scatter(j, len(values))]
	}
	for j, v := range sample {
		slot := hash(v) >> 56
		if counts[slot] == 0 {
			first[slot] = uint8(j)
		}
		if sample[first[slot]] == v {
			if counts[slot]++; counts[slot] > most {
				common, most = v, counts[slot]
			}
		}
	}
	if int(most) >= max(3, len(sample)/8) {
		return common, true
	}
	return common, most >= 2 && (asBits && common == 0 || isFarAbove(common, sample))
}

// isFarAbove reports whether v is more than eight times as large in magnitude
// as every other value of a sample.
func isFarAbove[W kernel.Word](v W, sample []W) bool {
	mantissa := 23
	if wide[W]() {
		mantissa = 52
	}
	for _, other := range sample {
		if other != v && other<<1>>1+3<<mantissa > v<<1>>1 {
			return false
		}
	}
	return true
}
