package selector

import (
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

func withHistory(s *Selector) *Selector {
	s.settings.History = 64 << 20
	return s
}

// send makes messages that shrink by a ratio, and counts those that were encoded.
func send(s *Selector, ratio float64, messages int) (encoded int) {
	const bytes = 64 << 10
	for range messages {
		if e := s.MessageEffort(bytes, 8, codec.Bound{}); !e.Raw {
			s.ObserveMessage(e, bytes, int(bytes/ratio), 0)
			encoded++
		}
	}
	return encoded
}

func TestHistoryIsGivenMessagesToPredictFrom(t *testing.T) {
	const first = 8
	if n := send(onLink(1, config.Auto), 1, first); n > first/2 {
		t.Errorf("without history, %d of the first %d messages of noise were encoded", n, first)
	}
	s := withHistory(onLink(1, config.Auto))
	if n := send(s, 1, first) + send(s, 2, 100); n != first+100 {
		t.Errorf("with history, %d of %d messages were encoded", n, first+100)
	}
}

func TestMessagesOfNoiseAreSeldomTried(t *testing.T) {
	const messages = 10000
	for _, s := range []*Selector{onLink(1, config.Auto), withHistory(onLink(1, config.Auto))} {
		if n := send(s, 1, messages); n == 0 || n > messages/4 {
			t.Errorf("with history of %d bytes, %d of %d were encoded", s.settings.History, n, messages)
		}
	}
}
