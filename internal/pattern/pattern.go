// Package pattern holds the logic that the packages of communication patterns have in common.
package pattern

import (
	"math"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
)

// PerTerm returns the options for sending the terms of sums, such that the bound in opts holds for a sum of up to
// the given number of terms. A pointwise bound on a sum is relative to the terms' magnitudes, so it needs no dividing.
// An invalid bound is left for the call that takes the options to refuse.
func PerTerm(opts []skein.CallOption, terms int) []skein.CallOption {
	b := skein.BoundOf(opts...)
	if b.Validate() != nil {
		return opts
	}
	each := math.Nextafter(b.Value()/float64(max(1, terms)), 0)
	switch b.Kind() {
	case codec.KindAbs:
		b = codec.Abs(each)
	case codec.KindRel:
		b = codec.Rel(each)
	}
	return append(opts[:len(opts):len(opts)], skein.Within(b))
}

// Add adds the first values of src to dst.
func Add[T skein.Number](dst, src []T) {
	for i, x := range src[:len(dst)] {
		dst[i] += x
	}
}

// Poison sets every bit of values, which makes floats NaN and signed integers -1. Checking mode does so to values that
// are on their way, so that a program that reads them too early does not get plausible old ones.
func Poison[T any](values []T) {
	b := memory.Bytes(values)
	for i := range b {
		b[i] = 0xff
	}
}
