package codec

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// storedStreams reads the streams of format version 1. Like the stored frames, they are never rewritten.
func storedStreams(t testing.TB) (names []string, streams [][]byte) {
	return storedFiles(t, "testdata/stream1/*.stream")
}

func digestOf[T Float](t *testing.T, stream []byte) string {
	arrays, err := decodeStream(NewDecoder[T](bytes.NewReader(stream)))
	if err != nil {
		t.Fatal(err)
	}
	hash := sha256.New()
	for _, values := range arrays {
		fmt.Fprintln(hash, len(values))
		hash.Write(memory.Bytes(values))
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

func TestGoldenStreamsDecode(t *testing.T) {
	var digests strings.Builder
	names, streams := storedStreams(t)
	for i, stream := range streams {
		digest := digestOf[float64]
		if strings.Contains(names[i], "float32") {
			digest = digestOf[float32]
		}
		fmt.Fprintln(&digests, digest(t, stream), filepath.Base(names[i]))
	}
	want, err := os.ReadFile("testdata/stream1/decoded.txt")
	if err != nil || digests.String() != string(want) {
		t.Errorf("%v; the streams decode to\n%s", err, &digests)
	}
}

// TestGoldenStreamEncodings holds all builds to the same predictions, and the same choice of them.
func TestGoldenStreamEncodings(t *testing.T) {
	testenv.Golden(t, "testdata/streams.txt", []byte(streamEncodings[float32](t)+streamEncodings[float64](t)))
}

func streamEncodings[T Float](t *testing.T) string {
	var digests strings.Builder
	for _, c := range goldenSeries[T]() {
		streamGain(t, c.history, c.arrays)
		stream := encodeStream(t, c.history, c.arrays)
		fmt.Fprintf(&digests, "%.8x %s %6d %T %s\n", sha256.Sum256(stream), digestOf[T](t, stream), len(stream), T(0), c.name)
	}
	return digests.String()
}

type goldenStream[T Float] struct {
	name    string
	history int
	arrays  []array[T]
}

// goldenSeries reach every form of body, numbering and outlier, with no arithmetic that could differ between
// processors.
func goldenSeries[T Float]() []goldenStream[T] {
	odd, step := memory.View[T]([]byte("\x00\x00\x00\x80\x00\x00\x00\x80\x01\x00\x00\x00\x00\x00\x00\x00\x12\x34\xc0\x7f\x56\x78\xf9\xff")), 0
	holes := func(next func() []T) func() []T {
		return func() []T {
			values := next()
			step++
			copy(values[20+step%7:], slices.Repeat([]T{-1e34}, 30))
			copy(values[100+step%2:], odd)
			values[200] = T(math.Inf(step%3 - 1))
			return values
		}
	}
	a, b := springs[T](1, 1100, 1)(), springs[T](2, 1100, 1)()
	mix := generate[T](len(a), func(i int) float64 { return float64(0.3*float64(a[i])) - float64(0.6*float64(b[i])) })
	scaled := generate[T](len(a), func(i int) float64 { return float64(a[i]) / 64 })
	fitted := func(bound Bound) []array[T] {
		return []array[T]{{a, bound, Dense}, {b, bound, Fast}, {mix, bound, Fast}, {nil, bound, Fast}, {b, bound, Fast}, {scaled, bound, Fast}}
	}
	ramp := func() []T {
		step++
		return generate[T](pieceCount+40, func(i int) float64 { return float64(i / 5000 * step) })
	}
	largest, least, fine := math.MaxFloat64/1.1, 0x1p-1020, 1e-12
	if memory.SizeOf[T]() == 4 {
		largest, least, fine = math.MaxFloat32/1.1, 0x1p-124, 1e-6
	}
	return []goldenStream[T]{
		{"exact", usualHistory, arraySeries(8, Bound{}, holes(springs[T](3, 203, 1)))},
		{"abs", usualHistory, arraySeries(6, Abs(1e-4), holes(springs[T](4, 1061, 1)))},
		{"fine", usualHistory, arraySeries(6, Abs(fine), springs[T](5, 203, 1))},
		{"rel", usualHistory, arraySeries(6, Rel(1e-4), springs[T](6, 203, 1))},
		{"pointwise", usualHistory, arraySeries(6, Pointwise(1e-4), holes(springs[T](7, 203, 1)))},
		{"fitted", usualHistory, append(fitted(Bound{})[:3], fitted(Abs(1e-3))...)},
		{"evicted", 5 * charge(1), arraySeries(6, Abs(1e-4), springs[T](8, 99, 1), springs[T](9, 99, 1))},
		{"pieces", usualHistory, arraySeries(3, Bound{}, ramp)},
		{"overflow", usualHistory, arraySeries(5, Bound{}, springs[T](10, 1024, largest))},
		{"underflow", usualHistory, arraySeries(5, Bound{}, springs[T](11, 203, least))},
		{"empty", 0, nil},
	}
}
