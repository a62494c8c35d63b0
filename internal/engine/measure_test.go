package engine

import (
	"testing"

	"github.com/skein-hpc/skein/internal/engine/selector"
)

func TestFirstGuessSeesPastABurstOrAStall(t *testing.T) {
	const latency, slow, quick = 20e-6, 8 / 30e6, 8 / 10e9
	for name, c := range map[string]struct {
		link           float64
		burst, stalled int // the bytes that pass at once; the length whose trips all lose their core
	}{
		"slow":    {link: slow},
		"quick":   {link: quick},
		"burst":   {link: slow, burst: 20000},
		"stalled": {link: quick, stalled: 32 << 10},
	} {
		var guess selector.Guess
		err := timeLink(&guess, func(bytes, _ int) (float64, error) {
			seconds := 2*latency + float64(max(bytes-c.burst, 0))*c.link
			if bytes == c.stalled {
				seconds += 4e-3
			}
			return seconds, nil
		})
		if off := guess.Link / c.link; err != nil || off < 0.8 || off > 1.25 {
			t.Errorf("%s: the guess is %.2f times the link's time for a byte: %v", name, off, err)
		}
	}
}
