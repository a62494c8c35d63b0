package selector

import (
	"math"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// projection is the model's time for an Allreduce of the wind field at rel:1e-4, plain and at the quicker
// level, and the ratio at that level. A value takes 8.5 bits on two hosts, and one more for each doubling.
func projection(gbit float64, bytes int, hosts *topology.Hosts) (plain, compressed, ratio float64) {
	s := onLink(gbit, config.Auto)
	l, p := loadOf(config.Allreduce, float64(bytes), hosts, false), s.machine.estimate(true)
	p.ratio = 32 / (8.5 + math.Log2(float64(hosts.Count()-1)))
	level, compressed := p.quickest([]codec.Level{codec.Fast, codec.Fastest}, s.machine.timeOf(l))
	return s.machine.plain(l), compressed, p.ratioAt(level)
}

// With -v, this and the next test print the model's figures in docs/performance.md.
func TestModelOfTwoHosts(t *testing.T) {
	// These are that page's measured times, in milliseconds. The model is optimistic where the processor
	// limits the time, which is why timed trials have the last word.
	for _, measured := range []struct{ gbit, plain, compressed, leastShare float64 }{
		{0.1, 339, 90, 0.95}, {0.25, 137, 36, 0.95}, {1, 35.2, 9.5, 0.95}, {2.5, 15.1, 5.1, 0.8}, {5, 8.7, 3.5, 0.75}, {10, 4.7, 4.5, 0.35},
	} {
		plain, compressed, _ := projection(measured.gbit, 4<<20, topology.Even(2, 1))
		t.Logf("4 MiB at %g Gbit/s: plain %.1f ms, compressed %.1f ms", measured.gbit, plain*1e3, compressed*1e3)
		ofPlain, ofCompressed := plain*1e3/measured.plain, compressed*1e3/measured.compressed
		if ofPlain < 0.85 || ofCompressed < measured.leastShare || max(ofPlain, ofCompressed) > 1.05 {
			t.Errorf("%g Gbit/s: the model gives %.2f of the plain time that was measured, and %.2f of the compressed", measured.gbit, ofPlain, ofCompressed)
		}
		if speedup, ratio := plain/compressed, 32/8.5; measured.gbit <= 0.25 && math.Abs(speedup/ratio-1) > 0.03 {
			t.Errorf("%g Gbit/s: a speed-up of %.2f at a ratio of %.2f", measured.gbit, speedup, ratio)
		}
	}
}

func TestModelSharesTheWorkAmongTheRanksOfAHost(t *testing.T) {
	for _, gbit := range []float64{10, 25, 100} {
		fewer := 0.0
		for _, ranks := range []int{1, 4, 16} {
			plain, compressed, ratio := projection(gbit, 256<<20, topology.Even(1024, ranks))
			t.Logf("256 MiB at %g Gbit/s on 1,024 hosts of %d ranks: plain %.0f ms, speed-up %.2f, ratio %.2f",
				gbit, ranks, plain*1e3, plain/compressed, ratio)
			if plain/compressed <= fewer {
				t.Errorf("%g Gbit/s: %d ranks a host gain %.2f, and fewer gained %.2f", gbit, ranks, plain/compressed, fewer)
			}
			fewer = plain / compressed
		}
	}
}

func TestModelChargesBothSidesForAddingWithinAHost(t *testing.T) {
	// Over a link that takes no time there is nothing to gain, however many cores compress.
	if plain, compressed, _ := projection(1e6, 256<<20, topology.Even(4, 32)); compressed < plain {
		t.Errorf("compressed takes %.0f ms, and plain %.0f", compressed*1e3, plain*1e3)
	}
}
