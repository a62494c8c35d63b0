package selector

import (
	"math"
	"testing"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// projection is the model's time for an Allreduce of the wind field at rel:1e-4, plain and compressed. A value takes
// 8.5 bits on two hosts, and one more for each doubling.
func projection(gbit float64, bytes int, hosts *topology.Hosts) (plain, compressed float64) {
	g, l := onLink(gbit, config.Auto).guess, loadOf(config.Allreduce, float64(bytes), hosts, false)
	return g.plain(l), g.compressed(l, 32/(8.5+math.Log2(float64(hosts.Count()-1))))
}

func TestOnASlowLinkTheModelGainsTheRatio(t *testing.T) {
	if plain, compressed := projection(0.25, 4<<20, topology.Even(2, 1)); math.Abs(plain/compressed/(32/8.5)-1) > 0.03 {
		t.Errorf("the speed-up is %.2f", plain/compressed)
	}
}

func TestModelSharesTheWorkAmongTheRanksOfAHost(t *testing.T) {
	for _, gbit := range []float64{10, 25, 100} {
		fewer := 0.0
		for _, ranks := range []int{1, 4, 16} {
			plain, compressed := projection(gbit, 256<<20, topology.Even(1024, ranks))
			if plain/compressed <= fewer {
				t.Errorf("%g Gbit/s: %d ranks a host gain %.2f, and fewer gained %.2f", gbit, ranks, plain/compressed, fewer)
			}
			fewer = plain / compressed
		}
	}
}

func TestModelChargesBothSidesForAddingWithinAHost(t *testing.T) {
	// Over a link that takes no time there is nothing to gain, however many cores compress.
	if plain, compressed := projection(1e6, 256<<20, topology.Even(4, 32)); compressed < plain {
		t.Errorf("compressed takes %.0f ms, and plain %.0f", compressed*1e3, plain*1e3)
	}
}
