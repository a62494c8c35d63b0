package loss

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
)

// pieceOf takes values to have a range of 1.
func pieceOf[T codec.Float](b codec.Bound, n int, value func(rng *rand.Rand) float64) *Piece {
	values, rng := make([]T, n), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = T(value(rng))
	}
	rounding := segment.Rounding{Precision: segment.Precision{Tolerance: b.Value(), Pointwise: b.Kind() == codec.KindPointwise}}
	return &Piece{config.Alltoall, b, b.Value(), memory.Bytes(values), memory.SizeOf[T](), rounding}
}

func spectrum(rng *rand.Rand) float64 { return math.Pow(10, -12*rng.Float64()) }

func TestWarnsOnceOfManyLosses(t *testing.T) {
	field := func(rng *rand.Rand) float64 { return rng.NormFloat64() / 8 }
	density := func(rng *rand.Rand) float64 { return math.Pow(10, -3.5*rng.Float64()) }
	indices := func(rng *rand.Rand) float64 { return float64(rng.IntN(100_000)) }
	sparse := func(rng *rand.Rand) float64 {
		return [...]float64{0, math.NaN(), math.Inf(1), 0.5 + rng.Float64()}[rng.IntN(4)]
	}
	for name, c := range map[string]struct {
		bound codec.Bound
		value func(*rand.Rand) float64
		want  string
	}{
		"a field":                   {codec.Rel(1e-4), field, ""},
		"a field, loosely":          {codec.Rel(1e-3), field, ""},
		"a spectrum":                {codec.Abs(1e-4), spectrum, "into zero"},
		"a spectrum, pointwise":     {codec.Pointwise(1e-3), spectrum, ""},
		"a density":                 {codec.Rel(1e-4), density, "more than 1% of themselves"},
		"a density, tightly":        {codec.Rel(1e-7), density, ""},
		"a density, absolutely":     {codec.Abs(1e-4), density, ""},
		"indices":                   {codec.Pointwise(1e-3), indices, "whole numbers"},
		"indices, tightly":          {codec.Pointwise(1e-6), indices, ""},
		"floats too large to split": {codec.Pointwise(1e-3), func(rng *rand.Rand) float64 { return 1e18 * rng.Float64() }, ""},
		"zeros and special values":  {codec.Rel(1e-4), sparse, ""},
	} {
		for _, p := range []*Piece{pieceOf[float32](c.bound, 4000, c.value), pieceOf[float64](c.bound, 4000, c.value), pieceOf[float64](c.bound, 50, c.value)} {
			var lines []string
			w := New(func(line string) { lines = append(lines, line) })
			for range 100 {
				w.Sample(p)
			}
			if c.want == "" && len(lines) != 0 || c.want != "" && (len(lines) != 1 || !strings.Contains(lines[0], c.want) || !strings.Contains(lines[0], "pointwise")) {
				t.Errorf("%s, %d bytes of width %d: want %q, got %q", name, len(p.Values), p.Width, c.want, lines)
			}
		}
	}
}

func TestCountsStandForAllValues(t *testing.T) {
	const pieces, length = 100_000, 4096
	w, p := New(func(string) {}), pieceOf[float64](codec.Abs(1e-6), length, spectrum)
	for range pieces {
		w.Sample(p)
	}
	l := w.Losses()
	if all, zeroed := float64(l.NonZero)/pieces/length, float64(l.BecameZero)/float64(l.NonZero); math.Abs(all-1) > 0.12 || math.Abs(zeroed-0.5) > 0.2 {
		t.Errorf("%+v, of %d values of which half became zero", l, pieces*length)
	}
}

// BenchmarkNote gives the cost beside that of encoding the same piece.
func BenchmarkNote(b *testing.B) {
	w, p := New(func(string) {}), pieceOf[float32](codec.Rel(1e-4), 16<<10, (*rand.Rand).Float64)
	b.Run("note", func(b *testing.B) {
		for b.Loop() {
			w.Sample(p)
		}
	})
	b.Run("encode", func(b *testing.B) {
		var c segment.Coder
		c.Begin(16<<10, segment.Level(codec.Fast))
		for body := []byte(nil); b.Loop(); {
			body, _ = c.Append(body[:0], p.Values, p.Width, p.Rounding.Precision)
		}
	})
}
