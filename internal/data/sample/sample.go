// Package sample embeds a real field, so that benchmarks, examples and tests
// have data that compresses as real data does. NOTICE gives its source.
package sample

import (
	_ "embed"

	"github.com/skein-hpc/skein/internal/memory"
)

// Name describes the field in a report.
const Name = "built-in wind field"

//go:embed navy_uwind.f32
var wind string

// Wind is a new copy of 24 months of global zonal wind in m/s: 24 × 73 × 144
// values, longitude varying fastest.
func Wind() []float32 {
	values := make([]float32, len(wind)/4)
	copy(memory.Bytes(values), wind)
	return values
}
