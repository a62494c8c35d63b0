package kernel

import (
	"math"
	"slices"
)

// Length is the number of bits in a residual's magnitude, or in its magnitude
// minus one if it is negative. Predictions are judged by sums of Length, which
// a few wild values cannot swamp. It converts to a float because that is
// several times quicker than bits.Len on AMD processors.
func Length(residual int32) int {
	return int(math.Float64bits(float64(2*int64(residual)+1))>>52&0x7ff) - 1023
}

// StrideCosts sums, over the indices in places, the Length of each value
// (costs[0]) and of its difference at each stride s (costs[s]).
func StrideCosts(values, places []int32) (costs [MaxStride + 1]uint32) {
	for _, i := range places {
		_ = values[i-MaxStride : i+1 : len(values)]
	}
	if active.strideCosts != nil {
		active.strideCosts(first(costs[:]), first(values), first(places), len(places))
		slices.Reverse(costs[:])
		return costs
	}
	for _, i := range places {
		costs[0] += uint32(Length(values[i]))
		for s := int32(1); s <= MaxStride; s++ {
			costs[s] += uint32(Length(values[i] - values[i-s]))
		}
	}
	return costs
}

// LagStep is the number of outputs that the assembly of LagCosts and Weigh makes at once.
const LagStep = 32

// Probe is one sample for LagCosts: the difference Want is looked for from
// index Start on.
type Probe struct{ Start, Want int32 }

// LagCosts sets dst[j] to the sum, over the probes, of how far the difference at
// the stride is from Want at values[Start+j]. No term counts for more than ceiling.
func LagCosts(dst []uint32, values []int32, stride int, probes []Probe, ceiling uint32) {
	for _, p := range probes {
		_ = values[int(p.Start)-stride : int(p.Start)+len(dst) : len(values)]
	}
	done := vectorized(active.lagCosts != nil, len(dst), LagStep)
	if done > 0 {
		active.lagCosts(first(dst), done, first(values), stride, firstAs[int32](probes), len(probes), ceiling)
	}
	rest := dst[done:]
	clear(rest)
	for _, p := range probes {
		here, left := values[int(p.Start)+done:][:len(rest)], values[int(p.Start)+done-stride:][:len(rest)]
		for j := range rest {
			rest[j] += min(abs32(p.Want+left[j]-here[j]), ceiling)
		}
	}
}

// Tap is one term of a linear filter.
type Tap struct{ Lag, Weight int32 }

// Weigh sets dst[j] to start plus the sum, over the taps, of Weight × values[from+j-Lag].
func Weigh(dst, values []int32, from int, taps []Tap, start int32) {
	for _, t := range taps {
		_ = values[from-int(t.Lag) : from-int(t.Lag)+len(dst) : len(values)]
	}
	done := vectorized(active.weigh != nil, len(dst), LagStep)
	if done > 0 {
		active.weigh(first(dst), first(values[from:]), done, firstAs[int32](taps), len(taps), start)
	}
	rest := dst[done:]
	for j := range rest {
		rest[j] = start
	}
	for _, t := range taps {
		for j, v := range values[from+done-int(t.Lag):][:len(rest)] {
			rest[j] += t.Weight * v
		}
	}
}

// SubtractScaled subtracts sums[i] >> shift from values[i].
func SubtractScaled(values, sums []int32, shift uint32) {
	sums = sums[:len(values)]
	done := vectorized(active.subtractScaled != nil, len(values), 8)
	if done > 0 {
		active.subtractScaled(first(values), first(sums), done, shift)
	}
	for i := done; i < len(values); i++ {
		values[i] -= sums[i] >> shift
	}
}
