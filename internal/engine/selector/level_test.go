package selector

import (
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// encode makes calls on data that shrinks by a ratio, and counts how each was sent.
func encode(s *Selector, ratio float64, calls int) (raw, fast, dense int) {
	q := Request{Call: config.Ialltoall, Bytes: 4 << 20, Bound: lossy}
	for range calls {
		switch e, seconds := s.Effort(&q, topology.Even(2, 1), 4), float64(q.Bytes)*typical.Lossy.Encode; {
		case e.Raw:
			raw++
		case e.Level == codec.Dense:
			dense++
			s.Observe(e, q.Bytes, int(float64(q.Bytes)/ratio/denseGain), seconds*denseEncode)
		default:
			fast++
			s.Observe(e, q.Bytes, int(float64(q.Bytes)/ratio), seconds)
		}
	}
	return raw, fast, dense
}

func TestTheLevelSuitsTheLink(t *testing.T) {
	if _, _, dense := encode(onLink(0.05, config.Auto), 4, 50); dense != 50 {
		t.Errorf("%d of 50 calls were dense on a slow link", dense)
	}
	if _, fast, _ := encode(onLink(2.5, config.Auto), 4, 50); fast != 50 {
		t.Errorf("%d of 50 calls were fast on a quick link", fast)
	}
	if _, fast, _ := encode(onLink(0.05, config.Always), 1, 50); fast != 50 {
		t.Errorf("%d of 50 calls were fast in mode always", fast)
	}
}

func TestNoiseGoesRawUntilItChanges(t *testing.T) {
	s := onLink(2.5, config.Auto)
	if raw, _, _ := encode(s, 1, 1000); raw < 500 || raw == 1000 {
		t.Errorf("%d of 1000 calls on noise went raw", raw)
	}
	encode(s, 4, 200)
	if raw, _, _ := encode(s, 4, 100); raw > 0 {
		t.Errorf("%d of 100 calls still went raw", raw)
	}
}
