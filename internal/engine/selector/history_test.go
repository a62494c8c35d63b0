package selector

import (
	"testing"

	"github.com/skein-hpc/skein/internal/config"
)

func withSettings(mode config.Mode, history int, bitsPerSecond float64) *Selector {
	settings := config.Default()
	settings.Mode, settings.History = mode, history
	s, m := New(&settings), typical
	m.Link = 8 / bitsPerSecond
	s.SetMachine(m, 1)
	return s
}

func TestHistoryIsKeptOnlyWhereItCanPay(t *testing.T) {
	for _, c := range []struct {
		mode    config.Mode
		history int
		rate    float64
		want    bool
	}{
		{config.Auto, 64 << 20, 250e6, true},
		{config.Auto, 64 << 20, 1e9, true},
		{config.Auto, 64 << 20, 10e9, false},
		{config.Auto, 64 << 20, 100e9, false},
		{config.Auto, 0, 250e6, false},
		{config.Always, 64 << 20, 100e9, true},
		{config.Always, 0, 250e6, false},
		{config.Off, 64 << 20, 250e6, false},
	} {
		if got := withSettings(c.mode, c.history, c.rate).UsesHistory(); got != c.want {
			t.Errorf("%+v: it is %v", c, got)
		}
	}
}

// share gives the share of some pieces that use history, if each would save some bytes.
func share(r *HistoryPolicy, pieces, bytes, saved int) float64 {
	used := 0
	for range pieces {
		if r.Wants(bytes) {
			r.Observe(bytes, saved)
			used++
		}
	}
	return float64(used) / float64(pieces)
}

func TestHistoryBacksOffWhereNothingRepeatsAndIsTriedAgain(t *testing.T) {
	const history = 64 << 20
	for _, bytes := range []int{1 << 10, 64 << 10} {
		s, window := withSettings(config.Auto, history, 1e9), history/2/max(bytes, leastPiece)
		fresh, other := s.HistoryPolicyFor(&Request{Call: config.Send, Bytes: bytes}), s.HistoryPolicyFor(&Request{Call: config.Allreduce, Bytes: bytes})
		if first, early, late := share(fresh, window, bytes, 0), share(fresh, 20*window, bytes, 0), share(fresh, 300*window, bytes, bytes/100); first != 1 || early > 0.1 || late > 0.02 || late == 0 {
			t.Errorf("of fresh pieces of %d bytes, %g use history at first, then %g, then %g", bytes, first, early, late)
		}
		if got := share(other, 20*window, bytes, bytes/10); got != 1 {
			t.Errorf("of another class, which gains, %g use history", got)
		}
		share(fresh, lastBackoff*window, bytes, bytes/10)
		if got := share(fresh, 20*window, bytes, bytes/10); got != 1 {
			t.Errorf("once the pieces repeat, %g use history", got)
		}
		if got := share(fresh, (firstBackoff+3)*window, bytes, 0); got < 1.9/(firstBackoff+3) {
			t.Errorf("after a gain the first backoff is not a short one, since only %g use history", got)
		}
	}
}

func TestPredictionsMustSaveMoreOnFasterLinks(t *testing.T) {
	least := func(mode config.Mode, rate float64) float64 {
		return withSettings(mode, 1<<20, rate).HistoryPolicyFor(&Request{}).LeastSaving
	}
	if always, slow, fast := least(config.Always, 1e9), least(config.Auto, 250e6), least(config.Auto, 1e9); always != 0 || slow <= 0 || fast <= slow {
		t.Errorf("they must save %g in mode always, %g on a slow link and %g on a faster one", always, slow, fast)
	}
}
