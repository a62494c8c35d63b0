package kernel

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestHalvesAreSplitAlikeByEverySet(t *testing.T) {
	const count, top = 1000, 130
	defer func(usual table) { active = usual }(active)
	src, want := make([]byte, 2*count), []byte(nil)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	for _, active = range tables() {
		parts, got := make([]byte, 2*count), make([]byte, 2*count)
		if SplitHalves(parts[:count], parts[count:], src, top); want == nil {
			want = bytes.Clone(parts)
		}
		if !bytes.Equal(parts, want) {
			t.Errorf("%s splits halves otherwise than Go does", active.name)
		}
		for i, number := range parts[:count] {
			if number == 0 {
				parts[i] = HalfNumber(src, i, top)
			}
		}
		if JoinHalves(got, parts[:count], parts[count:], top); !bytes.Equal(got, src) {
			t.Errorf("%s gives other halves back", active.name)
		}
	}
}
