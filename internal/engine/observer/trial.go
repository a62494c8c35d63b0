package observer

import (
	"slices"

	"cmp"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/coding/structured"
)

const (
	// overhead is about the bytes that travel with a piece's values.
	overhead = 80
	// On a slow link, a prediction must save this share of a piece.
	leastSaving = 0.02
)

// tester holds the coders and the memory with which pieces are tried.
type tester struct {
	level   segment.Level
	alone   segment.Coder
	history series.Coder
	body    []byte
	rounded [series.Candidates + 1]series.Record
	parents [series.Candidates]*series.Record
}

// past is what a piece could be predicted from.
type past struct {
	repeats bool
	earlier []*series.Record
	echo    *series.Record // or nil
}

// try gives the shares of a piece that would be left. It is encoded alone, and its prediction is judged by a sample.
func (b *tester) try(values []byte, width, total int, p segment.Precision, from past) sizes {
	width = cmp.Or(width, structured.WordWidth(values))
	b.alone.Begin(total/width, b.level)
	b.body, _ = b.alone.Append(b.body[:0], values, width, p)
	share := func(bytes float64) float64 { return min((bytes+overhead)/float64(len(values)), 1) }
	left := sizes{share(float64(len(b.body))), share(float64(len(b.body)))}
	if from.repeats {
		left.withHistory = share(0)
	} else if len(from.earlier) > 0 || from.echo != nil {
		b.history.Begin(values, width, p)
		defer b.history.End()
		from = b.round(from, p)
		echoes := slices.DeleteFunc([]*series.Record{from.echo}, func(r *series.Record) bool { return r == nil })
		if parents, bits := b.history.Choose(from.earlier, echoes, leastSaving); parents != nil {
			left.withHistory = min(left.alone, share(bits/8*float64(len(values)/width)))
		}
	}
	return left
}

// round gives the earlier pieces as they would be if they had been rounded to a precision.
func (b *tester) round(from past, p segment.Precision) past {
	if p.Tolerance == 0 {
		return from
	}
	roundInto := func(i int, r *series.Record) *series.Record {
		b.rounded[i] = *r
		b.rounded[i].Round(p)
		return &b.rounded[i]
	}
	to := past{earlier: b.parents[:len(from.earlier)]}
	for i, r := range from.earlier {
		to.earlier[i] = roundInto(i, r)
	}
	if from.echo != nil {
		to.echo = roundInto(series.Candidates, from.echo)
	}
	return to
}
