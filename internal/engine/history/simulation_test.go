package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// A simulation is random traffic, of which frames and batches arrive in a random order.
type simulation struct {
	*world
	rng         *rand.Rand
	lines       []frame // the last of each
	inFlight    []frame
	depth       int // of frames that may be in flight
	lossy       bool
	lost        int
	connections int // between each pair; frames on one of them keep their order, and are not lost
}

func newSimulation(t *testing.T, seed uint64, sizes []int) *simulation {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 16))
	limits := make([]int, 2+rng.IntN(3))
	for i := range limits {
		limits[i] = sizes[rng.IntN(len(sizes))]
	}
	s := &simulation{world: newWorld(t, limits...), rng: rng, depth: 1 << rng.IntN(6), lossy: rng.IntN(3) == 0}
	if s.connections = rng.IntN(3); s.connections > 0 {
		s.connect()
	}
	for range 1 + rng.IntN(6) {
		// Lines share lengths, and some share their values, there or back.
		line := frame{signal: signal{[]int{0, 1, 2, churning}[rng.IntN(4)], []int{128, 513, 1100}[rng.IntN(3)]}, from: rng.IntN(len(limits))}
		line.to = (line.from + 1 + rng.IntN(len(limits)-1)) % len(limits)
		if s.lines = append(s.lines, line); rng.IntN(2) == 0 {
			line.from, line.to = line.to, line.from
			s.lines = append(s.lines, line)
		}
	}
	return s
}

func (s *simulation) write() {
	line := &s.lines[s.rng.IntN(len(s.lines))]
	most := 8 * line.count
	switch s.rng.IntN(16) {
	case 0, 1: // The same again.
	case 2:
		most = s.rng.IntN(most)
		fallthrough
	default:
		line.step++
	}
	if s.rng.IntN(8) == 0 {
		s.connection = uint64(s.rng.IntN(s.connections + 1))
	}
	if f := s.sendWithin(line.from, line.to, line.signal, line.step, most); s.lossy && f.connection == 0 && f.body != nil && s.rng.IntN(40) == 0 {
		s.lost++
	} else {
		s.inFlight = append(s.inFlight, f)
	}
}

func (s *simulation) take(i int) {
	if wanted := s.inFlight[i]; wanted.connection != 0 {
		i = slices.IndexFunc(s.inFlight, func(f frame) bool {
			return f.from == wanted.from && f.to == wanted.to && f.connection == wanted.connection
		})
	}
	s.receive(s.inFlight[i])
	s.inFlight = slices.Delete(s.inFlight, i, i+1)
}

func (s *simulation) backwards() {
	for len(s.inFlight) > 0 {
		s.take(len(s.inFlight) - 1)
	}
}

func (s *simulation) run(events int) {
	for i := range events {
		switch draw := s.rng.IntN(100); {
		case draw == 0:
			s.backwards()
		case draw < 25 && len(s.batches) > 0:
			s.deliver(s.rng.IntN(len(s.batches)))
		case len(s.inFlight) > s.rng.IntN(2*s.depth):
			s.take(s.rng.IntN(len(s.inFlight)))
		default:
			s.write()
		}
		if i%32 == 0 {
			s.audit()
		}
	}
	s.backwards()
	if left := s.wind(); left > 0 != (s.lost > 0) || left > s.lost*(1+2*len(parentSet{}.entries)) {
		s.Errorf("%d entries are left, and %d frames were never read", left, s.lost)
	}
}

func TestAnyOrderOfDelivery(t *testing.T) {
	for _, c := range []struct {
		name       string
		limits     []int
		leastRatio float64
	}{
		{"ample memory", []int{8 << 20}, 3},
		{"memory that wraps", []int{256 << 10, 512 << 10}, 2},
		{"hardly any memory", []int{1, 40 << 10, 100 << 10, 150 << 10, 150 << 10, 1 << 20}, 1.1},
	} {
		var all tally
		for seed := range uint64(25) {
			t.Run(fmt.Sprint(c.name, ", seed ", seed), func(t *testing.T) {
				s := newSimulation(t, seed, c.limits)
				s.run(1200)
				all.plain, all.wire = all.plain+s.plain, all.wire+s.wire
			})
		}
		if t.Logf("%s: the ratio is %.2f", c.name, all.ratio()); all.ratio() < c.leastRatio {
			t.Errorf("it should be at least %g", c.leastRatio)
		}
	}
}
