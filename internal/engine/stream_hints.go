package engine

import (
	"bytes"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// recentRoundings is how the latest sends under a bound were rounded. The [StreamCodec] sees only
// their bytes, and codes those far better if it knows the grid that the values lie on.
type recentRoundings struct {
	mu     sync.Mutex
	count  int
	latest [16]sendRounding // the latest first
}

type sendRounding struct {
	width     int
	precision segment.Precision
}

// noteRounding records that a send's floats of some width have been rounded to a precision.
func (j *Job) noteRounding(width int, p segment.Precision) {
	all, r := &j.roundings, sendRounding{width, p}
	all.mu.Lock()
	defer all.mu.Unlock()
	at := slices.Index(all.latest[:all.count], r)
	if at < 0 {
		all.count = min(all.count+1, len(all.latest))
		at = all.count - 1
	}
	copy(all.latest[1:at+1], all.latest[:at])
	all.latest[0] = r
}

// find gives a recent rounding that leaves every one of the values as it is, so that encoding them
// with its precision is exact. width is a guess at theirs.
func (all *recentRoundings) find(values []byte, width int, scratch *[]byte) (sendRounding, bool) {
	// A short sample rules out most roundings. Few get the pass over all the values.
	const sampleBytes, mostPasses = 128, 2
	all.mu.Lock()
	latest, count := all.latest, all.count
	all.mu.Unlock()
	if count == 0 {
		return sendRounding{}, false
	}
	first := (len(values) - len(bytes.TrimLeft(values, "\x00"))) &^ 7
	sample, passes := values[first:min(first+sampleBytes, len(values))], 0
	for _, r := range latest[:count] {
		if r.width != width || !r.keeps(sample, scratch) {
			continue
		}
		if passes++; r.keeps(values, scratch) {
			return r, true
		} else if passes == mostPasses {
			break
		}
	}
	return sendRounding{}, false
}

func (r sendRounding) keeps(values []byte, scratch *[]byte) bool {
	return bytes.Equal(segment.Rounding{Precision: r.precision}.Apply(wire.Resize(scratch, len(values)), values, r.width), values)
}
