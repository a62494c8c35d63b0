package observer

import (
	"slices"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/engine/executor"
)

const (
	// overhead is about the bytes that travel with a piece's values.
	overhead = 80
	// On a slow link, a prediction must save this share of a piece.
	leastSaving = 0.02
)

// tester holds the coders and the memory with which pieces are tried.
type tester struct {
	level          codec.Level
	history        series.Coder
	frame, decoded []byte
	rounded        [series.Candidates + 1]series.Record
	parents        [series.Candidates]*series.Record
}

// past is what a piece could be predicted from.
type past struct {
	repeats bool
	earlier []*series.Record
	echo    *series.Record // or nil
}

// wordWidth is the width of the piece's floats, or else the socket layer's guess at that of its words.
func (p Piece) wordWidth() int {
	if p.Width != 0 {
		return p.Width
	}
	return structured.FindWords(p.Values, 0).Width
}

// encode gives the length of a piece without history. An exact piece is coded as the socket layer codes it, which does
// not know its type. s may be nil.
func (b *tester) encode(piece Piece, width int, p segment.Precision, s *speed) int {
	x := executor.Executor{Width: width, Guessed: p == segment.Precision{}, Level: b.level}
	defer x.Release()
	room, start := wire.Resize(&b.frame, executor.Room(len(piece.Values)))[:0], time.Now()
	frame, _ := x.Encode(room, piece.Values, piece.Total, p)
	if len(frame) == 0 {
		return len(piece.Values)
	}
	if s.wanted() {
		_ = x.Decode(wire.Resize(&b.decoded, len(piece.Values)), frame) // It was just written.
		s.record(time.Since(start), len(piece.Values))
	}
	return len(frame) - executor.HeaderBytes
}

// try gives the shares of a piece that would be left. It is encoded alone, and its prediction is judged by a sample.
func (b *tester) try(piece Piece, p segment.Precision, from past, s *speed) sizes {
	values, width := piece.Values, piece.wordWidth()
	share := func(bytes float64) float64 { return min((bytes+overhead)/float64(len(values)), 1) }
	alone := share(float64(b.encode(piece, width, p, s)))
	left := sizes{alone, alone}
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
