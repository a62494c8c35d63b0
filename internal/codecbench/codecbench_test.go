package codecbench

import (
	"math"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/data/sample"
)

func TestMeasureCatchesABrokenBound(t *testing.T) {
	values := sample.Wind()[:9000]
	values[7] = float32(math.NaN())
	for _, b := range []codec.Bound{{}, codec.Abs(0.01), codec.Rel(1e-4), codec.Pointwise(1e-3)} {
		honest, liar := Skein[float32](b, codec.Fast, 8192), Skein[float32](codec.Abs(0.1), codec.Fast, 8192)
		liar.Bound = b
		r, err := Measure(values, []Codec[float32]{honest, liar}, 1)
		if err != nil || !r[0].Right || r[0].Ratio < 1.1 || r[0].MaxError < b.Value()/2 || r[1].Right {
			t.Errorf("%v: %+v, %v", b, r, err)
		}
	}
}
