package plane

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

func TestEachFormIsChosenWhereItFits(t *testing.T) {
	var r *rand.Rand
	normal := func(sigma float64) int32 { return int32(math.Round(sigma * r.NormFloat64())) }
	for name, c := range map[string]struct {
		value   func(earlier []int32) int32
		entropy bool
		form    byte
		bits    float64 // at most, per value
	}{
		"constant":       {func([]int32) int32 { return -7 }, false, formConstant, 0.01},
		"random words":   {func([]int32) int32 { return int32(r.Uint32()) }, true, formRaw, 32.01},
		"noise, packed":  {func([]int32) int32 { return normal(100) }, false, formPacked, 9.5},
		"noise, coded":   {func([]int32) int32 { return normal(100) }, true, formCoded, 9}, // its entropy is 8.69
		"rare ones":      {func([]int32) int32 { return normal(0.25) }, true, formCoded, 0.45},
		"rare extremes":  {func([]int32) int32 { return normal(0.2) << 31 }, true, formCoded, 7},
		"a partial echo": {func(e []int32) int32 { return e[len(e)-1] + (e[len(e)-1]-e[len(e)-2])/2 + normal(100) }, true, formFiltered, 9},
	} {
		r = rand.New(rand.NewPCG(1, 1))
		values := make([]int32, 2, 20002)
		for len(values) < cap(values) {
			values = append(values, c.value(values))
		}
		var coder Coder
		var in, out Plane
		coder.Entropy = c.entropy
		in.Begin(20000)
		copy(in.Resize(20000), values[2:])
		code := coder.AppendPlane(nil, &in)
		if bits := 8 * float64(len(code)) / 20000; code[0] != c.form || bits > c.bits {
			t.Errorf("%s: form %d takes %.2f bits, want form %d and %v", name, code[0], bits, c.form, c.bits)
		}
		got, reader := out.Resize(20000), wire.NewReader(code)
		if coder.ReadPlane(&out, &reader); reader.Failed() || len(reader.Rest()) > 0 || !slices.Equal(got, values[2:]) {
			t.Errorf("%s: the values differ, or %s", name, reader.Problem())
		}
	}
}
