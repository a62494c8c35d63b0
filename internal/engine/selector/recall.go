package selector

import (
	"math"
	"sync"

	"github.com/skein-hpc/skein/internal/config"
)

const (
	// Keeping a byte takes both ends this long together, and predicting it this much longer than level Fast.
	keepCost, predictCost = 0.25e-9, 0.6e-9
	// History is tried where keeping takes at most this share of the link's time.
	mostKeeping = 0.1
	// QuickestRecalling is the time of a byte on the quickest such link.
	QuickestRecalling = keepCost / mostKeeping
	// A spell of history must save this share of its bytes. Otherwise a rest follows, of so many spells.
	leastRecalled       = 0.02
	firstRest, lastRest = 8, 64
	// A piece uses up at least this much of a spell, as it does of the memory.
	leastPiece = 8 << 10
)

// Recall decides whether a class of calls is worth its history. A spell lasts until half the memory
// for history has been filled, since only then can all that it might hold have come again.
type Recall struct {
	// LeastSaving is the share of a piece that a prediction must save to be worth its time.
	LeastSaving float64

	mu                  sync.Mutex
	spell               int
	spent, bytes, saved int // in this spell
	resting, rests      int // bytes to go, and spells in this rest
}

// hostLink is the time of a byte while some of a host's ranks send at once.
func (s *Selector) hostLink() float64 { return s.machine.Link * math.Sqrt(float64(s.ranksOnHost)) }

// Recalls reports whether any call may use history. All ranks get the same answer.
func (s *Selector) Recalls() bool {
	mode := s.settings.Mode
	return s.settings.History > 0 && (mode == config.Always || mode == config.Auto && QuickestRecalling < s.hostLink())
}

// RecallOf needs Recalls.
func (s *Selector) RecallOf(q *Request) *Recall {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.recalls[q.class()]
	if r == nil {
		if s.recalls == nil {
			s.recalls = map[class]*Recall{}
		}
		if r = (&Recall{spell: s.settings.History / 2}); s.settings.Mode == config.Auto {
			r.LeastSaving = predictCost / s.hostLink()
		}
		s.recalls[q.class()] = r
	}
	return r
}

// Wants reports whether a piece of some bytes should use history.
func (r *Recall) Wants(bytes int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resting = max(r.resting-max(bytes, leastPiece), 0)
	return r.resting == 0
}

// Observe takes the bytes of a piece that did, and how many that saved.
func (r *Recall) Observe(bytes, saved int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spent, r.bytes, r.saved = r.spent+max(bytes, leastPiece), r.bytes+bytes, r.saved+saved; r.spent < r.spell {
		return
	}
	if float64(r.saved) >= leastRecalled*float64(r.bytes) {
		r.rests = 0
	} else {
		r.rests = min(max(2*r.rests, firstRest), lastRest)
	}
	r.spent, r.bytes, r.saved, r.resting = 0, 0, 0, r.rests*r.spell
}
