package selector

import (
	"math"
	"sync"

	"github.com/skein-hpc/skein/internal/config"
)

const (
	// keepCost is the time that both ends together take to keep a byte in history. predictCost is what predicting it
	// takes beyond level Fast.
	keepCost, predictCost = 0.25e-9, 0.6e-9
	// History is tried if keeping a byte takes at most this share of the time of sending it.
	mostKeeping = 0.1
	// QuickestHistoryLink is the time of a byte on the quickest link on which history is tried.
	QuickestHistoryLink = keepCost / mostKeeping
	// History must save leastSaved of the bytes in a window. Otherwise it is switched off for firstBackoff to
	// lastBackoff windows.
	leastSaved                = 0.02
	firstBackoff, lastBackoff = 8, 64
	// A piece counts as at least leastPiece bytes of a window, since it takes at least that much of history's memory.
	leastPiece = 8 << 10
	// In a write under shortestWrite bytes, a frame's own headers take most of what history saves.
	shortestWrite = 512
)

// HistoryPolicy decides whether a class of calls uses history. It judges by windows. A window lasts until half of
// history's memory has been filled, since only then can all that history might hold have come again.
type HistoryPolicy struct {
	// LeastSaving is the share of a piece that a prediction must save to be worth its time.
	LeastSaving float64

	mu                  sync.Mutex
	window              int
	spent, bytes, saved int // in this window
	offBytes, backoff   int // the bytes until history is tried again, and the length of this backoff in windows
}

// RanksOnHost is the number of ranks that share a host's link and memory.
func (s *Selector) RanksOnHost() int { return s.ranksOnHost }

// hostLink is the time of a byte while some of a host's ranks send at once.
func (s *Selector) hostLink() float64 { return s.machine.Link * math.Sqrt(float64(s.ranksOnHost)) }

// UsesHistory reports whether any call may use history. All ranks get the same answer.
func (s *Selector) UsesHistory() bool {
	mode := s.settings.Mode
	return s.settings.History > 0 && (mode == config.Always || mode == config.Auto && QuickestHistoryLink < s.hostLink())
}

// WriteThreshold is the least length at which an exact write to a socket may be compressed, or math.MaxInt if none
// is. History lets writes gain that are shorter than the default for messages.
func (s *Selector) WriteThreshold() int {
	least := s.thresholds[config.Send][0]
	switch {
	case least == math.MaxInt || !s.UsesHistory() || !s.settings.MinBytesIsDefault():
		return least
	case s.settings.Mode == config.Always:
		return shortestWrite
	}
	return min(least, s.messageThreshold(false, shortestWrite))
}

// HistoryPolicyFor gives the policy for a call's class. It needs [Selector.UsesHistory] to hold.
func (s *Selector) HistoryPolicyFor(q *Request) *HistoryPolicy {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.policies[q.class()]
	if r == nil {
		if s.policies == nil {
			s.policies = map[class]*HistoryPolicy{}
		}
		if r = (&HistoryPolicy{window: s.settings.History / 2}); s.settings.Mode == config.Auto {
			r.LeastSaving = predictCost / s.hostLink()
		}
		s.policies[q.class()] = r
	}
	return r
}

// Wants reports whether a piece of some bytes should use history.
func (r *HistoryPolicy) Wants(bytes int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offBytes = max(r.offBytes-max(bytes, leastPiece), 0)
	return r.offBytes == 0
}

// Observe takes the length of a piece that used history, and how many bytes that saved.
func (r *HistoryPolicy) Observe(bytes, saved int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spent, r.bytes, r.saved = r.spent+max(bytes, leastPiece), r.bytes+bytes, r.saved+saved; r.spent < r.window {
		return
	}
	if float64(r.saved) >= leastSaved*float64(r.bytes) {
		r.backoff = 0
	} else {
		r.backoff = min(max(2*r.backoff, firstBackoff), lastBackoff)
	}
	r.spent, r.bytes, r.saved, r.offBytes = 0, 0, 0, r.backoff*r.window
}
