package selector

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

const (
	// Making a parcel and opening it cost this, beside the codec's time for each byte.
	parcelCost = 4e-6
	// History needs some messages in a row before it gains. They may lose the time of so many.
	historyPatience = 2
	// The most that a message is hoped to shrink by.
	hopedExact, hopedLossy = 2.5, bestRatio
)

// messageTimes is the model of a point-to-point message. Its sender decides alone and cannot
// time the route, so the model is careful: nothing overlaps, and of a host's ranks only the
// square root are taken to send at once.
func (s *Selector) messageTimes(bytes int, p *prospect, levels []codec.Level) (plain, parcel float64, best codec.Level) {
	plain = float64(bytes) * s.hostLink()
	best, parcel = p.quickest(levels, func(c Codec, ratio float64) float64 {
		return plain/ratio + float64(bytes)*(c.Encode+c.Decode)/s.machine.threads(float64(bytes)) + parcelCost
	})
	return plain, parcel, best
}

// CodingTime is what both ends together take for some pieces at level Fast, if none of it overlaps with the link's.
func (m *Machine) CodingTime(bytes, pieces float64, lossy, recalled bool) float64 {
	c := m.prospect(lossy).codecs[codec.Fast]
	if recalled {
		c.Encode += keepCost + predictCost
	}
	return bytes*(c.Encode+c.Decode) + pieces*parcelCost
}

// messageThreshold is math.MaxInt or not on all ranks alike, whatever least is.
func (s *Selector) messageThreshold(lossy bool, least int) int {
	p := s.machine.prospect(lossy)
	if p.ratio = hopedExact; lossy {
		p.ratio = hopedLossy
	}
	gains := func(bytes int) bool {
		plain, parcel, _ := s.messageTimes(bytes, &p, s.quickLevels())
		return parcel < plain*(1-modelMargin)
	}
	if !gains(longCall) {
		return math.MaxInt
	}
	for !gains(least) {
		least += least/8 + 1
	}
	return least
}

// MessageEffort is [Selector.Effort] for a point-to-point message.
func (s *Selector) MessageEffort(bytes, width int, bound codec.Bound) Effort {
	q := Request{Call: config.Send, Bytes: bytes, Bound: bound}
	best := s.fixedEffort()
	if s.settings.Mode == config.Always {
		return best
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if best.seen = s.seenOf(&q, width); best.seen.skip > 0 {
		best.seen.skip--
		return Effort{Raw: true}
	}
	_, _, best.Level = s.messageTimes(bytes, &best.seen.prospect, s.levels())
	return best
}

// ObserveMessage is [Selector.Observe] for a message. Where such messages do not pay, so many go
// as they are that trying again costs little. If the caller counts those itself, it gets their number.
func (s *Selector) ObserveMessage(e Effort, values, frames int, seconds float64, leased bool) (lease int) {
	if s.Observe(e, values, frames, seconds); e.seen == nil || values == 0 {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	plain, parcel, _ := s.messageTimes(values, &e.seen.prospect, s.quickLevels())
	h := e.seen
	if h.lost = max(h.lost+(parcel-plain)/plain, 0); s.Recalls() && h.lost < historyPatience {
		return 0
	}
	if lease, h.lost = int(min(h.lost/trialBudget, lastGap)), 0; leased {
		return lease
	}
	e.seen.skip = lease
	return 0
}
