package selector

import (
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

const (
	// Dense against Fast: what it gains, and its times until they have been measured.
	denseGain, denseEncode, denseDecode = 1.09, 6, 4
	// Data that shrinks less than this is not worth encoding on any link.
	leastRatio = 1.03
	// How far one call moves what is known.
	recency = 0.5
)

// Effort is what a rank does to the values that it sends in one call.
type Effort struct {
	Raw   bool // nothing
	Level codec.Level

	seen *seen // nil if there is nothing to learn
}

// Watched reports whether [Selector.Observe] wants to hear how the encoding went.
func (e Effort) Watched() bool { return e.seen != nil }

// dataKind is calls whose data is likely to be alike, on any communicator.
type dataKind struct {
	class
	width int
}

// seen is what this rank has lately seen of a kind of data.
type seen struct {
	ratio       float64 // at level Fast
	fast, dense Codec
	tried       bool
	idle        float64 // the time of the calls since it was last encoded
	skip        int     // messages that go as they are before the next is tried
}

func (s *Selector) fixedEffort(q *Request) Effort {
	if q.Force == ForceDense || q.Force == Unforced && s.settings.Level == config.LevelDense {
		return Effort{Level: codec.Dense}
	}
	return Effort{Level: codec.Fast}
}

// Effort picks the quickest for a call that is routed through Skein.
func (s *Selector) Effort(q *Request, hosts *topology.Hosts, width int) Effort {
	fixed := s.fixedEffort(q)
	if q.Force != Unforced || s.settings.Mode == config.Always || q.Bytes == 0 {
		return fixed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m, l := &s.machine, loadOf(q.Call, float64(q.Bytes), hosts, q.Direct)
	best := Effort{Level: fixed.Level, seen: s.seenOf(q, width)}
	h := best.seen
	least, dense := m.compressed(l, h.fast, h.ratio), m.compressed(l, h.dense, h.ratio*denseGain)
	if best.Level == codec.Dense || s.settings.Level == config.LevelAuto && dense < least*(1-margin) {
		best.Level, least = codec.Dense, dense
	}
	// Where timing chose the route, it has the last word on whether encoding pays.
	raw := m.compressed(l, Codec{}, 1)
	if h.ratio >= leastRatio && (tried(q, hosts) || least < raw) {
		return best
	}
	if h.idle += raw; h.idle*trialBudget >= least-raw { // The data may have changed.
		return best
	}
	return Effort{Raw: true}
}

func (s *Selector) seenOf(q *Request, width int) *seen {
	kind := dataKind{q.class(), width}
	h := s.seen[kind]
	if h == nil {
		if s.seen == nil {
			s.seen = map[dataKind]*seen{}
		}
		c, ratio := s.machine.codec(q.lossy())
		h = &seen{ratio: ratio, fast: c, dense: Codec{c.Encode * denseEncode, c.Decode * denseDecode}}
		s.seen[kind] = h
	}
	return h
}

// Observe takes the bytes that a call encoded, the bytes that they became, and the seconds that it took.
func (s *Selector) Observe(e Effort, values, frames int, seconds float64) {
	h := e.seen
	if h == nil || values == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ratio, c := float64(values)/float64(frames), &h.fast
	if e.Level == codec.Dense {
		ratio, c = max(ratio/denseGain, 1), &h.dense
	}
	if h.tried { // Bytes average, and ratios do not.
		ratio = 1 / (recency/ratio + (1-recency)/h.ratio)
	}
	// A rank that lost the processor for a while must not give up on the codec.
	change := min(1+recency*(seconds/float64(values)/c.Encode-1), 1+recency)
	h.ratio, h.tried, h.idle, *c = ratio, true, 0, Codec{c.Encode * change, c.Decode * change}
}
