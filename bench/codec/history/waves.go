//go:build zstd

package main

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	row, month = 144, 73 * 144
	steps      = 200
)

// waves simulates a vibrating membrane that starts from months of the wind
// field. Its tension is not linear, so that no linear prediction is exact.
func waves[T kernel.Float](months int) (series []array) {
	const step = 0.05
	heights, speeds := make([]T, months*month), make([]T, months*month)
	for i, v := range sample.Wind()[:len(heights)] {
		heights[i] = T(v)
	}
	pull := func(d T) T { return d / (1 + max(d, -d)/4) }
	for n := len(heights); len(series) < steps; {
		for i, h := range heights {
			for _, away := range [...]int{1, n - 1, row, n - row} {
				speeds[i] += step * pull(heights[(i+away)%n]-h)
			}
		}
		for i, v := range speeds {
			heights[i] += step * v
		}
		series = append(series, array{memory.Bytes(slices.Clone(heights)), memory.SizeOf[T]()})
	}
	return series
}
