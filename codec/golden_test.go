package codec

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/sample"
)

type goldenFrame struct {
	name  string
	frame []byte
}

// goldenFrames uses every kind of node and form of plane. Its inputs involve no
// arithmetic that could differ between processors.
func goldenFrames(t testing.TB) []goldenFrame {
	return slices.Concat(goldenFramesOf[float32](t, "f32"), goldenFramesOf[float64](t, "f64"))
}

func goldenFramesOf[T Float](t testing.TB, typeName string) (frames []goldenFrame) {
	for _, c := range goldenCases[T]() {
		for _, l := range levels {
			frames = append(frames, goldenFrame{fmt.Sprintf("%s-%s-%v", c.name, typeName, l), encode(t, c.src, c.bound, l)})
		}
	}
	return frames
}

type goldenCase[T Float] struct {
	name  string
	src   []T
	bound Bound
}

func goldenCases[T Float]() []goldenCase[T] {
	wind := convert[T](sample.Wind()[2000:6000])
	for i := range wind {
		wind[i] /= 3 // fills a float64's mantissa
	}
	holes, mirrored, triples := slices.Clone(wind[:900]), slices.Concat(wind[:300], wind[:300]), make([]T, 900)
	slices.Reverse(mirrored[400:])
	for i := range holes {
		triples[i] = wind[i%3*1000+i/3]
		if i%90 < 30 {
			holes[i] = -1e34
		} else if i%7 == 0 {
			holes[i] = T(awkward[i/7%10])
		}
	}
	return []goldenCase[T]{
		{"smooth", wind, Abs(1e-3)},
		{"coarse", wind, Rel(0.1)},
		{"fine", triples, Abs(1e-6)},
		{"holes", holes, Abs(1e-3)},
		{"pointwise", holes, Pointwise(1e-3)},
		{"mirrored", mirrored, Bound{}},
		{"short", wind[:3], Bound{}},
		{"constant", make([]T, 20000), Bound{}},
		{"empty", nil, Abs(1)},
	}
}
