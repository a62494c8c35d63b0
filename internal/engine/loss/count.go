package loss

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
)

// samples is the most values that are looked at in one piece.
const samples = 64

// Piece is floats that were encoded under a bound.
type Piece struct {
	Call     config.Call
	Bound    codec.Bound
	Allowed  float64 // the absolute error, under rel
	Values   []byte
	Width    int
	Rounding segment.Rounding
}

// surprising is the least error, as a share of the value itself, that would surprise someone who set this rel bound. A
// rel bound is easily taken to be relative to each value.
func surprising(b codec.Bound) float64 { return max(0.01, 100*b.Value()) }

// small is the magnitude below which a value may suffer a surprising error.
func (p *Piece) small() float64 {
	if p.Bound.Kind() != codec.KindRel || p.Rounding.Exact() {
		return 0
	}
	return p.Allowed / surprising(p.Bound)
}

// count counts the losses in a sample of the piece, and also returns the sample's size. Near the end of a type's
// precision every float is a whole number, so only much smaller ones count as whole.
func (p *Piece) count(room *[2 * samples]float64) (report.Losses, int) {
	if p.Width == 4 {
		return countOf(p, memory.View[float32](memory.Bytes(room[:])), 1<<18)
	}
	return countOf(p, room[:], 1<<47)
}

func countOf[T codec.Float](p *Piece, room []T, mostWhole float64) (l report.Losses, taken int) {
	given, small := memory.View[T](p.Values), p.small()
	if all := given; len(all) > samples {
		given = room[samples : 2*samples]
		for i := range given {
			given[i] = all[plane.Scatter(i, len(all))]
		}
	}
	after := memory.View[T](p.Rounding.Apply(memory.Bytes(room[:len(given)]), memory.Bytes(given), p.Width))
	for i, v := range given {
		size := math.Abs(float64(v))
		if !(size > 0) {
			continue
		}
		l.NonZero++
		if after[i] == 0 {
			l.BecameZero++
		}
		if size < small {
			l.Small++
		}
		if size < mostWhole && size == float64(int64(size)) && after[i] != v {
			l.WholeChanged++
		}
	}
	return l, len(given)
}
