package selector

import (
	"math"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

const (
	// Dense against Fast: what it gains, and its times until they have been measured.
	denseGain, denseEncode, denseDecode = 1.09, 8, 5.5
	// The ratio at Fastest is about this power of that at Fast.
	fastestPower = 0.82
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

// prospect is what the levels are expected to do to some data.
type prospect struct {
	ratio  float64 // at level Fast
	codecs [codec.Fastest + 1]Codec
}

func (p *prospect) ratioAt(l codec.Level) float64 {
	switch l {
	case codec.Dense:
		return p.ratio * denseGain
	case codec.Fastest:
		return math.Pow(p.ratio, fastestPower)
	default:
		return p.ratio
	}
}

// ratioAtFast undoes ratioAt.
func ratioAtFast(l codec.Level, ratio float64) float64 {
	switch l {
	case codec.Dense:
		return max(ratio/denseGain, 1)
	case codec.Fastest:
		return math.Pow(ratio, 1/fastestPower)
	default:
		return ratio
	}
}

// quickest gives the first of some levels, unless a later one takes clearly less time.
func (p *prospect) quickest(levels []codec.Level, time func(c Codec, ratio float64) float64) (best codec.Level, least float64) {
	for i, l := range levels {
		if t := time(p.codecs[l], p.ratioAt(l)); i == 0 || t < least*(1-margin) {
			best, least = l, t
		}
	}
	return best, least
}

var allLevels = []codec.Level{codec.Fast, codec.Fastest, codec.Dense}

// levels is those that the settings allow.
func (s *Selector) levels() []codec.Level {
	if s.settings.Level == config.LevelAuto {
		return allLevels
	}
	return allLevels[slices.Index(allLevels, s.settings.Level.Codec()):][:1]
}

// quickLevels is those by which routes and thresholds go. Dense has not been measured by then.
func (s *Selector) quickLevels() []codec.Level {
	switch s.settings.Level {
	case config.LevelAuto:
		return allLevels[:2]
	case config.LevelOf(codec.Fastest):
		return s.levels()
	default:
		return allLevels[:1]
	}
}

// seen is what this rank has lately seen of a kind of data.
type seen struct {
	prospect
	timed [codec.Fastest + 1]bool
	tried bool
	idle  float64 // the time of the calls since it was last encoded
	lost  float64 // by the latest messages, in times of one
	skip  int     // messages that go as they are before the next is tried
}

func (s *Selector) fixedEffort() Effort { return Effort{Level: s.settings.Level.Codec()} }

// Effort picks the quickest for a call that is routed through Skein.
func (s *Selector) Effort(q *Request, hosts *topology.Hosts, width int) Effort {
	if s.settings.Mode == config.Always || q.Bytes == 0 {
		return s.fixedEffort()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m, l := &s.machine, loadOf(q.Call, float64(q.Bytes), hosts, q.Direct)
	h := s.seenOf(q, width)
	level, least := h.quickest(s.levels(), m.timeOf(l))
	best := Effort{Level: level, seen: h}
	// Where timing chose the route, it has the last word on whether encoding pays.
	raw := m.compressed(l, Codec{}, 1)
	if h.ratio >= leastRatio && (tried(q) || least < raw) {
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
		h = &seen{prospect: s.machine.prospect(q.lossy())}
		s.seen[kind] = h
	}
	return h
}

// Observe takes the bytes that a call encoded, the bytes that they became, and the seconds that it took,
// which are zero if they say nothing of the codec.
func (s *Selector) Observe(e Effort, values, frames int, seconds float64) {
	h := e.seen
	if h == nil || values == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ratio, c := ratioAtFast(e.Level, float64(values)/float64(frames)), &h.codecs[e.Level]
	if h.tried { // Bytes average, and ratios do not.
		ratio = 1 / (recency/ratio + (1-recency)/h.ratio)
	}
	// A rank that lost the processor for a while must not give up on the codec.
	change := min(1+recency*(seconds/float64(values)/c.Encode-1), 1+recency)
	if seconds == 0 {
		change = 1
	}
	h.ratio, h.tried, h.idle, h.timed[e.Level] = ratio, true, 0, true
	// The levels were first timed in the cache. One that has not run since would look too good beside this one.
	for l, other := range h.codecs {
		if codec.Level(l) == e.Level || !h.timed[l] {
			h.codecs[l] = Codec{other.Encode * change, other.Decode * change}
		}
	}
}
