package selector

import (
	"math"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// raw counts the calls that were sent at no level.
const raw = codec.Level(-1)

// A simulated codec gives each level a speed, and a share of Fast's saving. These are unlike the model's
// own figures, which the selector must correct by what it observes.
var simulated = map[codec.Level]struct{ bytesPerSecond, saving float64 }{
	codec.Fastest: {8e9, 0.92}, codec.Fast: {3.5e9, 1}, codec.Dense: {0.4e9, 1.04},
}

// encode makes calls on data that shrinks by a ratio at Fast, and counts how each was sent.
func encode(s *Selector, ratio float64, calls int) map[codec.Level]int {
	q, counts := Request{Call: config.Ialltoall, Bytes: 4 << 20, Bound: lossy}, map[codec.Level]int{}
	for range calls {
		e := s.Effort(&q, topology.Even(2, 1), 4)
		if e.Raw {
			counts[raw]++
			continue
		}
		counts[e.Level]++
		bytes, level := float64(q.Bytes), simulated[e.Level]
		s.Observe(e, q.Bytes, int(bytes*(1-level.saving*(1-1/ratio))), bytes/level.bytesPerSecond)
	}
	return counts
}

func TestTheLevelSuitsTheLink(t *testing.T) {
	for gbit, want := range map[float64]codec.Level{0.05: codec.Dense, 1: codec.Fast, 10: codec.Fastest, 20: codec.Fastest} {
		if counts := encode(onLink(gbit, config.Auto), 4, 50); counts[want] != 50 {
			t.Errorf("at %v Gbit/s the calls were %v, want all %v", gbit, counts, want)
		}
	}
	if counts := encode(onLink(0.05, config.Always), 1, 50); counts[codec.Fast] != 50 {
		t.Errorf("in mode always the calls were %v", counts)
	}
}

func TestSlowMemoryDoesNotFavorAnUntriedLevel(t *testing.T) {
	s, q := onLink(20, config.Auto), Request{Call: config.Allreduce, Bytes: 16 << 20, Bound: lossy}
	for call := range 20 {
		e := s.Effort(&q, topology.Even(2, 1), 4)
		if e.Level != codec.Fastest {
			t.Fatalf("call %d was at %v", call, e.Level)
		}
		s.Observe(e, q.Bytes, q.Bytes/3, 4*float64(q.Bytes)*typical.FastestLossy.Encode)
	}
}

func TestAFixedLevelIsKept(t *testing.T) {
	for _, level := range allLevels {
		for _, mode := range []config.Mode{config.Auto, config.Always} {
			s := onLink(0.2, mode)
			s.settings.Level = config.LevelOf(level)
			if counts := encode(s, 4, 20); counts[level] != 20 || s.MessageEffort(1<<20, 4, lossy).Level != level {
				t.Errorf("%v in mode %v: the calls were %v, or a message had another level", level, mode, counts)
			}
		}
	}
}

func TestFastestKeepsQuickerLinksInPlay(t *testing.T) {
	s := onLink(25, config.Auto)
	if s.Threshold(config.Send, lossy) == math.MaxInt || s.MessageEffort(4<<20, 4, lossy).Level != codec.Fastest {
		t.Error("messages do not go at Fastest")
	}
	s.settings.Level = config.LevelOf(codec.Fast)
	if s.SetMachine(s.Machine(), 1); s.Threshold(config.Send, lossy) != math.MaxInt {
		t.Error("Fast alone has a threshold")
	}
}

func TestNoiseGoesRawUntilItChanges(t *testing.T) {
	s := onLink(2.5, config.Auto)
	if n := encode(s, 1, 1000)[raw]; n < 500 || n == 1000 {
		t.Errorf("%d of 1000 calls on noise went raw", n)
	}
	encode(s, 4, 200)
	if n := encode(s, 4, 100)[raw]; n > 0 {
		t.Errorf("%d of 100 calls still went raw", n)
	}
}
