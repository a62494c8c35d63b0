package structured

import (
	"github.com/klauspost/compress/s2"

	"github.com/skein-hpc/skein/internal/coding/segment"
)

// A layout is all that a search finds out about a piece.
type layout struct {
	form   form
	record record // for formRecords
}

var plainWords = layout{form: formWords}

// A trial codes one piece in several layouts, and keeps the best body in out[start:].
type trial struct {
	*Coder
	piece piece
	out   []byte
	start int
	best  layout
}

func (t *trial) size() int { return len(t.out) - t.start }

// try keeps a body of layout l if it is the first, or if it is shorter than the best by more than margin bytes.
func (t *trial) try(l *layout, margin int) {
	end := len(t.out)
	t.out = t.appendAs(t.out, &t.piece, l)
	if size := len(t.out) - end; end == t.start || size+margin < end-t.start {
		t.best, end = *l, t.start+copy(t.out[t.start:], t.out[end:])
	}
	t.out = t.out[:end]
}

// columnCost is the bytes that one more field of a record must save, to be worth its time.
const columnCost = 16

// search tries the layouts from the quickest to the slowest. Each must beat the best so far by a margin, which is
// wider at the quicker levels.
func (t *trial) search() {
	src, level := t.piece.bytes, t.hints.Level
	margin := func(share int) int {
		switch level {
		case segment.Dense:
			share *= 2
		case segment.Fastest:
			share /= 4
		}
		return t.size()/share + len(src)/(16*share)
	}
	t.try(&plainWords, 0)
	element, period := findPeriods(src)
	array, records := layout{formRecords, record{length: element}}, layout{formRecords, record{length: period}}
	array.record.divide(src, element)
	t.out = t.chooseCodings(t.out, &array.record, src)
	t.try(&array, margin(48))
	if records.record.divide(src, 1); records.record.count > 1 {
		t.out = t.chooseCodings(t.out, &records.record, src)
		t.try(&records, margin(48)+columnCost*(records.record.count-1))
	}
	if !t.piece.nested && len(t.findSpans(src)) > 1 {
		t.try(&layout{form: formSpans}, margin(48))
	}
	// Most arrays of floats hold no repeats, and then zstd is not worth its time and memory.
	if holdsFloats(src) {
		if matched := s2.EstimateBlockSize(src); matched < 0 || matched > t.size()+t.size()/8 && matched > len(src)/2 {
			return
		}
	}
	if level == segment.Fastest {
		t.try(&layout{form: formS2}, margin(24))
	} else {
		t.try(&layout{form: formZstd}, margin(24))
	}
	if t.best.form >= formZstd && t.size() < len(src)/4 {
		t.try(&layout{form: formLines}, 0)
	}
}

// holdsFloats reports whether most of the words in a sample end in a likely exponent.
func holdsFloats(src []byte) bool {
	scores, samples := exponentScores(src)
	most, least := 0, 2*samples
	for _, score := range scores {
		most, least = max(most, score), min(least, score)
	}
	return most >= samples && 4*least < most // In text, every place scores alike.
}
