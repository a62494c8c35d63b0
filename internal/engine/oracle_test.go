package engine

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
)

// The race detector would make the loops over every value the slowest part of the tests.
//
//go:norace
func allowance[T codec.Float](b codec.Bound, inputs []T) (absolute, pointwise float64) {
	switch b.Kind() {
	case codec.KindPointwise:
		return 0, b.Value()
	case codec.KindRel:
		low, high := math.Inf(-1), math.Inf(1)
		for range 2 {
			above, below := low, high
			low, high = math.Inf(1), math.Inf(-1)
			for _, x := range inputs {
				if x := float64(x); x > above && x < below {
					low, high = min(low, x), max(high, x)
				}
			}
		}
		return b.Value() * max(high-low, 0), 0
	default:
		return b.Value(), 0
	}
}

func limitsOf[T codec.Float]() (roundoff, leastNormal, largest float64) {
	if memory.SizeOf[T]() == 4 {
		return 0x1p-24, 0x1p-126, math.MaxFloat32
	}
	return 0x1p-53, 0x1p-1022, math.MaxFloat64
}

//go:norace
func checkMoved[T codec.Float](got, want []T, absolute, pointwise float64) error {
	if bytes.Equal(memory.Bytes(got), memory.Bytes(want)) {
		return nil
	}
	_, leastNormal, largest := limitsOf[T]()
	for i := range want {
		x, y := float64(want[i]), float64(got[i])
		ok := bytes.Equal(memory.Bytes(want[i:i+1]), memory.Bytes(got[i:i+1]))
		if size := math.Abs(x); !ok && size >= leastNormal && size <= largest {
			ok = math.Abs(x-y) <= absolute+pointwise*size && (y == 0 || y < 0 == (x < 0))
		}
		if !ok {
			return fmt.Errorf("value %d is %g, not %g", i, y, x)
		}
	}
	return nil
}

//go:norace
func checkSums[T codec.Float](got []T, inputs [][]T, offset int, absolute, pointwise float64) error {
	roundoff, _, largest := limitsOf[T]()
	terms := make([]float64, len(inputs))
	for i := range got {
		var sum, size, finiteSize float64
		for r := range inputs {
			x := float64(inputs[r][offset+i])
			terms[r], sum, size = x, sum+x, size+math.Abs(x)
			if x-x == 0 {
				finiteSize += math.Abs(x)
			}
		}
		y, allowed := float64(got[i]), absolute+(pointwise+float64(len(terms))*roundoff)*size
		var ok bool
		switch {
		case finiteSize > largest:
			continue
		case size-size != 0:
			ok = y == sum || math.IsNaN(y) && math.IsNaN(sum)
		case y > 0 && slices.Max(terms) <= 0, y < 0 && slices.Min(terms) >= 0, y-y != 0:
		default:
			ok = math.Abs(y-sum)+float64(len(terms))*0x1p-53*size <= allowed || exactError(y, terms) <= allowed
		}
		if !ok {
			return fmt.Errorf("sum %d of %v is %g, where %g is allowed", i, terms, y, allowed)
		}
	}
	return nil
}

func exactError(sum float64, terms []float64) float64 {
	rest := new(big.Float).SetPrec(2200).SetFloat64(sum)
	for _, x := range terms {
		rest.Sub(rest, big.NewFloat(x))
	}
	e, _ := rest.Float64()
	return math.Abs(e)
}
