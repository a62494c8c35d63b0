package selector

import (
	"math"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

const (
	// Dense is taken to have this many times the ratio of Fast, and its encoding and decoding times until they have
	// been measured.
	denseGain, denseEncode, denseDecode = 1.09, 8, 5.5
	// The ratio at Fastest is about this power of that at Fast.
	fastestPower = 0.82
	// Data that shrinks less than this is not worth encoding on any link.
	leastRatio = 1.03
	// recency is the weight of the latest call in the running averages.
	recency = 0.5
)

// Effort is how a rank encodes the values that it sends in one call.
type Effort struct {
	Raw   bool // the values are sent as they are
	Level codec.Level

	overlaps bool       // it is for a piece whose coding overlaps with the link
	stats    *dataStats // nil if the selector has nothing to learn from the call
}

// Watched reports whether [Selector.Observe] needs the sizes and the time of the encoding.
func (e Effort) Watched() bool { return e.stats != nil }

// dataKind is calls whose data is likely to be alike, on any communicator.
type dataKind struct {
	class
	width int
}

// estimate is what the levels are expected to do to some data: its ratio, and their times.
type estimate struct {
	ratio  float64 // at level Fast
	codecs [codec.Fastest + 1]Codec
}

func (p *estimate) ratioAt(l codec.Level) float64 {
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

// quickest picks among levels, and returns the time of its choice. A level is preferred to an earlier one only if it
// is clearly quicker.
func (p *estimate) quickest(levels []codec.Level, time func(c Codec, ratio float64) float64) (best codec.Level, least float64) {
	for i, l := range levels {
		if t := time(p.codecs[l], p.ratioAt(l)); i == 0 || t < least*(1-margin) {
			best, least = l, t
		}
	}
	return best, least
}

var allLevels = []codec.Level{codec.Fast, codec.Fastest, codec.Dense}

// levels lists the levels that the settings allow.
func (s *Selector) levels() []codec.Level {
	if s.settings.Level == config.LevelAuto {
		return allLevels
	}
	return allLevels[slices.Index(allLevels, s.settings.Level.Codec()):][:1]
}

// quickLevels lists the levels that routes and thresholds are judged by. It leaves out Dense, whose speed is not
// measured at the start.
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

// dataStats is what this rank has lately measured of one kind of data.
type dataStats struct {
	estimate
	timed [codec.Fastest + 1]bool
	tried bool
	idle  float64 // the time of the calls since it was last encoded
	lost  float64 // time lost on recent messages, as a multiple of one plain send
	skip  int     // how many messages are sent as they are before the next is tried
}

func (s *Selector) fixedEffort() Effort { return Effort{Level: s.settings.Level.Codec()} }

// Effort picks the quickest level for a call that is routed to the engine, or none if encoding does not pay.
func (s *Selector) Effort(q *Request, hosts *topology.Hosts, width int) Effort {
	if s.settings.Mode == config.Always || q.Bytes == 0 {
		return s.fixedEffort()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m, l := &s.machine, loadOf(q.Call, float64(q.Bytes), hosts, q.Direct)
	h := s.statsOf(q, width)
	level, least := h.quickest(s.levels(), m.timeOf(l))
	best := Effort{Level: level, stats: h}
	// If timed trials chose the route, they have shown that encoding pays, whatever the model says.
	raw := m.compressed(l, Codec{}, 1)
	if h.ratio >= leastRatio && (routedByTrial(q) || least < raw) {
		return best
	}
	if h.idle += raw; h.idle*trialBudget >= least-raw { // The data may have changed.
		return best
	}
	return Effort{Raw: true}
}

func (s *Selector) statsOf(q *Request, width int) *dataStats {
	kind := dataKind{q.class(), width}
	h := s.stats[kind]
	if h == nil {
		if s.stats == nil {
			s.stats = map[dataKind]*dataStats{}
		}
		h = &dataStats{estimate: s.machine.estimate(q.lossy())}
		s.stats[kind] = h
	}
	return h
}

// Observe learns from a call that encoded values bytes into frames bytes in some seconds. Zero seconds means that the
// time says nothing of the codec.
func (s *Selector) Observe(e Effort, values, frames int, seconds float64) {
	h := e.stats
	if h == nil || values == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ratio, c := ratioAtFast(e.Level, float64(values)/float64(frames)), &h.codecs[e.Level]
	if h.tried { // The average is of the encoded sizes, and not of the ratios.
		ratio = 1 / (recency/ratio + (1-recency)/h.ratio)
	}
	// A rank that lost the processor for a while must not give up on the codec.
	change := min(1+recency*(seconds/float64(values)/c.Encode-1), 1+recency)
	if seconds == 0 {
		change = 1
	}
	h.ratio, h.tried, h.idle, h.timed[e.Level] = ratio, true, 0, true
	// The levels were first timed on data in the cache. One that has not run since would look too good beside this
	// one, so its times change too.
	for l, other := range h.codecs {
		if codec.Level(l) == e.Level || !h.timed[l] {
			h.codecs[l] = Codec{other.Encode * change, other.Decode * change}
		}
	}
}
