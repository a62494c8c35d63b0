package selector

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

const (
	// messageCost is the fixed time of compressing a message and decompressing it, beside the codec's time for each
	// byte.
	messageCost = 4e-6
	// History needs some messages in a row before it gains. Those may lose the time of historyAllowance plain sends.
	historyAllowance = 2
	// These are the best ratios that a message is hoped to reach.
	hopedExact, hopedLossy = 2.5, bestRatio
)

// messageTimes is the model's time for a point-to-point message, plain and compressed. The sender decides alone and
// cannot time the route, so the model is cautious: only the square root of a host's number of ranks are taken to send
// at once, and the codec overlaps with the link only if the message is one piece of several.
func (s *Selector) messageTimes(bytes int, overlaps bool, p *estimate, levels []codec.Level) (plain, compressed float64, best codec.Level) {
	plain = float64(bytes) * s.hostLink()
	best, compressed = p.quickest(levels, func(c Codec, ratio float64) float64 {
		link, work := plain/ratio, float64(bytes)*(c.Encode+c.Decode)/s.machine.threads(float64(bytes))+messageCost
		if overlaps {
			return max(link, work) + leastExposed*min(link, work)
		}
		return link + work
	})
	return plain, compressed, best
}

// CodingTime is the time that both ends together spend on some pieces at level Fast, if none of it overlaps with the
// link's.
func (m *Machine) CodingTime(bytes, pieces float64, lossy, withHistory bool) float64 {
	c := m.estimate(lossy).codecs[codec.Fast]
	if withHistory {
		c.Encode += keepCost + predictCost
	}
	return bytes*(c.Encode+c.Decode) + pieces*messageCost
}

// messageThreshold is the least length, from least on, at which a message may gain. If none does it is math.MaxInt,
// and all ranks agree in that whatever least is.
func (s *Selector) messageThreshold(lossy bool, least int) int {
	p := s.machine.estimate(lossy)
	if p.ratio = hopedExact; lossy {
		p.ratio = hopedLossy
	}
	gains := func(bytes int) bool {
		plain, compressed, _ := s.messageTimes(bytes, false, &p, s.quickLevels())
		return compressed < plain*(1-modelMargin)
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
	return s.messageEffort(bytes, width, bound, false)
}

// PieceEffort is [Selector.MessageEffort] for a piece of a write to a socket. more says that other pieces of the
// write follow, which are encoded while this one travels.
func (s *Selector) PieceEffort(bytes int, bound codec.Bound, more bool) Effort {
	return s.messageEffort(bytes, 0, bound, more)
}

func (s *Selector) messageEffort(bytes, width int, bound codec.Bound, overlaps bool) Effort {
	q := Request{Call: config.Send, Bytes: bytes, Bound: bound}
	best := s.fixedEffort()
	best.overlaps = overlaps
	if s.settings.Mode == config.Always {
		return best
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if best.stats = s.statsOf(&q, width); best.stats.skip > 0 {
		best.stats.skip--
		return Effort{Raw: true}
	}
	_, _, best.Level = s.messageTimes(bytes, overlaps, &best.stats.estimate, s.levels())
	return best
}

// ObserveMessage is [Selector.Observe] for a message. If such messages do not pay, it has the next ones
// sent as they are: enough of them that trying again costs only trialBudget of their time.
func (s *Selector) ObserveMessage(e Effort, values, frames int, seconds float64) {
	h := e.stats
	if s.Observe(e, values, frames, seconds); h == nil || values == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	plain, compressed, _ := s.messageTimes(values, e.overlaps, &h.estimate, s.quickLevels())
	if h.lost = max(h.lost+(compressed-plain)/plain, 0); !s.UsesHistory() || h.lost >= historyAllowance {
		h.skip, h.lost = int(min(h.lost/trialBudget, lastGap)), 0
	}
}

// TakeSkips gives the number of messages like one that are to go as they are, for a caller that
// counts them down itself and so spares them a call of [Selector.MessageEffort].
func (s *Selector) TakeSkips(e Effort) (skips int) {
	if e.stats == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	skips, e.stats.skip = e.stats.skip, 0
	return skips
}
